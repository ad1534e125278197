// Package link is the daemon's end of the engine: it starts the process,
// exchanges frames with it, and kills it.
//
// Both ends are the same binary, even after an upgrade, so the frames carry no version.
package link

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"

	"github.com/duckherd/duckherd/actors/op"
)

// Kind says what a frame means.
type Kind string

// From the daemon to the engine.
const (
	Open      Kind = "open" // always first; carries Config
	Run       Kind = "run"  // carries Request
	Interrupt Kind = "interrupt"
	Grant     Kind = "grant"
	Close     Kind = "close"
	Ping      Kind = "ping"
	Demote    Kind = "demote"
)

// From the engine to the daemon.
const (
	Initializing  Kind = "initializing" // --init-sql is about to run
	Ready         Kind = "ready"        // Text names what could not be restored
	OpenFailed    Kind = "open_failed"  // carries QueryError
	Locked        Kind = "locked"       // as OpenFailed, but another program holds the file
	Invalidated   Kind = "invalidated"  // Text is DuckDB's fatal error; the engine exits
	Unconfined    Kind = "unconfined"   // Text says what the kernel does not enforce on a sealed engine
	Pong          Kind = "pong"
	Remember      Kind = "remember"       // carries Change
	Progress      Kind = "progress"       // carries Percent
	Irrevocable   Kind = "irrevocable"    // may carry an immediate Write
	AskCommit     Kind = "ask_commit"     // carries Write, and the Statements and Changes that it would commit
	CommitDone    Kind = "commit_done"    // carries Statements, and an unknown Outcome while files are in place early
	RemoteStarted Kind = "remote_started" // Text is the back end's id of a query; carries HowToCheck
	RemoteHeld    Kind = "remote_held"    // Text is what the query waits for, or empty once it runs
	RemoteEnded   Kind = "remote_ended"   // carries Outcome and Write
	Finished      Kind = "finished"       // carries Result, QueryError or neither, and a dry run's Write
)

// Frame is one message. On the wire it is two big-endian uint32 lengths, a
// JSON head, and a body. That is a result, which is passed on without being
// parsed, or the JSON of a request's operation.
type Frame struct {
	Kind          Kind           `json:"kind"`
	ID            op.ID          `json:"id,omitempty"`
	Config        *Config        `json:"config,omitempty"`
	Request       *op.Request    `json:"request,omitempty"`
	Change        *Change        `json:"change,omitempty"`
	Changes       []*Change      `json:"changes,omitempty"`
	Write         *op.Write      `json:"write,omitempty"`
	QueryError    *op.QueryError `json:"mistake,omitempty"`
	Outcome       op.Outcome     `json:"outcome,omitempty"`
	Percent       float64        `json:"percent,omitempty"`
	Statements    int            `json:"statements,omitempty"`
	InTransaction bool           `json:"in_transaction,omitempty"`
	Text          string         `json:"text,omitempty"`
	HowToCheck    string         `json:"how_to_check,omitempty"`
	// OpKind names the type of a Request's operation. It is set as the frame is written.
	OpKind string `json:"op,omitempty"`
	Result []byte `json:"-"`
}

const (
	// MaxResult bounds the rows that an engine sends.
	MaxResult = 64 << 20
	// maxPart holds a result, and the longest request line even if every byte needs escaping.
	maxPart    = 128 << 20
	prefixSize = 8
)

// AppendHead appends all of the frame but its Result, which must follow.
func (f *Frame) AppendHead(buf []byte) []byte {
	var operation []byte
	if f.Request != nil {
		f.OpKind, operation = op.Kind(f.Request.Op), mustMarshal(f.Request.Op)
	}
	head := mustMarshal(f)
	buf = binary.BigEndian.AppendUint32(buf, uint32(len(head)))
	buf = binary.BigEndian.AppendUint32(buf, uint32(len(operation)+len(f.Result)))
	return append(append(buf, head...), operation...)
}

func mustMarshal(v any) []byte {
	encoded, err := json.Marshal(v)
	if err != nil {
		panic(err) // parameters are the only raw JSON here, and they were parsed
	}
	return encoded
}

// ReadFrame reads the next frame.
func ReadFrame(r *bufio.Reader) (Frame, error) {
	var prefix [prefixSize]byte
	if _, err := io.ReadFull(r, prefix[:]); err != nil {
		return Frame{}, err
	}
	headSize, bodySize := binary.BigEndian.Uint32(prefix[:4]), binary.BigEndian.Uint32(prefix[4:])
	if headSize > maxPart || bodySize > maxPart {
		return Frame{}, fmt.Errorf("frame of %d + %d bytes is over the limit", headSize, bodySize)
	}
	body := make([]byte, headSize+bodySize)
	if _, err := io.ReadFull(r, body); err != nil {
		return Frame{}, err
	}
	var frame Frame
	if err := json.Unmarshal(body[:headSize], &frame); err != nil {
		return Frame{}, fmt.Errorf("unreadable frame: %w", err)
	}
	var err error
	if frame.Request != nil {
		frame.Request.Op, err = op.Decode(frame.OpKind, body[headSize:])
	} else if bodySize > 0 {
		frame.Result = body[headSize:]
	}
	return frame, err
}
