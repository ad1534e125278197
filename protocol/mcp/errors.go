package mcp

import (
	"errors"
	"fmt"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/wire"
)

// The codes of the errors that have an HTTP status of their own.
const (
	CodeHeaderMismatch     = -32020
	CodeMissingCapability  = -32021
	CodeUnsupportedVersion = -32022
)

func withData(code int64, message string, data any) *jsonrpc2.Error {
	return &jsonrpc2.Error{Code: code, Message: message, Data: new(wire.Marshal(data))}
}

func invalidParams(format string, args ...any) *jsonrpc2.Error {
	return &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: "Invalid params: " + fmt.Sprintf(format, args...)}
}

func methodNotFound(format string, args ...any) *jsonrpc2.Error {
	return &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: fmt.Sprintf(format, args...)}
}

func missingExtension() error {
	return withData(CodeMissingCapability, "Missing required client capability: the extension "+tasksExtension,
		map[string]any{"requiredCapabilities": withTasksExtension})
}

func unsupportedVersion(requested string) error {
	return withData(CodeUnsupportedVersion, "Unsupported protocol version", struct {
		Supported []string `json:"supported"`
		Requested string   `json:"requested"`
	}{supportedVersions, requested})
}

// lookupError turns an unknown task or cursor into an invalid-params error.
func lookupError(err error) error {
	if errors.Is(err, task.ErrNotFound) || errors.Is(err, task.ErrBadCursor) {
		return invalidParams("%v", err)
	}
	return err
}

// stopData is the data of a stopped call's error.
type stopData struct {
	Reason    task.Reason `json:"reason"`
	ElapsedMS int64       `json:"elapsed_ms"`
	TimeoutMS int64       `json:"timeout_ms,omitempty"`
	op.Effects
	*task.SessionState
}

func stopDataOf(record task.Record) stopData {
	return stopData{
		record.End.Reason, record.Elapsed().Milliseconds(), record.Timeout.Milliseconds(),
		record.End.Effects, record.Session,
	}
}

func stopError(record task.Record) *jsonrpc2.Error {
	return withData(jsonrpc2.CodeInternalError, record.Explain(), stopDataOf(record))
}

// Stopped returns the error of a request that was stopped just now.
func Stopped(reason task.Reason, arrived time.Time, timeout time.Duration, effects op.Effects) *jsonrpc2.Error {
	end := task.End{Reason: reason, Effects: effects}
	return stopError(task.Record{Created: arrived, Updated: time.Now(), Timeout: timeout, End: &end})
}

// stoppedAboutTask returns the error of a stopped request that asked about a task. Its outcome is
// unknown and not rolled_back: the task may still commit, and clients treat an error from tasks/result
// as the task's own.
func stoppedAboutTask(reason task.Reason, arrived time.Time, timeout time.Duration) *jsonrpc2.Error {
	err := Stopped(reason, arrived, timeout, op.Effects{Outcome: op.Unknown})
	err.Message = fmt.Sprintf("%s: this request was stopped. That says nothing of the task itself: ask for it again.",
		reason)
	return err
}

// stopped returns the error of a request that ran no SQL, once its context has ended.
func (r *request) stopped() error {
	var timeout time.Duration
	if r.deadline != nil {
		timeout = r.timeout()
	}
	if r.params.TaskID != "" {
		return stoppedAboutTask(task.ReasonOf(r.ctx), r.arrived, timeout)
	}
	return Stopped(task.ReasonOf(r.ctx), r.arrived, timeout, op.NothingWritten)
}
