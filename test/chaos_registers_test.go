package test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

// The registers are rows that all clients read, add to, and undo additions to.
// Only a few are in use at a time, so that clients collide, and each is left
// after some hundred operations, so that its history is quick to check.
const (
	registers, registersInUse, operationsEach = 4096, 3, 300

	createRegisters = "CREATE TABLE registers AS SELECT k, 0::BIGINT AS v FROM range(4096) t(k)"
)

// step is an operation that took effect: it changed a register's value from from to to.
type step struct{ register, from, to int }

var registerModel = porcupine.Model{
	Init: func() any { return 0 },
	Step: func(state, input, _ any) (bool, any) { return state == input.(step).from, input.(step).to },
	Partition: func(all []porcupine.Operation) [][]porcupine.Operation {
		byRegister := map[int][]porcupine.Operation{}
		for _, op := range all {
			byRegister[op.Input.(step).register] = append(byRegister[op.Input.(step).register], op)
		}
		return slices.Collect(maps.Values(byRegister))
	},
}

// took notes a step that was asked for at began, and has just been answered.
func (h *history) took(s step, began time.Time) {
	op := porcupine.Operation{Input: s, Call: int64(began.Sub(h.began)), Return: int64(time.Since(h.began))}
	h.with(func() { h.steps = append(h.steps, op) })
}

// checkRegisters looks for one order of the steps that explains every answer and the final values. No
// order explains a write that was lost, made twice or wrongly reported as rolled back.
func (h *history) checkRegisters(final []int) {
	for register, value := range final {
		h.took(step{register, value, value}, time.Now())
	}
	for _, ops := range registerModel.Partition(h.steps) {
		if result := porcupine.CheckOperationsTimeout(registerModel, ops, hang); result != porcupine.Ok {
			h.fault("the history of register %d is %s", ops[0].Input.(step).register, result)
		}
	}
}

// checkChanges looks for every acknowledged change in the output of duckherd history.
func (h *history) checkChanges(output string) {
	var page struct{ Calls []struct{ ChangeID string } }
	if err := json.Unmarshal([]byte(output), &page); err != nil {
		h.fault("the history is %.300s", output)
	}
	listed := map[string]bool{}
	for _, call := range page.Calls {
		listed[call.ChangeID] = true
	}
	for _, id := range h.changes {
		if id == "" || !listed[id] {
			h.fault("the change %q is missing from the history", id)
		}
	}
}

func (p *chaosClient) pickRegister() (register int) {
	p.history.with(func() { register = len(p.history.steps) / (registersInUse * operationsEach) * registersInUse })
	return (register + p.random.IntN(registersInUse)) % registers
}

// registerResult is the result of a call about a register.
type registerResult struct {
	Rows                [][]int
	ChangeID, SessionID string
	Replayed            bool
}

// about is [chaosClient.succeed] for a call about a register.
func (p *chaosClient) about(tool string, arguments object, errorTypes ...string) (result registerResult, ok bool) {
	encoded := p.succeed(tool, arguments, errorTypes...)
	_ = json.Unmarshal(encoded, &result) // not every call has rows of numbers
	return result, encoded != nil
}

func (p *chaosClient) readRegister() {
	register, began := p.pickRegister(), time.Now()
	if result, ok := p.about("execute_query",
		object{"sql": fmt.Sprint("SELECT v FROM registers WHERE k = ", register), "timeout_ms": ample}); ok {
		p.history.took(step{register, result.Rows[0][0], result.Rows[0][0]}, began)
	}
}

// addition is a write of an amount that no other is likely to have.
type addition struct {
	register, amount int
	began            time.Time
}

func (p *chaosClient) newAddition() addition {
	return addition{p.pickRegister(), 1 + p.random.IntN(1e9), time.Now()}
}

func (a addition) sql() string {
	return fmt.Sprintf("UPDATE registers SET v = v + %d WHERE k = %d RETURNING v", a.amount, a.register)
}

