package task

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// ParseDuration reads a deadline or a wait as people write it: 500ms, 2m, 7d,
// or a bare number of seconds.
func ParseDuration(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	number, unit := text, time.Second
	if days, ok := strings.CutSuffix(text, "d"); ok {
		number, unit = days, 24*time.Hour
	}
	if n, err := strconv.ParseFloat(number, 64); err == nil && math.Abs(n*float64(unit)) < math.MaxInt64/2 {
		return time.Duration(n * float64(unit)), nil
	}
	if d, err := time.ParseDuration(strings.ReplaceAll(text, " ", "")); err == nil && d < math.MaxInt64/2 {
		return d, nil
	}
	return 0, fmt.Errorf("%q is not a duration: write 500ms, 2m, or a number of seconds", text)
}

// Milliseconds turns a client's number into a duration, which it cannot overflow.
func Milliseconds(ms float64) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(ms*float64(time.Millisecond), float64(century)))
}
