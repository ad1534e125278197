package actors

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// These tests run in synctest bubbles, where time passes only when every
// goroutine waits, so the timers are tested to the millisecond without waiting.
// The tests of the binary cover the same ground against DuckDB.

// scripted is an engine that does only what its test tells it to.
type scripted struct {
	mu     sync.Mutex
	report func(task.EngineReport)
	// orders is what the herd has asked of it, such as "run a" or "kill".
	orders []string
	sql    map[op.ID]string
	rss    atomic.Int64
	// stillborn counts the starts that are to die before they are ready.
	stillborn atomic.Int64
}

func (e *scripted) note(order string, id op.ID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.orders = append(e.orders, strings.TrimSpace(order+" "+e.sql[id]))
}

const panicsOnRun = "a query that the engine actor fails on"

func (e *scripted) Run(id op.ID, request op.Request) {
	if request.Op.String() == panicsOnRun {
		panic("a bug")
	}
	e.mu.Lock()
	e.sql[id] = request.Op.String()
	e.mu.Unlock()
	e.note("run", id)
}

// Interrupt is obeyed only when a test says so.
func (e *scripted) Interrupt(id op.ID, _ time.Duration) {
	e.note("interrupt", id)
	e.say(task.EngineEvent{ID: id, Event: task.Defied{}})
}

func (e *scripted) Grant(id op.ID) { e.note("grant", id) }
func (e *scripted) Close()         { e.exit("close") }
func (e *scripted) Kill()          { e.exit("kill") }
func (e *scripted) Demote(op.ID)   {}
func (e *scripted) Ping()          { e.say(task.EngineAlive{}) }
func (e *scripted) WALSize() int64 { return 0 }
func (e *scripted) PID() int       { return 1 }
func (e *scripted) RSS() int64     { return e.rss.Load() }

func (e *scripted) exit(how string) {
	e.note(how, "")
	e.rss.Store(0)
	e.say(task.EngineExited{How: how})
}

func (e *scripted) say(report task.EngineReport) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.report(report)
}

// hungJournal is on a disk that never answers, except for the SQL "stored".
type hungJournal struct {
	Journal
	until <-chan struct{}
}

func (hungJournal) Expire(time.Time) (time.Time, error) { return time.Time{}, nil }

func (j hungJournal) Save(records []task.Record) []error {
	if records[0].SQL != "stored" {
		<-j.until
	}
	return make([]error, len(records))
}

// emptyHistory takes every call and keeps none.
type emptyHistory struct{ History }

func (emptyHistory) Observe(task.Notice) {}

func (emptyHistory) Intend(task.Record, op.Request) func() error { return func() error { return nil } }

func (emptyHistory) Find(string, identity.Principal) (task.Entry, error) {
	return task.Entry{}, task.ErrNoEntry
}

type fixture struct {
	*Herd
	t      *testing.T
	engine *scripted
	log    bytes.Buffer
}

const (
	grace, recycleWait, drain = 500 * time.Millisecond, 10 * time.Second, time.Second
	// These are the recovery machine's.
	memoryEvery, minBackoff = 20 * time.Millisecond, 50 * time.Millisecond
)

func withHerd(t *testing.T, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f, over := &fixture{t: t, engine: &scripted{sql: map[op.ID]string{}}}, make(chan struct{})
		f.Herd = Start(Config{
			StartEngine: func(_ bool, report func(task.EngineReport)) (Engine, error) {
				f.engine.mu.Lock()
				defer f.engine.mu.Unlock()
				f.engine.report = report
				if f.engine.stillborn.Add(-1) >= 0 {
					report(task.EngineExited{How: "signal: killed"})
				} else {
					report(task.EngineReady{})
				}
				return f.engine, nil
			},
			Journal: hungJournal{until: over}, History: emptyHistory{}, Resolver: noBranches{},
			Log:        slog.New(slog.NewTextHandler(&f.log, nil)),
			MaxRunning: 8, MaxQueued: 8, MemoryCeiling: 1 << 30, InterruptGrace: grace, RecycleWait: recycleWait,
			Drain: drain,
		})
		<-f.Opened()
		test(f)
		f.Force()
		<-f.Stopped()
		close(over)
		time.Sleep(time.Minute) // for protoactor's dead-letter throttle; any other goroutine left is a leak
	})
}

