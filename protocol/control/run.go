package control

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// request returns an operation that reads, with the caller's rights.
func (s Service) request(operation op.Operation) op.Request {
	return op.Request{Op: operation, Rights: identity.Rights{Dir: s.Caller.Cwd, Reach: s.Reach}}
}

// write returns an operation that may write all that the daemon allows.
func (s Service) write(operation op.Operation, dryRun bool) op.Request {
	request := s.request(operation)
	request.Rights.Access, request.Rights.WritesBranches, request.DryRun = identity.ReadWrite, true, dryRun
	if s.Status().ReadOnly {
		request.Rights.Access = identity.ReadOnly
	}
	return request
}

// run makes a call for the caller, under the name of a command, and waits for its end.
func (s Service) run(ctx context.Context, command string, timeout time.Duration, request op.Request) task.Record {
	return s.runCall(ctx, task.Call{Request: request, Tool: command, Timeout: timeout})
}

func (s Service) runCall(ctx context.Context, call task.Call) task.Record {
	call.Principal, call.Arrived = s.callerAs(call.Tool), time.Now()
	watch := s.Daemon.Submit(ctx, call)
	<-watch.Ended()
	return watch.Record()
}

func failureOf(record task.Record) error {
	switch {
	case record.End.QueryError != nil:
		return record.End.QueryError
	case record.End.Reason != "":
		return errors.New(record.Explain())
	}
	return nil
}

// personsTimeout bounds work that a person has asked for, and can cancel.
const personsTimeout = time.Hour

// resultOf decodes the result of a call, or returns why it has none.
func resultOf[Result any](record task.Record) (result Result, err error) {
	if err = failureOf(record); err == nil {
		err = json.Unmarshal(record.End.Result, &result)
	}
	return result, err
}
