package call

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// approval tracks which write a person has been shown, and their answer.
//
// A write that needs approval is rolled back, so that it holds nothing while it waits. Once approved
// it runs again, and commits if it makes the same changes. Only a call that cannot run again waits at
// the commit gate, in its open transaction.
type approval struct {
	task.Approval
	questions int
	// params are the call's, for the person to read.
	params []op.Param
	// shown is the write that the person is asked about. probe is a later run whose new values differed.
	// Comparing the next run with it shows which values differ on every run, as those of now() do.
	shown, probe *op.Write
	approved     bool
	// rehearse lets the engine dry-run a script that commits more than once, so that all of it can be
	// shown. rehearsed is set once it has.
	rehearse, rehearsed bool
	// rollingBack says that the query has been interrupted at the gate.
	rollingBack bool
}

func newApproval(call task.Call) approval {
	terms := call.Approval
	// Both approval policies ask a person about every irreversible write, so the engine need not refuse it.
	terms.AllowIrreversible = terms.AllowIrreversible || terms.Policy.Asks()
	if !terms.Policy.Asks() || call.Request.DryRun {
		return approval{Approval: task.Approval{AllowIrreversible: terms.AllowIrreversible}}
	}
	return approval{Approval: terms, params: call.Request.Params(), rehearse: call.Request.Session() == ""}
}

// Gate returns the terms of the commit gate for the next [Run].
func (m *Machine) Gate() op.Gate {
	a := m.approval
	return op.Gate{Digest: a.Policy.Asks(), Rehearse: a.rehearse, AllowIrreversible: a.AllowIrreversible}
}

// commitAsked handles a request to commit: it lets the write into the gate, or holds it for approval.
func (m *Machine) commitAsked(now time.Time, w *op.Write) {
	if m.record.Phase != task.Running || m.recalled || m.approval.rollingBack {
		return
	}
	switch a := &m.approval; {
	case w != nil && w.Immediate:
		m.immediateWriteAsked(now, w)
	case w == nil, !a.approved && !a.Policy.Requires(w), a.approved && a.covers(w):
		m.enterGate(now, w)
	case !a.approved && m.irrevocable:
		m.enter(task.AtGate)
		m.ask(now, w)
	case !a.approved:
		a.shown, a.rollingBack = w, true
		m.actions = append(m.actions, Recall)
	case a.probe == nil && !a.rehearsed && !m.irrevocable && w.LossDigest == a.shown.LossDigest:
		a.probe, a.rollingBack = w, true
		m.actions = append(m.actions, Recall)
	default:
		m.abort(now, a.changed(w))
	}
}

// immediateWriteAsked handles a statement that takes effect outside the transaction. It waits for
// approval, unless the approved dry run included it.
func (m *Machine) immediateWriteAsked(now time.Time, w *op.Write) {
	m.irrevocable = true
	if a := &m.approval; !a.Policy.Requires(w) || (a.approved && includes(a.shown, w)) {
		m.enterGate(now, w)
		return
	}
	m.enter(task.AtGate)
	m.ask(now, w)
}

// includes reports whether each change of another write is among w's.
func includes(w, other *op.Write) bool {
	return !slices.ContainsFunc(other.Changes, func(change op.Change) bool {
		return !slices.ContainsFunc(w.Changes, func(own op.Change) bool { return own.String() == change.String() })
	})
}

// finishedTrial handles the end of a run that was made only to show or compare a write. It reports
// false for any other run.
func (m *Machine) finishedTrial(now time.Time, e task.Finished) bool {
	a := &m.approval
	isRehearsal := a.rehearse && e.DryRun != nil && e.Result != nil
	if m.record.End != nil || (!a.rollingBack && !isRehearsal) {
		return false
	}
	a.rollingBack, a.rehearse, m.recalled, m.record.Progress = false, false, false, nil
	switch {
	case !isRehearsal:
	case a.approved && e.DryRun.LossDigest != a.shown.LossDigest:
		m.end(now, a.changed(e.DryRun))
		m.leaveEngine()
		return true
	case a.approved:
		a.probe = e.DryRun
	case a.Policy.Requires(e.DryRun):
		a.shown, a.rehearsed = e.DryRun, true
	}
	if a.shown != nil && !a.approved {
		m.enter(task.AwaitingApproval)
		m.ask(now, a.shown)
	} else {
		m.enter(task.Running, Run)
	}
	return true
}

func (m *Machine) ask(now time.Time, w *op.Write) {
	a := &m.approval
	a.questions++
	q := &task.Question{Number: a.questions, Write: w, Asked: now, Until: now.Add(a.Wait)}
	q.Params = task.ShownParams(op.SQL{Text: m.record.SQL, Params: a.params})
	if limit := m.record.Created.Add(a.Limit); a.Limit > 0 && limit.Before(q.Until) {
		q.Until = limit
	}
	m.record.Question, m.admitted = q, false
	m.stopwatch.lap(now, &m.record, task.ForApproval)
	m.record.Note(now, "waiting for approval")
	m.release()
	m.actions = append(m.actions, Ask)
}