func (f *fixture) start(sql string) *task.Watch {
	defer synctest.Wait()
	return f.Submit(context.Background(),
		task.Call{Request: op.Request{Op: op.SQL{Text: sql}}, Arrived: time.Now(), Timeout: time.Hour})
}

func (f *fixture) tell(call *task.Watch, event task.Event) {
	f.engine.say(task.EngineEvent{ID: call.Record().ID, Event: event})
	synctest.Wait()
}

func (f *fixture) cancel(call *task.Watch) {
	go func() { _, _ = f.Cancel(context.Background(), call.Record().ID) }()
	synctest.Wait()
}

// after lets time pass, and checks what the engine has been told since the last check.
func (f *fixture) after(d time.Duration, orders ...string) {
	f.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	f.engine.mu.Lock()
	defer f.engine.mu.Unlock()
	if fmt.Sprint(f.engine.orders) != fmt.Sprint(orders) {
		f.t.Errorf("the engine was told %q, want %q", f.engine.orders, orders)
	}
	f.engine.orders = nil
}

func (f *fixture) ended(call *task.Watch, reason task.Reason, outcome op.Outcome) {
	f.t.Helper()
	if end := call.Record().End; end == nil || end.Reason != reason || end.Outcome != outcome {
		f.t.Errorf("ended as %+v, want %q and %s", end, reason, outcome)
	}
}

var rows = task.Finished{Result: []byte("{}")}

func TestACancelInterruptsAndEndsAsCancelled(t *testing.T) {
	withHerd(t, func(f *fixture) {
		a := f.start("a")
		f.cancel(a)
		f.after(0, "run a", "interrupt a")
		if status := a.Record().Status(); status != task.StatusCancelled {
			t.Errorf("it is %s", status)
		}
		f.tell(a, task.Finished{})
		f.after(time.Hour)
	})
}

func TestAStuckQueryAloneIsKilledAtTheEndOfItsGrace(t *testing.T) {
	withHerd(t, func(f *fixture) {
		f.cancel(f.start("a"))
		f.after(grace-time.Millisecond, "run a", "interrupt a")
		f.after(time.Millisecond, "kill")
	})
}

func TestTheKillWaitsForHealthyQueriesAndThenForACommit(t *testing.T) {
	withHerd(t, func(f *fixture) {
		stuck, writer, late := f.start("stuck"), f.start("writer"), f.start("late")
		f.cancel(stuck)
		f.after(grace+recycleWait-time.Millisecond, "run stuck", "run writer", "run late", "interrupt stuck")
		f.tell(writer, task.CommitAsked{})
		f.after(time.Minute, "grant writer")

		f.tell(late, task.CommitAsked{})
		f.tell(writer, rows)
		f.after(0, "kill", "run late")
		f.ended(writer, "", op.Committed)
	})
}

func TestAQueryThatStopsLateSparesTheEngine(t *testing.T) {
	withHerd(t, func(f *fixture) {
		slow, _ := f.start("slow"), f.start("healthy")
		f.cancel(slow)
		f.after(2*grace, "run slow", "run healthy", "interrupt slow")
		f.tell(slow, task.Finished{})
		f.after(2 * recycleWait)
	})
}

func TestSuspectsRunAloneUntilOneFailsAlone(t *testing.T) {
	withHerd(t, func(f *fixture) {
		hog := f.start("hog")
		f.after(time.Second, "run hog")
		innocent := f.start("innocent")
		f.after(100*time.Millisecond, "run innocent")
		f.engine.rss.Store(2 << 30)
		f.after(memoryEvery, "kill", "run innocent")

		f.start("newcomer")
		f.tell(innocent, rows)
		f.after(0, "run hog")
		f.engine.rss.Store(2 << 30)
		f.after(memoryEvery, "kill", "run newcomer")
		f.ended(hog, task.MemoryLimit, op.RolledBack)
	})
}

