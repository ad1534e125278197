package main

import (
	"testing"
	"time"
)

func TestARatioComparesMediansTheRightWayRound(t *testing.T) {
	ours := samples{time.Second, 2 * time.Millisecond, time.Millisecond}
	theirs := samples{8 * time.Millisecond, time.Microsecond, 9 * time.Millisecond}
	for _, c := range []struct{ got, want row }{
		{faster("read", ours, "peer", theirs), row{"read", "2.00 ms", "peer 8.00 ms", "4.00 × as fast"}},
		{slower("read", ours, "peer", theirs), row{"read", "2.00 ms", "peer 8.00 ms", "0.25 × the time"}},
		{faster("read", ours, "peer", nil), row{work: "read", ours: "2.00 ms"}},
	} {
		if c.got != c.want {
			t.Errorf("got %+v, want %+v", c.got, c.want)
		}
	}
}

func TestAPercentileIsOneOfTheSamples(t *testing.T) {
	var taken samples
	for n := range time.Duration(101) {
		taken = append(taken, 100-n)
	}
	for _, p := range []int{0, 50, 99, 100} {
		if got := taken.percentile(p); got != time.Duration(p) {
			t.Errorf("percentile %d is %d", p, got)
		}
	}
}
