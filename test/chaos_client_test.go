package test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/test/drive"
)

// ample is a deadline, in milliseconds, that no small call should miss.
const ample = 30000

// chaosClient is one client of the chaos test. It reports to the history, never to the test.
type chaosClient struct {
	connection
	dial dialer
	// supervised says that its writes wait for approval.
	supervised bool
	// bound says that the policy binds it.
	bound bool
	// table is the one that only it migrates, and shape what it has been told that is.
	table   string
	shape   shape
	world   *world
	history *history
	random  *rand.Rand
	style   style
	name    string
}

func (p *chaosClient) connect() {
	p.connection = p.dial()
	if p.style == extension {
		p.Meta = drive.Modern(true)
	} else {
		p.await(p.Send("initialize", drive.Initialize(string(p.style), p.name)))
	}
	go func(other <-chan []byte) {
		for line := range other {
			p.expectNoSecret(line)
			if message, err := drive.Parse(line); err != nil || message.Method == "" {
				p.history.fault("a second answer, or no message: %.300s", line)
			}
		}
	}(p.Other)
}

func (p *chaosClient) reconnect() {
	p.hangUp()
	p.history.count("disconnects")
	p.connect()
}

// expectUndisturbed makes a call that must not time out or be blamed for a crash, unless a fault is
// injected during it. A neighbour's crash may still cut off a script or a session.
func (p *chaosClient) expectUndisturbed(send func() drive.Call, errorTypes ...string) drive.Message {
	began := time.Now()
	answer := p.await(send(), errorTypes...)
	if answer.Error != nil && p.history.calmSince(began) &&
		slices.Contains([]string{"timeout", "overloaded", "engine_crashed", "memory_limit", "internal_error"},
			answer.Error.Data.Reason) {
		p.history.fault("an innocent call got %.600s", answer.Line)
	}
	return answer
}

// await waits for an answer. A tool error is a fault, unless it is of one of the expected types.
func (p *chaosClient) await(call drive.Call, errorTypes ...string) drive.Message {
	p.history.count("calls")
	select {
	case line := <-call.Line:
		p.expectNoSecret(line)
		message, err := drive.Parse(line)
		if err != nil {
			p.history.fault("%s lost its connection: %v", call.Method, err)
		} else if message.Error != nil {
			p.history.count("stopped by " + message.Error.Data.Reason)
		} else if is, expected := isToolError(line, errorTypes); is && !expected {
			p.history.fault("%s failed: %.500s", call.Method, line)
		}
		return message
	case <-time.After(hang):
		p.history.fault("%s was never answered", call.Method)
		return drive.Message{}
	}
}

func (p *chaosClient) sql(sql string, timeoutMS int) drive.Call {
	return p.Tool("execute_query", object{"sql": sql, "timeout_ms": timeoutMS})
}

// pause lets a random time pass, to aim what follows at a random moment.
func (p *chaosClient) pause(most time.Duration) {
	time.Sleep(time.Duration(p.random.Int64N(int64(most))))
}

func (p *chaosClient) insert(row int) string { return p.insertInto("written", row) }

func (p *chaosClient) insertInto(table string, row int) string {
	return fmt.Sprintf("INSERT INTO %s SELECT %d WHERE sleep_ms(%d) IS NULL", table, row, p.random.IntN(3))
}

// succeed makes a call that may conflict with another's. It returns the result object, or nil
// if the call has had no effect.
func (p *chaosClient) succeed(tool string, arguments object, errorTypes ...string) json.RawMessage {
	send := func() drive.Call { return p.Tool(tool, arguments) }
	return p.resultOf(arguments, p.expectUndisturbed(send, p.conflictsAnd(errorTypes)...))
}

// race is succeed, half of the time with a deadline that may pass at any point of the call.
func (p *chaosClient) race(tool string, arguments object, tightMS int, errorTypes ...string) json.RawMessage {
	arguments["timeout_ms"] = ample
	if p.random.IntN(2) == 0 {
		return p.succeed(tool, arguments, errorTypes...)
	}
	arguments["timeout_ms"] = 1 + p.random.IntN(tightMS)
	return p.resultOf(arguments, p.await(p.Tool(tool, arguments), p.conflictsAnd(errorTypes)...))
}

