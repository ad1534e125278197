package settings

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/duckherd/duckherd/actors/task"
)

// value is a flag type with its own parsing and limits.
type value[T any] struct {
	field  *T
	kind   string
	parse  func(string) (T, error)
	format func(T) string
}

func (v value[T]) Type() string   { return v.kind }
func (v value[T]) String() string { return v.format(*v.field) }

func (v value[T]) Set(text string) (err error) {
	*v.field, err = v.parse(text)
	return err
}

func boolean(field *bool) pflag.Value {
	return value[bool]{field, "bool", func(text string) (bool, error) {
		switch strings.ToLower(text) {
		case "1", "true", "yes", "on":
			return true, nil
		case "0", "false", "no", "off":
			return false, nil
		}
		return false, errors.New("it must be true or false")
	}, strconv.FormatBool}
}

func choice(field *string, choices ...string) pflag.Value {
	return value[string]{field, "string", func(text string) (string, error) {
		if text = strings.ToLower(text); !slices.Contains(choices, text) {
			return "", errors.New("it must be one of " + strings.Join(choices, ", "))
		}
		return text, nil
	}, strings.ToLower}
}

func count(field *int, least int64) pflag.Value {
	return value[int]{field, "int", func(text string) (int, error) {
		n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		if err != nil || n < least {
			return 0, fmt.Errorf("it must be a whole number, %d or more", least)
		}
		return int(min(n, math.MaxInt32)), nil
	}, strconv.Itoa}
}

// span is a duration of more than zero.
func span(field *time.Duration) pflag.Value {
	return value[time.Duration]{field, "duration", func(text string) (time.Duration, error) {
		d, err := task.ParseDuration(text)
		if err == nil && d <= 0 {
			err = errors.New("it must be more than zero")
		}
		return d, err
	}, formatDuration}
}

// wait is a duration that may be zero. -1 also means zero, as in other servers' timeouts.
func wait(field *time.Duration) pflag.Value {
	return value[time.Duration]{field, "duration", func(text string) (time.Duration, error) {
		d, err := task.ParseDuration(text)
		if d < 0 && text != "-1" {
			err = errors.New("it cannot be negative")
		}
		return max(d, 0), err
	}, formatDuration}
}

func formatDuration(d time.Duration) string {
	text := d.String()
	for _, unit := range []string{"m0s", "h0m"} {
		if strings.HasSuffix(text, unit) {
			text = text[:len(text)-2]
		}
	}
	return text
}

// memory is a size, or a share of the machine's memory.
func memory(field *int64) pflag.Value {
	return value[int64]{field, "size", func(text string) (int64, error) {
		bytes, err := humanize.ParseBytes(text)
		if number, ok := strings.CutSuffix(text, "%"); ok {
			var percent uint64
			percent, err = strconv.ParseUint(number, 10, 7)
			bytes = machineMemory() / 100 * percent
		}
		if err != nil || bytes < humanize.MByte || bytes > humanize.PiByte {
			return 0, errors.New("it must be a size of at least 1MB, such as 512MB, 4GiB or 25%")
		}
		return int64(bytes), nil
	}, formatSize}
}

// size is an amount of disk space, which may be none.
func size(field *int64) pflag.Value {
	return value[int64]{field, "size", func(text string) (int64, error) {
		bytes, err := humanize.ParseBytes(text)
		if err != nil || bytes > humanize.PiByte {
			return 0, errors.New("it must be a size such as 512MB or 4GiB, or 0")
		}
		return int64(bytes), nil
	}, func(bytes int64) string {
		if bytes < 0 { // a default that is not known yet
			return ""
		}
		return humanize.IBytes(uint64(bytes))
	}}
}

func formatSize(bytes int64) string {
	if bytes == 0 {
		return ""
	}
	return humanize.IBytes(uint64(bytes))
}
