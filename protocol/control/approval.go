package control

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// maxReason bounds the reason for a rejection, in bytes.
const maxReason = 4 << 10

// Waiting is the writes that wait for approval, oldest first.
type Waiting struct {
	Writes []WaitingWrite `json:"waiting"`
}

// WaitingWrite is a write that waits for approval, as it is shown to a person.
type WaitingWrite struct {
	ID     op.ID              `json:"id"`
	Client identity.Principal `json:"client"`
	Tool   string             `json:"tool"`
	SQL    string             `json:"sql"`
	// Params are as the history has them.
	Params json.RawMessage `json:"params"`
	// Changes each have a sample.
	Changes  []op.Change `json:"changes"`
	Undoable bool        `json:"undoable"`
	Warning  string      `json:"warning,omitempty"`
	op.Findings
	// Question numbers the call's requests for approval. A [Decision] with this number cannot approve a
	// later write of the same call.
	Question int       `json:"question"`
	Asked    time.Time `json:"asked"`
	Until    time.Time `json:"until"`
}

// Decision is a person's answer to a [WaitingWrite].
type Decision struct {
	// Prefix is the start of the write's id. A Question of zero means the one that is open now.
	Prefix   string `json:"prefix"`
	Question int    `json:"question,omitempty"`
	Approve  bool   `json:"approve"`
	// Reason is why it is rejected. It reaches the model.
	Reason string `json:"reason,omitempty"`
}

// Decided is what came of a [Decision].
type Decided struct {
	Task
	// Write is what has committed, if anything has.
	*op.Write
	ErrorType string `json:"errorType,omitempty"`
}

// Waiting returns the writes that wait for approval, among those that the caller may see.
func (s Service) Waiting() Waiting {
	waiting := Waiting{Writes: []WaitingWrite{}}
	for _, record := range s.Daemon.Live() {
		if q := record.Question; q != nil && s.Caller.MayTouch(record.Principal) {
			waiting.Writes = append(waiting.Writes, WaitingWrite{
				ID: record.ID, Client: record.Principal, Tool: record.Tool,
				SQL: record.Shown().SQL, Params: q.Params, Changes: q.Write.Changes, Findings: q.Write.Findings,
				Undoable: q.Write.Undoable, Warning: q.Write.Caveat(), Question: q.Number,
				Asked: q.Asked.UTC(), Until: q.Until.UTC(),
			})
		}
	}
	return waiting
}

// Find returns the one write whose id starts with prefix.
func (w Waiting) Find(prefix string) (WaitingWrite, error) {
	prefix = strings.TrimPrefix(prefix, "task/") // as the tree names it
	found := slices.DeleteFunc(slices.Clone(w.Writes),
		func(w WaitingWrite) bool { return !strings.HasPrefix(string(w.ID), prefix) })
	switch {
	case len(found) == 0 || prefix == "":
		return WaitingWrite{}, task.ErrNotWaiting
	case len(found) > 1:
		return WaitingWrite{}, fmt.Errorf("%q is ambiguous: more than one write starts with it, among them %s and %s",
			prefix, found[0].ID, found[1].ID)
	}
	return found[0], nil
}

// Decide approves or rejects a write, and waits a while for its end.
func (s Service) Decide(ctx context.Context, decision Decision) (Decided, error) {
	write, err := s.Waiting().Find(decision.Prefix)
	switch {
	case err != nil:
		return Decided{}, err
	case !s.Caller.MayApprove(write.Client):
		return Decided{}, errors.New("only an admin approves or rejects a write, and never one of their own")
	case len(decision.Reason) > maxReason:
		return Decided{}, fmt.Errorf("the reason is over the limit of %d bytes", maxReason)
	}
	ctx, stop := context.WithTimeout(ctx, patience)
	defer stop()
	record, err := s.Daemon.Decide(ctx, write.ID, task.Decided{
		Number: cmp.Or(decision.Question, write.Question), Approved: decision.Approve, Reason: decision.Reason,
		By: cmp.Or(s.Caller.User, s.Caller.Name, "duckherd approve"),
	})
	decided := Decided{Task: describe(record)}
	if record.Write != nil {
		decided.Write = &op.Write{
			ID: record.ID, Changes: op.Totals(record.Write.Changes),
			Undoable: record.Write.Undoable, WhyNot: record.Write.WhyNot,
		}
	}
	if record.End != nil && record.End.QueryError != nil {
		decided.ErrorType = record.End.QueryError.Type
	}
	return decided, err
}

// Waiting returns the writes that wait for approval.
func (c Client) Waiting(ctx context.Context) (Waiting, error) {
	return call[Waiting](ctx, c, "waiting", nil)
}

// Decide approves or rejects a write.
func (c Client) Decide(ctx context.Context, decision Decision) (Decided, error) {
	return call[Decided](ctx, c, "decide", decision)
}