func (m *Machine) decided(now time.Time, e task.Decided) {
	a, q := &m.approval, m.record.Question
	if q == nil || q.Number != e.Number {
		return
	}
	if !e.Approved {
		m.record.Note(now, "rejected by "+e.By)
		m.abort(now, rejection(e))
		return
	}
	m.record.ApprovedBy = e.By
	m.record.Note(now, "approved by "+e.By)
	m.withdrawQuestion(now)
	m.released = false
	m.stopwatch.lap(now, &m.record, task.ForSlot)
	if m.record.Phase == task.AtGate {
		m.actions = append(m.actions, AskForSlot)
		m.enterGate(now, q.Write)
		return
	}
	a.approved, a.rehearse = true, a.rehearsed
	m.enter(task.Queued, AskForSlot)
}

// withdrawQuestion ends the wait for approval, and extends the deadline so that the query has its full time again.
func (m *Machine) withdrawQuestion(now time.Time) {
	r := &m.record
	r.Question, r.Extension = nil, now.Sub(r.Created)
	if limit := m.approval.Limit; limit > 0 {
		r.Extension = max(min(r.Extension, limit-r.Timeout), 0)
	}
	m.stopwatch.lap(now, r, "")
}

// lostRun forgets the approval state that came from a run whose engine died.
func (m *Machine) lostRun() {
	if a := &m.approval; a.rollingBack && !a.approved {
		a.shown = nil
	}
	m.approval.rollingBack = false
}

func rejection(answer task.Decided) task.End {
	message := "A person rejected this write, so it was rolled back."
	switch {
	case answer.ByHost:
		message = "The host declined this write, or sent its form back with no answer, so it was rolled back. " +
			"Ask the person what they want before you send another. If the host answers its forms by itself, " +
			"they can start duckherd with --no-approval-form: a write then waits until they answer in a terminal " +
			"with duckherd approve."
	case answer.Reason != "":
		message += " Their reason: " + answer.Reason
	default:
		message += " Ask what they want before you send another."
	}
	return task.End{QueryError: &op.QueryError{Type: task.WriteRejected, Message: message}}
}

func (a *approval) changed(w *op.Write) task.End {
	message := "The write was approved, but rolled back, because the data changed while it waited: it would now " +
		op.Summary(w.Changes)
	if op.Summary(w.Changes) == op.Summary(a.shown.Changes) {
		message += ", but not with the rows or values that were shown"
	} else {
		message += ", where it was shown to " + op.Summary(a.shown.Changes)
	}
	return task.End{QueryError: op.Errorf(task.WriteChanged,
		"%s. Send it again to have it approved as it is now.", message)}
}

// covers reports whether a write matches the one that was approved. A step whose new values differ on
// every run, as with now() or nextval(), must still remove the same rows, and must match in the
// sampled columns that do not vary.
func (a *approval) covers(w *op.Write) bool {
	steps, shown := stepsOf(w), stepsOf(a.shown)
	// Each commit of a rehearsed script covers only the first steps of what was shown.
	if len(steps) == 0 || len(steps) > len(shown) || (len(steps) < len(shown) && !a.rehearsed) ||
		(a.shown.Undoable && !w.Undoable) {
		return false
	}
	if slices.Equal(steps, shown[:len(steps)]) {
		return true
	}
	if a.probe == nil || !strings.HasPrefix(a.shown.LossDigest, w.LossDigest) {
		return false
	}
	probed := stepsOf(a.probe)
	for i, step := range steps {
		if step != shown[i] && (i >= len(probed) || step == probed[i]) {
			return false
		}
	}
	for i, change := range w.Changes[:min(len(w.Changes), len(a.shown.Changes), len(a.probe.Changes))] {
		was, before := newColumns(a.shown.Changes[i]), newColumns(a.probe.Changes[i])
		for j, values := range newColumns(change) {
			if slices.Equal(values, before[j]) && !slices.Equal(values, was[j]) {
				return false
			}
		}
	}
	return true
}

// stepsOf splits the digest into that of each step.
func stepsOf(w *op.Write) (digests []string) {
	const width = 32
	for digest := range slices.Chunk([]byte(w.Digest), width) {
		digests = append(digests, string(digest))
	}
	return digests
}

// newColumns returns the sampled new values of each column, sorted so that the order of rows does not matter.
func newColumns(c op.Change) map[int][]string {
	columns := map[int][]string{}
	if c.Sample == nil {
		return columns
	}
	for _, row := range c.After {
		var cells []json.RawMessage
		_ = json.Unmarshal(row, &cells) // the engine wrote it
		for j, cell := range cells {
			columns[j] = append(columns[j], string(cell))
		}
	}
	for _, values := range columns {
		slices.Sort(values)
	}
	return columns
}
