package backend

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/link"
)

// ErrStopped is the error of work that has ended because its job was stopped.
var ErrStopped = errors.New("interrupted")

// Job is the engine's end of one call.
type Job struct {
	ID      op.ID
	Request op.Request

	daemon   Daemon
	ctx      context.Context
	stop     context.CancelFunc
	granted  chan struct{}
	thread   atomic.Pointer[Thread]
	excused  atomic.Bool
	finished atomic.Bool
}

// NewJob returns a job that has yet to be served.
func NewJob(id op.ID, request op.Request, daemon Daemon) *Job {
	j := &Job{ID: id, Request: request, daemon: daemon, granted: make(chan struct{}, 1)}
	j.ctx, j.stop = context.WithCancel(context.Background())
	return j
}

// Part returns a job for some reading on this one's behalf, of which the daemon hears nothing. It is
// stopped when this one is, and also after some time. The caller calls release when the reading has ended.
func (j *Job) Part(limit time.Duration) (_ *Job, release func()) {
	part := &Job{ID: j.ID, Request: j.Request, daemon: unheard{j.daemon}}
	part.ctx, part.stop = context.WithTimeout(j.ctx, limit)
	return part, func() {
		part.finished.Store(true)
		part.stop()
	}
}

type unheard struct{ Daemon }

func (unheard) Send(link.Frame) {}

// Receive takes a frame from the call's actor. It never blocks.
func (j *Job) Receive(frame link.Frame) {
	switch frame.Kind {
	case link.Interrupt:
		if !j.IsStopped() {
			j.stop()
			// Half, so that on a quiet machine the daemon has the report when the grace ends.
			go j.reportDefiance(frame.Grace / 2)
		}
	case link.Grant:
		j.granted <- struct{}{}
	case link.Demote:
		if thread := j.thread.Load(); thread != nil {
			go (*thread).Demote()
		}
	}
}

// Context ends when the call is interrupted, and at no other time.
func (j *Job) Context() context.Context { return j.ctx }

// Stopped is closed when the call is interrupted.
func (j *Job) Stopped() <-chan struct{} { return j.ctx.Done() }

// IsStopped reports whether the call has been interrupted.
func (j *Job) IsStopped() bool { return j.ctx.Err() != nil }

// Send tells the call's actor something.
func (j *Job) Send(frame link.Frame) {
	frame.ID = j.ID
	j.daemon.Send(frame)
}

// Progress tells the call's actor how far it has come.
func (j *Job) Progress(percent float64) { j.Send(link.Frame{Kind: link.Progress, Percent: percent}) }

// Commit is a lasting change that a job is about to make.
type Commit struct {
	// Write describes it. It is nil if it changes none of the user's tables or files.
	Write *op.Write
	// Statements counts those of the script that will have committed with it.
	Statements int
	// Changes are those to the instance, which the next engine must repeat.
	Changes []*link.Change
}

// PassGate is the commit gate, which every lasting change must pass. It refuses an irreversible write
// unless those are allowed, and otherwise waits until the call's actor grants the commit. That actor
// alone decides whether a commit, a cancellation or a rejection wins.
func (j *Job) PassGate(commit Commit) error {
	if refusal := commit.Write.Refusal(j.Request.Gate); refusal != nil {
		return refusal
	}
	j.Send(link.Frame{
		Kind: link.AskCommit, Write: commit.Write, Statements: commit.Statements, Changes: commit.Changes,
	})
	select {
	case <-j.Stopped():
		return ErrStopped
	case <-j.granted:
		return nil
	}
}

// End is how a job ended. With neither a Result nor an Error, it succeeded and has no result.
type End struct {
	Result []byte
	Error  *op.QueryError
	// DryRun is what a dry run would have changed.
	DryRun *op.Write
	// InTransaction says that the job leaves a transaction open in its session.
	InTransaction bool
}

// Finish sends the job's last frame, unless it has been sent.
func (j *Job) Finish(end End) {
	if !j.finished.Swap(true) {
		j.Send(link.Frame{
			Kind: link.Finished, Result: end.Result, QueryError: end.Error, Write: end.DryRun,
			InTransaction: end.InTransaction,
		})
	}
}

// IsFinished reports whether [Job.Finish] has been called.
func (j *Job) IsFinished() bool { return j.finished.Load() }
