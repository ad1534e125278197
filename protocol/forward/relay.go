package forward

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/tidwall/gjson"

	"github.com/duckherd/duckherd/actors/op"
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

// outcomeWait and outcomeAttempts bound the recovery of one outcome, since the next daemon may die too.
const outcomeWait, outcomeAttempts = 20 * time.Second, 10

// recoverAnswer asks a daemon for the answer to a request that was committing when contact was lost.
// It returns nil for any other request, or if no daemon knows.
func (f *Forwarder) recoverAnswer(r *request) []byte {
	if r.atStake.Outcome != op.Unknown || r.atStake.Call == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), outcomeWait)
	defer cancel()
	for attempt := 0; attempt < outcomeAttempts && ctx.Err() == nil; attempt++ {
		answer, err := f.ask(ctx, r.ID, mcp.OutcomeRequest(r.Message, r.arrived, r.atStake))
		if err != nil {
			continue
		}
		// The next daemon may lack the tool, if its tools file has changed.
		if fault := gjson.GetBytes(answer, "error"); fault.Exists() && !fault.Get("data.outcome").Exists() {
			return nil
		}
		return answer
	}
	return nil
}

// ask sends one request on a new connection, because the main one may be half closed already.
func (f *Forwarder) ask(ctx context.Context, id wire.ID, request []byte) ([]byte, error) {
	f.sending.Lock()
	conn, err := f.join(ctx, f.initialize)
	f.sending.Unlock()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if _, err := conn.Write(append(request, '\n')); err != nil {
		return nil, err
	}
	for lines := wire.NewLineReader(conn, wire.MaxResponse); ; {
		line, err := lines.Next()
		if err == nil && lines.Cut() {
			continue // the next read reports the end
		}
		if err != nil || wire.ResponseID(line).Key() == id.Key() {
			return bytes.Clone(line), err
		}
	}
}