// added notes an addition that has committed, and now and then takes it back.
func (p *chaosClient) added(a addition, value int, changeID string) {
	s := step{a.register, value - a.amount, value}
	p.history.took(s, a.began)
	p.history.with(func() { p.history.changes = append(p.history.changes, changeID) })
	if p.random.IntN(4) > 0 {
		return
	}
	began := time.Now()
	if result, ok := p.about("undo", object{"change_id": changeID}, "UndoConflict"); ok {
		p.history.took(step{s.register, s.to, s.from}, began)
		p.history.with(func() { p.history.changes = append(p.history.changes, result.ChangeID) })
		p.history.count("undone")
	}
}

func (p *chaosClient) add() {
	a := p.newAddition()
	if result, ok := p.about("execute_query", object{"sql": a.sql(), "timeout_ms": ample}); ok {
		p.added(a, result.Rows[0][0], result.ChangeID)
	}
}

// addUnderKey abandons a keyed write, or sends it twice at once, and then repeats it until it gets the answer.
func (p *chaosClient) addUnderKey() {
	a := p.newAddition()
	arguments := object{"sql": a.sql(), "timeout_ms": ample, "idempotency_key": fmt.Sprint("key", p.random.Uint64())}
	first := p.Tool("execute_query", arguments)
	p.history.count("calls")
	switch p.pause(5 * time.Millisecond); p.random.IntN(40) {
	case 0:
		p.reconnect()
	case 1, 2, 3, 4, 5, 6, 7, 8, 9, 10:
		p.Cancel(first)
	}
	for deadline := time.Now().Add(hang); time.Now().Before(deadline); p.pause(10 * time.Millisecond) {
		if result, ok := p.about("execute_query", arguments); ok {
			if result.Replayed {
				p.history.count("replayed")
			}
			p.added(a, result.Rows[0][0], result.ChangeID)
			return
		}
	}
	p.history.fault("%v never succeeded", arguments)
}

// addInSession adds to a register and writes a row, in a transaction of several calls.
func (p *chaosClient) addInSession() {
	a, row := p.newAddition(), p.history.newRow()
	p.history.promise(row, absent)
	opened, ok := p.about("execute_query", object{"sql": "BEGIN; " + a.sql(), "session": "new"})
	if !ok {
		return
	}
	defer p.about("close_session", object{"session": opened.SessionID})
	// The COMMIT is sent whatever became of the INSERT, and must not commit half.
	insert := p.Tool("execute_query", object{"sql": p.insert(row), "session": opened.SessionID, "timeout_ms": ample})
	if p.unordered {
		p.await(insert)
	}
	if result, ok := p.about("execute_query", object{"sql": "COMMIT", "session": opened.SessionID}); ok {
		p.history.promise(row, present)
		p.history.took(step{a.register, opened.Rows[0][0] - a.amount, opened.Rows[0][0]}, a.began)
		p.history.with(func() { p.history.changes = append(p.history.changes, result.ChangeID) })
		p.history.count("session commits")
	}
}

func isToolError(line []byte, types []string) (is, expected bool) {
	return bytes.Contains(line, []byte(`"isError":true`)), slices.ContainsFunc(types, func(name string) bool {
		return bytes.Contains(line, fmt.Appendf(nil, `\"errorType\":\"%s\"`, name))
	})
}

func TestTheRegisterCheckerFindsWhatNoOrderExplains(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		steps         []step
		final, faults int
	}{
		"a write, a read and an undo": {[]step{{0, 0, 5}, {0, 5, 5}, {0, 5, 0}}, 0, 0},
		"a lost write":                {[]step{{0, 0, 5}}, 0, 1},
		"a write made twice":          {[]step{{0, 5, 10}}, 10, 1},
		"a stale read":                {[]step{{0, 0, 5}, {0, 0, 0}}, 5, 1},
		"an undo over later work":     {[]step{{0, 0, 5}, {0, 5, 7}, {0, 5, 0}}, 0, 1},
	} {
		h := newHistory()
		for i, s := range c.steps {
			h.steps = append(h.steps, porcupine.Operation{Input: s, Call: int64(2*i - 100), Return: int64(2*i - 99)})
		}
		h.checkRegisters([]int{c.final})
		if len(h.faults) != c.faults {
			t.Errorf("%s: %q", name, h.faults)
		}
	}
}
