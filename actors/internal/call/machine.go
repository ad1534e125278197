package call

import (
	"cmp"
	"slices"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// storage is how far a call has come towards being a stored task.
type storage int

const (
	plain   storage = iota // the call is not a task
	storing                // the first save is under way
	stored
)

// Machine decides what a call does next. It does no I/O and reads no clock.
type Machine struct {
	record task.Record

	stopwatch stopwatch

	admitted    bool
	released    bool // it has given up its slot, or its place in the queue
	recalled    bool // the query has been interrupted, to run again later
	irrevocable bool
	committed   int         // statements that a script's own COMMITs made durable
	lateStop    task.Reason // a stop that came during a commit, and waits for it

	opensSession bool
	autocommit   bool // the back end commits by itself
	inDoubt      bool // a write that has ended on that back end may have committed

	approval approval
	// asked is the write of the commit that last entered the gate.
	asked          *op.Write
	pendingIntents int // Intend actions not yet answered
	// immediate is what the call has changed outside its transactions. immediateAsked is such a change
	// that has entered the gate and is not confirmed yet.
	immediate, immediateAsked *op.Write

	warnsCaller     bool // the call has an OnCommit
	pendingWarnings int  // WarnCaller actions not yet answered

	storage      storage
	background   bool          // the call must not start unless it is stored
	plainTimeout time.Duration // the deadline to return to if storing fails
	saving       bool          // one save at a time, so they cannot cross
	unsaved      bool          // the record has changed since its last save

	answered bool
	actions  []Action
}

// NewMachine returns the machine of a call that has just been queued. A
// background call's first event must be its [task.Keep].
func NewMachine(id op.ID, call task.Call) *Machine {
	m := &Machine{
		warnsCaller: call.OnCommit != nil,
		background:  call.Background != nil,
		approval:    newApproval(call),
		autocommit:  call.Autocommits,
		stopwatch:   stopwatch{since: call.Arrived},
		record: task.Record{
			ID: id, Tool: call.Tool, Client: call.Principal.Name, Principal: call.Principal,
			Text:    call.Text,
			Created: call.Arrived, Updated: call.Arrived, Timeout: call.Timeout, Trace: call.Trace,
			Unconfined: call.Request.Rights.Reach.Everywhere,
			Phase:      task.Queued, Waiting: task.ForSlot,
			IfLost:  op.NothingWritten,
			History: []task.Moment{{At: call.Arrived, What: "queued"}},
		},
	}
	if call.Request.Op != nil { // a task with invalid arguments has no operation
		m.record.SQL = call.Request.Op.String()
	}
	m.joinSession(call.Request)
	return m
}

// Record returns all that is known, including an end that is not yet on disk.
func (m *Machine) Record() task.Record {
	record := m.record
	record.Write = record.Write.With(m.immediate)
	return record
}

// Visible returns what clients may be told: the end appears only with [Answer].
func (m *Machine) Visible() task.Record {
	record := m.Record()
	if !m.answered {
		record.End = nil
	}
	if m.autocommit && record.Phase == task.Committing { // a remote write can still be stopped, and may last hours
		record.Phase = task.Running
	}
	return record
}

// Over reports whether the call has been answered and holds nothing any more.
func (m *Machine) Over() bool { return m.answered && m.record.Phase == task.Done && !m.saving }

// Step applies one event and returns the actions to take, in order. An event
// that makes no sense in the present phase is ignored.
func (m *Machine) Step(now time.Time, event task.Event) []Action {
	m.actions = nil
	switch e := event.(type) {
	case task.Admitted:
		m.admit(now)
	case task.Resolved:
		m.resolved(e.Branch)
	case task.Recalled:
		if m.record.Phase == task.Running && !m.irrevocable && !m.recalled {
			m.recalled = true
			m.actions = append(m.actions, Recall)
		}
	case task.Held:
		if m.Visible().Phase == task.Running {
			m.stopwatch.lap(now, &m.record, e.For)
		}
	case task.Cancel:
		m.stop(now, e.Reason)
	case task.Lent:
		m.lent(now, e.Session)
	case task.Settled:
		if m.record.Phase == task.Queued {
			m.abort(now, *e.End)
		}
	case task.GraceExpired:
		if m.record.Phase == task.Interrupting && !m.autocommit {
			m.enter(task.Stuck, ReportStuck)
			m.release() // the engine may not be killed for a long time
		}
	case task.Keep:
		m.keep(e)
	case task.Saved:
		m.saved(now, e.Err)
	case task.SaveOverdue:
		// The client has no handle, so it can be answered without waiting for the journal.
		if m.storage == storing && m.record.End != nil {
			m.answer()
		}
	case task.CallerWarned:
		m.pendingWarnings = max(m.pendingWarnings-1, 0)
	case task.Progressed:
		if m.Visible().Phase == task.Running {
			m.record.Progress = &e.Percent
		}
	case task.Irrevocable:
		m.irrevocable, m.immediate = true, e.Immediate
	case task.CommitAsked:
		m.commitAsked(now, e.Write)
	case task.Intended:
		m.intended(now, e.Err)
	case task.Decided:
		m.decided(now, e)
	case task.CommitDone:
		m.commitDone(now, e)
	case task.RemoteStarted:
		m.remoteStarted(now, e)
	case task.RemoteEnded:
		m.remoteEnded(now, e)
	case task.Finished:
		m.finished(now, e)
	case task.Lost:
		m.lost(now, e)
	}
	m.advance(now)
	return m.actions
}

// advance takes every step whose preconditions now hold.
func (m *Machine) advance(now time.Time) {
	if m.unsaved && !m.saving && m.storage != plain {
		m.saving, m.unsaved = true, false
		m.actions = append(m.actions, Save)
	}
	switch {
	case m.record.End != nil:
		if !m.saving {
			m.answer()
		}
	case m.record.Phase == task.Queued && m.admitted && (!m.background || m.storage == stored):
		m.stopwatch.lap(now, &m.record, "")
		m.record.Note(now, "running")
		m.enter(task.Running, Run)
	case m.record.Phase == task.AtGate && m.admitted && !m.saving && m.pendingWarnings == 0 && m.pendingIntents == 0 &&
		m.record.Question == nil:
		// The journal, the history and the forwarder all know of the commit, in case the daemon dies.
		m.record.Note(now, "commit granted")
		m.enter(task.Committing, Grant)
	}
}

func (m *Machine) resolved(branch op.Target) {
	if m.record.Phase != task.Queued {
		return
	}
	m.record.Branch = branch
	m.actions = append(m.actions, AskForSlot)
}

func (m *Machine) admit(now time.Time) {
	m.admitted = true
	if m.record.Phase == task.AtGate { // it gave up its slot while it waited for a person
		m.stopwatch.lap(now, &m.record, "")
	}
}

func (m *Machine) answer() {
	if !m.answered {
		m.answered = true
		m.actions = append(m.actions, Answer)
	}
}

func (m *Machine) enter(phase task.Phase, actions ...Action) {
	m.record.Phase = phase
	m.actions = append(m.actions, actions...)
}

// release gives up the call's slot, or its place in the queue, unless it has neither.
func (m *Machine) release() {
	if !m.released {
		m.released = true
		m.actions = append(m.actions, Release)
	}
}

// enterGate announces a commit to the journal, the history and the forwarder, which must report its
// outcome if the daemon dies.
func (m *Machine) enterGate(now time.Time, w *op.Write) {
	m.enter(task.AtGate)
	m.record.Gate = cmp.Or(m.record.Gate, now)
	m.setIfLost(op.Effects{Outcome: op.Unknown, Statements: m.committed})
	m.asked, m.immediateAsked = cmp.Or(w, m.record.Write), nil
	if w != nil && w.Immediate {
		m.asked, m.immediateAsked = m.record.Write, w
	}
	if w != nil {
		m.pendingIntents++
		m.actions = append(m.actions, Intend)
	}
}

// Intent returns the record as it would end if the daemon died during the pending commit. Its end time
// is its Gate, which is the key for looking that commit up.
func (m *Machine) Intent() task.Record {
	record := m.record
	record.Write, record.History = m.asked.With(m.immediate).With(m.immediateAsked), slices.Clip(record.History)
	return record.Orphaned(record.Gate)
}

func (m *Machine) intended(now time.Time, err error) {
	m.pendingIntents = max(m.pendingIntents-1, 0)
	if err != nil && m.record.Phase == task.AtGate {
		m.abort(now, task.End{QueryError: op.Errorf(task.HistoryError,
			"The write was rolled back, because the history cannot be written: %v. Reads still work.", err)})
	}
}

// setIfLost sets the outcome to report if the daemon dies now, and has it saved and sent to the caller.
func (m *Machine) setIfLost(effects op.Effects) {
	m.record.IfLost = effects
	m.unsaved = true
	if m.warnsCaller {
		m.pendingWarnings++
		m.actions = append(m.actions, WarnCaller)
	}
}

// effects returns what has been committed so far. No commit may be under way.
func (m *Machine) effects() op.Effects {
	if m.inDoubt {
		return m.record.IfLost
	}
	if m.committed > 0 {
		return op.Effects{Outcome: op.PartlyCommitted, Statements: m.committed}
	}
	return op.NothingWritten
}

// end sets the call's result. Only the first end counts.
func (m *Machine) end(now time.Time, end task.End) {
	if m.record.End != nil {
		return
	}
	if end.Outcome == "" {
		end.Effects = m.effects()
	}
	m.leaveSession(&end)
	if m.record.Phase == task.Committing && (end.Outcome == op.Committed || end.Outcome == op.Unknown) {
		m.record.Write = m.asked
	}
	if m.record.Question != nil && end.Reason == task.Timeout {
		m.record.Timeout, m.record.Extension, end.Detail = m.record.Deadline(), 0, task.Unanswered
	}
	m.record.Question = nil
	m.stopwatch.lap(now, &m.record, "")
	m.record.Close(now, end)
	m.unsaved = true
}

func (m *Machine) stop(now time.Time, reason task.Reason) {
	if m.record.Phase != task.Committing {
		m.abort(now, task.End{Reason: reason})
	} else if m.lateStop == "" {
		m.lateStop = reason
		m.record.Note(now, string(reason)+" waits for the commit")
		if m.autocommit {
			m.actions = append(m.actions, Interrupt)
		} else {
			m.actions = append(m.actions, ReportLateCommit)
		}
	}
}

// abort ends a call that is not committing, and interrupts its query if that is running.
func (m *Machine) abort(now time.Time, end task.End) {
	m.end(now, end)
	switch m.record.Phase {
	case task.Queued, task.AwaitingApproval:
		m.leaveEngine()
	case task.Running, task.AtGate:
		m.enter(task.Interrupting, Interrupt)
	}
}

func (m *Machine) keep(keep task.Keep) {
	if m.storage != plain || m.record.End != nil {
		return
	}
	m.storage, m.unsaved = storing, true
	m.plainTimeout = m.record.Timeout
	m.record.TTL, m.record.TTLFromCreation, m.record.Timeout = keep.TTL, keep.FromCreation, keep.Timeout
}

func (m *Machine) saved(now time.Time, err error) {
	if !m.saving {
		return
	}
	m.saving = false
	switch {
	case err == nil && m.storage == storing:
		m.storage = stored
		m.actions = append(m.actions, Stored)
	case err == nil:
	case m.storage == storing:
		// The client has no handle yet, so a running call simply stays a plain call.
		m.storage, m.record.Timeout, m.record.TTL = plain, m.plainTimeout, 0
		if m.background {
			m.abort(now, journalFailure("The task was not started", err))
		}
	case m.record.Phase == task.AtGate:
		m.abort(now, journalFailure("The write was rolled back", err))
	default:
		m.unsaved = true
	}
}

func journalFailure(consequence string, err error) task.End {
	return task.End{QueryError: op.Errorf(task.JournalError,
		"%s, because the task journal cannot be written: %v. Plain calls still work.", consequence, err)}
}

func (m *Machine) commitDone(now time.Time, e task.CommitDone) {
	if m.record.Phase != task.Committing {
		return
	}
	m.committed, m.irrevocable, m.record.Write = e.Statements, true, m.asked
	m.enter(task.Running)
	if !e.InDoubt {
		m.setIfLost(m.effects())
	}
	if m.lateStop != "" {
		m.stop(now, m.lateStop)
	}
}

func (m *Machine) onEngine() bool {
	return m.record.Phase != task.Queued && m.record.Phase != task.AwaitingApproval && m.record.Phase != task.Done
}

func (m *Machine) finished(now time.Time, e task.Finished) {
	if !m.onEngine() || m.finishedTrial(now, e) {
		return
	}
	m.noteTransaction(e.InTransaction)
	switch {
	case m.recalled && m.record.End == nil && !m.irrevocable:
		m.admitted, m.recalled = false, false
		m.stopwatch.restart(now, &m.record, task.ForSlot)
		m.record.Note(now, "queued again, to make room for another client")
		m.enter(task.Queued, Requeue)
		return
	case e.Result != nil:
		m.end(now, task.End{Result: e.Result, Effects: op.Effects{Outcome: op.Committed}})
	case m.recalled:
		m.end(now, task.End{
			Reason: task.Overloaded, Detail: "it had to make room for another client, and was not safe to run again",
		})
	case m.autocommit && m.lateStop != "": // the engine saw the interrupt before it acted on the grant
		m.end(now, task.End{Reason: m.lateStop})
	case e.QueryError != nil:
		m.end(now, task.End{QueryError: e.QueryError})
	default: // an interrupted call already has an end, so this takes effect only after a bug
		m.end(now, task.End{Reason: task.InternalError})
	}
	m.leaveEngine()
}

func (m *Machine) leaveEngine() {
	m.enter(task.Done)
	m.release()
}

func (m *Machine) lost(now time.Time, e task.Lost) {
	switch {
	case !m.onEngine():
		return
	case m.record.End != nil:
	case e.InCommit:
		m.end(now, task.End{Reason: e.Reason, Detail: e.Detail, Effects: m.record.IfLost})
	case m.lateStop != "":
		m.end(now, task.End{Reason: m.lateStop, Detail: e.Detail})
	case e.Final || m.irrevocable:
		m.end(now, task.End{Reason: e.Reason, Detail: e.Detail})
	default:
		if m.record.Phase != task.Running {
			m.setIfLost(m.effects())
		}
		m.recalled = false
		m.lostRun()
		m.stopwatch.restart(now, &m.record, "")
		m.record.Note(now, "running again on a new engine")
		m.enter(task.Running, Run)
		return
	}
	m.leaveEngine()
}
