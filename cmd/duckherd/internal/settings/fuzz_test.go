package settings

import (
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/duckherd/duckherd/actors/task"
)

func FuzzANumberOrASizeIsRefusedOrWithinItsLimits(f *testing.F) {
	for _, text := range []string{"12", "4GiB", "1.5 mb", "25%", "-1", "1h0m", "1e30"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var (
			n            int
			disk, ram    int64
			length, idle time.Duration
		)
		check := func(value pflag.Value, isSound func() bool) {
			if value.Set(text) == nil && !isSound() {
				t.Errorf("%q is the %s %s", text, value.Type(), value)
			}
		}
		check(count(&n, 1), func() bool { return n >= 1 })
		check(size(&disk), func() bool { return disk >= 0 && disk <= 1<<50 })
		check(memory(&ram), func() bool { return ram >= 1e6 && ram <= 1<<50 })
		check(span(&length), func() bool { return length > 0 })
		check(wait(&idle), func() bool { return idle >= 0 })
		if again, err := task.ParseDuration(formatDuration(idle)); err != nil || again != idle {
			t.Errorf("%v is printed as %q", idle, formatDuration(idle))
		}
	})
}
