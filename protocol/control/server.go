package control

import (
	"bytes"
	"context"
	"encoding/json"
	"sync"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/protocol/wire"
)

// Server is a [Service] as JSON-RPC methods, on one connection.
type Server struct {
	Daemon Daemon
	Status func() Status
	Caller identity.Principal

	pending sync.WaitGroup
}

// Handle answers a request in the background.
func (s *Server) Handle(conn *wire.Conn, message wire.Message) {
	if message.Method == introduceMethod {
		_, err := with(message.Params, func(p introduction) (struct{}, error) {
			s.Caller.Name = p.Name
			return struct{}{}, nil
		})
		conn.Reply(message.ID, []byte("{}"), err)
		return
	}
	service := Service{Daemon: s.Daemon, Status: s.Status, Caller: s.Caller, Reach: identity.Reach{Everywhere: true}}
	s.pending.Go(func() {
		ctx := context.Background()
		if message.Method == lendMethod || message.Method == backupMethod {
			ctx = whileConnected(conn)
		}
		result, err := dispatch(ctx, service, message)
		conn.Reply(message.ID, wire.Marshal(result), err)
		if message.Method == stopMethod { // only after the answer, or the daemon might exit before sending it
			service.Stop()
		}
	})
}

// Wait returns once every request has been answered.
func (s *Server) Wait() { s.pending.Wait() }

func dispatch(ctx context.Context, s Service, message wire.Message) (any, error) {
	switch message.Method {
	case statusMethod, stopMethod:
		return s.Status(), nil
	case treeMethod:
		return s.Tree(), nil
	case liveMethod:
		return with(message.Params, func(look Look) (Live, error) { return s.Live(ctx, look), nil })
	case tasksMethod:
		return with(message.Params, s.Tasks)
	case taskMethod:
		return with(message.Params, func(p byPrefix) (Task, error) { return s.Task(p.Prefix) })
	case cancelMethod:
		return with(message.Params, func(p byPrefix) (Cancellation, error) { return s.Cancel(ctx, p.Prefix) })
	case lendMethod:
		return with(message.Params, func(p lendParams) (Lent, error) { return s.Lend(ctx, p.Program) })
	case backupMethod:
		return with(message.Params, func(p Backup) (struct{}, error) { return struct{}{}, s.Backup(ctx, p) })
	case historyMethod:
		return with(message.Params, s.History)
	case entryMethod:
		return with(message.Params, func(p entryParams) (Entry, error) { return s.Entry(ctx, p.Prefix, p.Rows) })
	case undoMethod:
		return with(message.Params, func(u Undo) (Undone, error) { return s.Undo(ctx, u) })
	case createBranchMethod:
		return with(message.Params, func(c op.CreateBranch) (op.BranchAnswer, error) { return s.CreateBranch(ctx, c) })
	case dropBranchMethod:
		return with(message.Params, func(d op.DropBranch) (op.BranchAnswer, error) { return s.DropBranch(ctx, d) })
	case branchesMethod:
		return s.Branches(ctx)
	case diffMethod:
		return with(message.Params, func(d Diff) (op.Difference, error) { return s.Diff(ctx, d) })
	case mergeMethod:
		return with(message.Params, func(m Merge) (Merged, error) { return s.Merge(ctx, m) })
	case waitingMethod:
		return s.Waiting(), nil
	case decideMethod:
		return with(message.Params, func(d Decision) (Decided, error) { return s.Decide(ctx, d) })
	case notesMethod:
		return with(message.Params, func(p NotesRequest) (json.RawMessage, error) { return s.Notes(ctx, p) })
	case policyMethod:
		return with(message.Params, func(p PolicyRequest) (op.PolicyReview, error) { return s.ReviewPolicy(ctx, p) })
	case checkMethod:
		return with(message.Params, func(p Check) (*op.QueryError, error) { return s.Check(ctx, p) })
	}
	return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: "Method not found: " + message.Method}
}

// with refuses an unknown key, since leaving out a misspelt one would widen the request: to the latest
// change, to every table of a branch, or from a dry run to a write.
func with[Params, Result any](raw json.RawMessage, serve func(Params) (Result, error)) (any, error) {
	var params Params
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&params); err != nil {
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: "Invalid params: " + err.Error()}
	}
	return serve(params)
}
