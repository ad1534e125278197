package forward

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/mcp"
	"github.com/duckherd/duckherd/protocol/wire"
)

// ownNotification starts a notification that is for the forwarder and not the host.
var ownNotification = []byte(`{"jsonrpc":"2.0","method":"` + control.Prefix)

// relay passes a daemon's lines to the host. When the daemon has gone, it answers or resends its open requests.
func (f *Forwarder) relay(l *link) {
	for lines := wire.NewLineReader(l.conn, wire.MaxResponse); ; {
		line, err := lines.Next()
		if err != nil || lines.Cut() {
			break
		}
		if bytes.HasPrefix(line, ownNotification) || wire.ResponseID(line) == ownID {
			f.consume(l, line)
			line = nil
		} else {
			l.answered(line)
		}
		if f.write(line, !lines.More()) != nil {
			break // the host has gone, and hanging up cancels its calls
		}
	}
	_ = l.conn.Close()

	var lost, again []*request
	for _, r := range l.close() {
		if r.line != nil && mcp.Repeatable(r.Message) && !l.finishing.Load() && !l.conn.abandoned.Load() {
			again = append(again, r)
		} else {
			lost = append(lost, r)
		}
		if !l.conn.abandoned.Load() { // a frozen daemon still holds the database
			r.recovered = f.recoverAnswer(r)
		}
	}
	f.fail(lost, task.ServerRestart, nil)
	for _, r := range again {
		f.send(r.line, true, false)
	}
}

// consume takes a line that is meant for the forwarder.
func (f *Forwarder) consume(l *link, line []byte) {
	messages, _ := wire.Parse(line)
	var (
		stake  mcp.AtStake
		notice control.Notice
	)
	switch m := messages[0]; {
	case m.Method == mcp.AtStakeMethod && json.Unmarshal(m.Params, &stake) == nil:
		l.noteAtStake(stake)
	case m.Method == control.NoticeMethod && json.Unmarshal(m.Params, &notice) == nil:
		f.notice(notice)
	}
}

// fail answers requests that the daemon will not answer. Those of one batch are answered together.
func (f *Forwarder) fail(requests []*request, reason task.Reason, cause error) {
	batches := map[time.Time][][]byte{}
	for _, r := range requests {
		fault := mcp.Unanswered(r.Message, reason, r.arrived, r.atStake.Effects)
		if cause != nil {
			fault.Message = string(reason) + ": the daemon has gone, and no other could be joined: " + cause.Error()
		}
		answer := r.recovered
		if answer == nil {
			answer = wire.ErrorResponse(r.ID, fault)
		}
		if r.inBatch {
			batches[r.arrived] = append(batches[r.arrived], answer)
		} else {
			_ = f.write(answer, false)
		}
	}
	for _, answers := range batches {
		_ = f.write(wire.BatchResponse(answers), false)
	}
	_ = f.write(nil, true)
}