func TestShutdownDrainsInterruptsKillsAndAwaitsACommit(t *testing.T) {
	withHerd(t, func(f *fixture) {
		stuck, writer := f.start("stuck"), f.start("writer")
		f.tell(writer, task.CommitAsked{})
		f.Shutdown()
		f.after(drain-time.Millisecond, "run stuck", "run writer", "grant writer")
		f.ended(f.start("new"), task.ServerShutdown, op.RolledBack)
		f.after(time.Millisecond, "interrupt stuck")
		f.ended(stuck, task.ServerShutdown, op.RolledBack)
		f.after(grace + commitWait - time.Millisecond)
		f.after(time.Millisecond, "kill")
		f.ended(writer, task.ServerShutdown, op.Unknown)
	})
}

// faulty is a context that panics when a task actor looks at it at the gate.
type faulty struct {
	context.Context
	armed *atomic.Bool
}

func (c faulty) Err() error {
	if c.armed.Load() {
		panic("a bug")
	}
	return nil
}

func TestAPanicFailsOneCallWithItsStackInTheLog(t *testing.T) {
	withHerd(t, func(f *fixture) {
		ctx, other := faulty{context.Background(), new(atomic.Bool)}, f.start("other")
		victim := f.Submit(ctx,
			task.Call{Request: op.Request{Op: op.SQL{Text: "victim"}}, Arrived: time.Now(), Timeout: time.Hour})
		f.after(0, "run other", "run victim")
		ctx.armed.Store(true)
		f.tell(victim, task.CommitAsked{})
		f.after(0, "interrupt victim")
		f.ended(victim, task.InternalError, op.RolledBack)
		f.tell(victim, task.Finished{})
		f.tell(other, rows)
		f.ended(other, "", op.Committed)
		if log := f.log.String(); !strings.Contains(log, "a bug") || !strings.Contains(log, "checkStillWanted") {
			t.Errorf("the log lacks the stack: %s", log)
		}
	})
}

// blocking is a context that wedges a task actor that looks at it.
type blocking struct {
	context.Context
	freed chan struct{}
}

func (c blocking) Err() error {
	<-c.freed
	return nil
}

func TestAWedgedActorHoldsUpNeitherTheTreeNorOtherCalls(t *testing.T) {
	withHerd(t, func(f *fixture) {
		ctx := blocking{context.Background(), make(chan struct{})}
		defer close(ctx.freed)
		wedged := f.Submit(ctx,
			task.Call{Request: op.Request{Op: op.SQL{Text: "wedged"}}, Arrived: time.Now(), Timeout: time.Hour})
		f.after(time.Second)
		f.cancel(wedged)
		f.start("other")
		f.after(0, "run other")
		if node := f.Tree().Children[2].Children[0]; node.SQL != "wedged" || node.Mailbox != 1 {
			t.Errorf("the tree shows %+v", node)
		}
	})
}

func TestAnEngineKilledAsItStartsIsTriedAgain(t *testing.T) {
	withHerd(t, func(f *fixture) {
		f.engine.stillborn.Store(2)
		f.cancel(f.start("stuck"))
		f.after(grace, "run stuck", "interrupt stuck", "kill")
		f.start("next")
		f.after(3*minBackoff, "run next")
	})
}

func TestAShutdownEndsACallThatAHungJournalHolds(t *testing.T) {
	withHerd(t, func(f *fixture) {
		call := f.Submit(context.Background(),
			task.Call{
				Request: op.Request{Op: op.SQL{}}, Arrived: time.Now(), Timeout: time.Hour,
				Background: &task.Keep{Timeout: time.Hour},
			})
		f.Shutdown()
		<-f.Stopped()
		f.ended(call, task.ServerShutdown, op.RolledBack)
	})
}

func TestNothingKeepsTheResultOfACallThatHasEnded(t *testing.T) {
	withHerd(t, func(f *fixture) {
		var (
			calls   []*task.Watch
			results []weak.Pointer[byte]
		)
		for range 8 {
			calls = append(calls, f.start("query"))
		}
		for _, call := range calls {
			result := make([]byte, 1<<20)
			results = append(results, weak.Make(&result[0]))
			f.tell(call, task.Finished{Result: result})
		}
		clear(calls)
		runtime.GC()
		for i, result := range results {
			if result.Value() != nil {
				t.Errorf("result %d is still held", i)
			}
		}
	})
}

type noBranches struct{ Resolver }

func (noBranches) Branches() map[op.ID]task.Node { return nil }
