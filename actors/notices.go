package actors

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/duckherd/duckherd/actors/task"
)

// observers is who hears the notices. The list is replaced and never changed,
// so that an actor reads it without a lock.
type observers struct {
	changing sync.Mutex
	list     atomic.Pointer[[]*func(task.Notice)]
}

func (o *observers) all() []*func(task.Notice) {
	if list := o.list.Load(); list != nil {
		return *list
	}
	return nil
}

// Observe has observer hear every notice until stop is called. The actors call
// it themselves, several at once, so it must not block. The notices of one call
// come in order, as do those of the engine.
func (t *tree) Observe(observer func(task.Notice)) (stop func()) {
	o := &t.observers
	o.changing.Lock()
	defer o.changing.Unlock()
	o.list.Store(new(append(slices.Clone(o.all()), &observer)))
	return func() {
		o.changing.Lock()
		defer o.changing.Unlock()
		isThis := func(other *func(task.Notice)) bool { return other == &observer }
		o.list.Store(new(slices.DeleteFunc(slices.Clone(o.all()), isThis)))
	}
}

func (t *tree) announce(notice task.Notice) {
	for _, observer := range t.observers.all() {
		t.notify(*observer, notice)
	}
}

// notify keeps an observer's panic from the actor that announces, and from the other observers.
func (t *tree) notify(observer func(task.Notice), notice task.Notice) {
	defer func() {
		if cause := recover(); cause != nil {
			t.log.Error("observer panicked",
				"notice", fmt.Sprintf("%T", notice), "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
		}
	}()
	observer(notice)
}

// logNotice is the observer that writes the log.
func logNotice(log *slog.Logger, notice task.Notice) {
	switch n := notice.(type) {
	case task.OnBranch:
		logNotice(log.With("branch", n.Branch), n.Notice)
	case task.CallStuck:
		log.Warn("query ignores its interrupt", "task", n.ID)
	case task.ApprovalAsked:
		log.Info("write waits for approval", "task", n.Record.ID, "client", n.Record.Client)
	case task.CallEnded:
		logEnd(log, n.Record)
	case task.EngineStarted:
		log.Info("engine ready", "pid", n.PID, "generation", n.Generation, "read_write", n.ReadWrite)
	case task.EngineFailed:
		log.Error("the database cannot be opened", "error", n.QueryError.Message)
	case task.EngineEnded:
		if !n.Released {
			log.Warn("engine exited", "cause", n.Cause, "queries", n.Queries)
		}
	case task.ClientJoined:
		log.Debug("client joined", "number", n.Number)
	case task.ClientLeft:
		log.Debug("client left", "number", n.Number, "client", n.Principal.Name)
	case task.ClientIsolated:
		log.Warn("client keeps killing the engine, and runs only alone for a while",
			"client", n.Principal.Name, "pid", n.Principal.PID)
	case task.SessionEnded:
		if n.Cause != "" {
			log.Info("session lost", "session", n.ID[:8], "cause", n.Cause)
		}
	case task.DatabaseLent:
		log.Info("database lent", "to", n.Borrower)
	case task.DatabaseReturned:
		log.Info("database returned")
	case task.JournalFailing:
		log.Error("the task journal cannot be written", "error", n.Err)
	case task.JournalUnusable:
		log.Error("the task journal cannot be used", "error", n.Err)
	case task.ActorPanicked:
		log.Error("actor panicked", "actor", n.Actor, "message", n.Message, "panic", n.Panic, "stack", n.Stack)
	case task.ShuttingDown:
		log.Info("shutting down", "cause", n.Cause)
	}
}

// logEnd writes a call's one line. It leaves out the SQL and any error's text,
// since either may hold data or secrets.
func logEnd(log *slog.Logger, record task.Record) {
	reason := string(record.End.Reason)
	switch {
	case record.End.QueryError != nil:
		reason = record.End.QueryError.Type
	case reason == "":
		reason = "completed"
	}
	log.LogAttrs(context.Background(), slog.LevelInfo, "call ended",
		slog.String("task", string(record.ID)), slog.String("client", record.Client), slog.String("tool", record.Tool),
		slog.Duration("duration", record.Elapsed()), slog.String("reason", reason),
		slog.String("outcome", string(record.End.Outcome)))
}