func (p *chaosClient) conflictsAnd(errorTypes []string) []string {
	if p.supervised { // another may write the rows while the overseer looks
		errorTypes = append(errorTypes, task.WriteChanged)
	}
	return append(errorTypes, "TransactionException")
}

func (p *chaosClient) resultOf(arguments object, answer drive.Message) json.RawMessage {
	if answer.Error != nil && answer.Error.Data.Outcome != "rolled_back" {
		p.history.fault("%v gave %.400s", arguments, answer.Line)
	}
	var wrapped struct{ StructuredContent json.RawMessage }
	_ = json.Unmarshal(answer.Result, &wrapped) // an error has none
	return wrapped.StructuredContent
}

// write sends SQL with an ample deadline, or with one that may pass at any point of it.
func (p *chaosClient) write(sql string, tightMS int) drive.Message {
	if p.random.IntN(2) == 0 {
		return p.await(p.sql(sql, 1+p.random.IntN(tightMS)))
	}
	return p.expectUndisturbed(func() drive.Call { return p.sql(sql, ample) })
}

func (p *chaosClient) read(sleepMS int) {
	n := p.random.IntN(1e9)
	answer := p.expectUndisturbed(func() drive.Call {
		return p.sql(fmt.Sprintf("SELECT %d WHERE sleep_ms(%d) IS NULL", n, sleepMS), ample)
	})
	if answer.Error == nil && !bytes.Contains(answer.Result, fmt.Appendf(nil, `"rows":[[%d]]`, n)) {
		p.history.fault("SELECT %d gave %.300s", n, answer.Line)
	}
}

// begin does one of the rare things, so that even a short run has each.
func (p *chaosClient) begin(place int) {
	if rare := []func(){p.workOnBranch, p.migrate, p.rebuildContested, p.migrate}; place < len(rare) {
		rare[place]()
	}
}

func (p *chaosClient) act() {
	h := p.history
	switch dice := p.random.IntN(1000); {
	case p.bound:
		p.actBound()
	case dice < 20 && p.supervised:
		p.beRejected()
	case dice < 330:
		p.read(0)
	case dice < 360:
		p.usePeople()
	case dice < 385:
		p.insertContested()
	case dice < 388:
		p.rebuildContested()
	case dice < 400:
		p.migrate()
	case dice < 405:
		p.read(300)
	case dice < 620:
		p.readRegister()
	case dice < 670:
		p.add()
	case dice < 710:
		p.addUnderKey()
	case dice < 730:
		p.addInSession()
	case dice < 745:
		p.deleteAndUndo()
	case dice < 746:
		p.workOnBranch()
	case dice < 820:
		row := h.newRow()
		p.settle(p.write(p.insert(row), 15), row)
	case dice < 860:
		first, second := h.newRow(), h.newRow()
		p.settle(p.write(p.insert(first)+"; COMMIT; "+p.insert(second), 30), first, second)
	case dice < 890:
		call := p.sql(p.insert(h.newRow()), ample)
		p.pause(5 * time.Millisecond)
		p.Cancel(call)
		h.count("withdrawn")
	case dice < 990:
		p.runTask(dice%2 == 0)
	case dice < 997:
		p.mustStop(drive.Runaway, 40)
	case dice < 999:
		p.sql(p.insert(h.newRow()), ample)
		p.pause(5 * time.Millisecond)
		p.reconnect()
	default:
		p.stopReading()
	}
}

// settle notes what an answer promises about the rows of a script's transactions.
func (p *chaosClient) settle(answer drive.Message, rows ...int) {
	outcome, committed := "committed", len(rows)
	if answer.Error != nil {
		outcome, committed = answer.Error.Data.Outcome, answer.Error.Data.Statements/2
	}
	p.history.count("outcome " + outcome)
	if outcome == "unknown" {
		p.history.fault("a write ended unknown: %.600s", answer.Line)
	}
	for i, row := range rows {
		switch {
		case i < committed:
			p.history.promise(row, present)
		case outcome != "unknown":
			p.history.promise(row, absent)
		}
	}
}

