package backend

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/link"
)

// crowdedThread has a CPU for one part of the time in so many.
type crowdedThread time.Duration

func (crowdedThread) Demote() {}

func (parts crowdedThread) WatchQueueing() func() time.Duration {
	began := time.Now()
	return func() time.Duration { return time.Since(began) - time.Since(began)/time.Duration(parts) }
}

// defianceClock is a daemon that notes when it hears of defiance.
type defianceClock chan time.Time

func (defianceClock) Exit(link.Frame) {}

func (c defianceClock) Send(frame link.Frame) {
	if frame.Kind == link.Defiant {
		c <- time.Now()
	}
}

func TestAJobIsDefiantOnceItHasHadTheTimeToStop(t *testing.T) {
	const grace, never = 8 * time.Second, time.Hour
	attach := func(j *Job) {
		_ = j.Excuse(func() error {
			time.Sleep(time.Minute + time.Millisecond)
			return nil
		})
	}
	for name, c := range map[string]struct {
		work func(*Job)
		want time.Duration
	}{
		"on a quiet machine":    {func(*Job) {}, grace / 2},
		"on a busy one":         {func(j *Job) { j.RunsOn(crowdedThread(10)) }, 10 * grace / 2},
		"after an excused step": {attach, time.Minute + grace/2},
		"if it stops":           {func(j *Job) { j.Finish(End{}) }, never},
	} {
		synctest.Test(t, func(t *testing.T) {
			heard, began := make(defianceClock, 1), time.Now()
			job := NewJob("id", op.Request{}, heard)
			go c.work(job)
			synctest.Wait()
			job.Receive(link.Frame{Kind: link.Interrupt, Grace: grace})
			var at time.Time
			select {
			case at = <-heard:
			case at = <-time.After(never):
			}
			if took := at.Sub(began); took != c.want {
				t.Errorf("%s: after %s, and not %s", name, took, c.want)
			}
		})
	}
}
