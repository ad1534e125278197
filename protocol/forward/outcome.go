package forward

import (
	"bytes"
	"context"
	"time"

	"github.com/tidwall/gjson"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/protocol/mcp"
	"github.com/duckherd/duckherd/protocol/wire"
)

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