// deleteAndUndo sends two undos of one DELETE, of which at most one may bring its row back.
func (p *chaosClient) deleteAndUndo() {
	h, row := p.history, p.history.newRow()
	var deleted struct{ StructuredContent written }
	for _, sql := range []string{p.insert(row), fmt.Sprint("DELETE FROM written WHERE n = ", row)} {
		if answer := p.await(p.sql(sql, 30000)); answer.Error != nil || json.Unmarshal(answer.Result, &deleted) != nil {
			return
		}
	}
	back := false
	for _, timeoutMS := range []int{1 + p.random.IntN(60), 30000} {
		answer, err := drive.Parse(<-p.Tool("undo",
			object{"change_id": deleted.StructuredContent.ChangeID, "timeout_ms": timeoutMS}).Line)
		switch refused := bytes.Contains(answer.Line, []byte(`"isError":true`)); {
		case answer.Error != nil && answer.Error.Data.Outcome == "rolled_back":
		// The first undo has not stopped yet.
		case refused && bytes.Contains(answer.Line, []byte("Another call is undoing it")):
		case err != nil || answer.Error != nil || refused != back:
			h.fault("an undo of row %d, which is back: %t, gave %.500s", row, back, answer.Line)
		default:
			back = true
		}
	}
	h.count(fmt.Sprint("undone ", back))
	h.promise(row, map[bool]fate{true: present, false: absent}[back])
}

func (p *chaosClient) mustStop(sql string, timeoutMS int) {
	if answer := p.await(p.sql(sql, timeoutMS)); answer.Error == nil || answer.Error.Data.Outcome != "rolled_back" {
		p.history.fault("%s gave %.300s", sql, answer.Line)
	}
}

func (p *chaosClient) runTask(cancel bool) {
	row, c := p.history.newRow(), &client{Client: p.Client, style: p.style}
	answer := p.await(c.sendTask(object{"sql": p.insert(row)}))
	id := viewIn(answer.Result).TaskID
	if id == "" {
		p.settle(answer, row)
		return
	}
	p.history.with(func() { p.history.tasks[id] = row })
	p.pause(5 * time.Millisecond)
	if cancel {
		p.await(c.aboutTask("cancel", id))
	}
	p.pause(10 * time.Millisecond)
	if answer = p.await(c.aboutTask("get", id)); answer.Error == nil {
		p.history.sawTask(id, viewIn(answer.Result).Status)
	} else if answer.Error.Data.Reason == "" {
		p.history.fault("the handle %s does not resolve: %s", id, answer.Line)
	}
}

// resolve reads a task's final status, once the faults have ended.
func (p *chaosClient) resolve(id string, row int) {
	answer := p.await(p.Tool("get_task", object{"task_id": id, "wait_ms": 60000}))
	task := viewIn(answer.Result)
	var stop struct{ Outcome string }
	_ = json.Unmarshal(task.Error, &stop) // a completed task has none
	switch p.history.sawTask(id, task.Status); {
	case task.Status == "completed":
		p.history.promise(row, present)
	case stop.Outcome == "rolled_back":
		p.history.promise(row, absent)
	default:
		p.history.fault("task %s has no true end: %.600s", id, answer.Line)
	}
}

// stopReading is a client that asks for megabytes and reads none of them.
func (p *chaosClient) stopReading() {
	for _, daemon := range statuses(p.world.stateDir()) {
		if conn, err := system.Dial(daemon.Socket); err == nil {
			var requests strings.Builder
			for id := range 20 {
				fmt.Fprintf(&requests,
					`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"execute_query","arguments":{"sql":"SELECT repeat('x', 45000)"}}}`+"\n", id)
			}
			_, _ = conn.Write([]byte(requests.String())) // the daemon may be dying
			time.AfterFunc(300*time.Millisecond, func() { _ = conn.Close() })
			p.history.count("deaf clients")
		}
	}
}
