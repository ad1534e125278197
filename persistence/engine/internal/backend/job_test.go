package backend

import (
	"slices"
	"testing"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/link"
)

// recorder is a daemon that answers each request to commit with a frame of some kind.
type recorder struct {
	job    *Job
	answer link.Kind
	heard  []link.Kind
}

func (r *recorder) Exit(link.Frame) {}

func (r *recorder) Send(frame link.Frame) {
	r.heard = append(r.heard, frame.Kind)
	if frame.Kind == link.AskCommit {
		r.job.Receive(link.Frame{Kind: r.answer, Grace: time.Hour})
	}
}

func TestOnlyAGrantedWriteThatCanBeTakenBackPassesTheGate(t *testing.T) {
	drop := op.Write{Changes: []op.Change{{Table: "t", Action: op.Drop}}, Destructive: true}
	saved := drop
	saved.Undoable = true
	for name, c := range map[string]struct {
		write        *op.Write
		gate         op.Gate
		answer       link.Kind
		asks, passes bool
	}{
		"granted":      {&saved, op.Gate{}, link.Grant, true, true},
		"interrupted":  {&saved, op.Gate{}, link.Interrupt, true, false},
		"irreversible": {&drop, op.Gate{}, link.Grant, false, false},
		"allowed":      {&drop, op.Gate{AllowIrreversible: true}, link.Grant, true, true},
	} {
		daemon := &recorder{answer: c.answer}
		daemon.job = NewJob("id", op.Request{Gate: c.gate}, daemon)
		err := daemon.job.PassGate(Commit{Write: c.write})
		if asks := len(daemon.heard) > 0; asks != c.asks || (err == nil) != c.passes {
			t.Errorf("%s: sent %v, and returned %v", name, daemon.heard, err)
		}
	}
}

func TestAJobFinishesOnce(t *testing.T) {
	daemon := new(recorder)
	job := NewJob("id", op.Request{}, daemon)
	job.Finish(End{})
	job.Finish(End{})
	if !slices.Equal(daemon.heard, []link.Kind{link.Finished}) {
		t.Errorf("sent %v", daemon.heard)
	}
}
