package task

import (
	"testing"
	"time"
)

func FuzzADurationIsRefusedOrReadsBackAsItIsPrinted(f *testing.F) {
	for _, text := range []string{"500ms", "1h 30m", "7d", "1.5", "-1", "1e18"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := ParseDuration(text)
		if again, _ := ParseDuration(d.String()); err == nil && (again != d || (d+d < 0) != (d < 0)) {
			t.Errorf("%q is %v, and then %v", text, d, again)
		}
	})
}

func FuzzATimeIsRefusedOrReadsBackAsItIsPrinted(f *testing.F) {
	for _, text := range []string{"2h", "14:30", "2026-03-01", "2026-03-01 14:30:00.5+02:00"} {
		f.Add(text)
	}
	now := time.Date(2026, 3, 2, 12, 0, 0, 0, time.FixedZone("", 3600))
	f.Fuzz(func(t *testing.T, text string) {
		at, err := ParseTime(text, now)
		_, notAge := ParseDuration(text)
		again, _ := ParseTime(at.Format(time.RFC3339Nano), now)
		if err == nil && (!again.Equal(at) || (notAge == nil && at.After(now))) {
			t.Errorf("%q is %v, and then %v", text, at, again)
		}
	})
}
