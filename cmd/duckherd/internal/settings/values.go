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

	"github.com/duckherd/duckherd/actors/task"
)

// Each type here is a pflag.Value that writes to a field of Settings.

type text struct{ field *string }

func (t text) Type() string           { return "string" }
func (t text) String() string         { return *t.field }
func (t text) Set(value string) error { *t.field = value; return nil }

type texts struct{ field *[]string }

func (t texts) Type() string   { return "string" }
func (t texts) String() string { return strings.Join(*t.field, ", ") }
func (t texts) Set(value string) error {
	if value == "" {
		return errors.New("it must name a folder")
	}
	*t.field = append(*t.field, value)
	return nil
}

type toggle struct{ field *bool }

func (t toggle) Type() string     { return "bool" }
func (t toggle) IsBoolFlag() bool { return true }
func (t toggle) String() string   { return strconv.FormatBool(*t.field) }
func (t toggle) Set(value string) error {
	switch strings.ToLower(value) {
	case "1", "true", "yes", "on":
		*t.field = true
	case "0", "false", "no", "off":
		*t.field = false
	default:
		return errors.New("it must be true or false")
	}
	return nil
}

type choice struct {
	field   *string
	choices []string
}

func (c choice) Type() string   { return "string" }
func (c choice) String() string { return *c.field }
func (c choice) Set(value string) error {
	*c.field = strings.ToLower(value)
	if !slices.Contains(c.choices, *c.field) {
		return errors.New("it must be one of " + strings.Join(c.choices, ", "))
	}
	return nil
}

type count struct {
	field *int
	least int
}

func (c count) Type() string   { return "int" }
func (c count) String() string { return strconv.Itoa(*c.field) }
func (c count) Set(value string) error {
	n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
	if err != nil || n < int64(c.least) {
		return fmt.Errorf("it must be a whole number, %d or more", c.least)
	}
	*c.field = int(min(n, math.MaxInt32))
	return nil
}

type duration struct {
	field *time.Duration
	// mayBeZero also lets -1 stand for zero, as it does in other servers' timeouts.
	mayBeZero bool
}

func (d duration) Type() string { return "duration" }
func (d duration) String() string {
	text := d.field.String()
	for _, unit := range []string{"m0s", "h0m"} {
		if strings.HasSuffix(text, unit) {
			text = text[:len(text)-2]
		}
	}
	return text
}

func (d duration) Set(value string) error {
	parsed, err := task.ParseDuration(value)
	switch {
	case err != nil:
		return err
	case parsed <= 0 && !d.mayBeZero:
		return errors.New("it must be more than zero")
	case parsed < 0 && value != "-1":
		return errors.New("it cannot be negative")
	}
	*d.field = max(parsed, 0)
	return nil
}

type size struct{ field *int64 }

func (s size) Type() string { return "size" }
func (s size) String() string {
	if *s.field == 0 {
		return ""
	}
	return humanize.IBytes(uint64(*s.field))
}

func (s size) Set(value string) error {
	bytes, err := humanize.ParseBytes(value)
	if number, ok := strings.CutSuffix(value, "%"); ok {
		var percent uint64
		percent, err = strconv.ParseUint(number, 10, 7)
		bytes = machineMemory() / 100 * percent
	}
	if err != nil || bytes < humanize.MByte || bytes > humanize.PiByte {
		return errors.New("it must be a size of at least 1MB, such as 512MB, 4GiB or 25%")
	}
	*s.field = int64(bytes)
	return nil
}
