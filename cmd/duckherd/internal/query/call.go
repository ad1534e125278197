// Package query makes one call for a person at a terminal, and prints its result.
package query

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/protocol/forward"
	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/wire"
)

// ErrTooLong refuses SQL that does not fit in a request.
var ErrTooLong = errors.New("the SQL is over the limit of 16 MiB: put large data in a file, and read that with SQL")

// Interrupted is the error of work that a signal has stopped.
type Interrupted struct{ Err error }

func (e Interrupted) Error() string { return e.Err.Error() }

// Arguments are those of the tool execute_query.
type Arguments struct {
	SQL        string         `json:"sql"`
	Params     map[string]any `json:"params,omitempty"`
	Session    op.ID          `json:"session,omitempty"`
	Background bool           `json:"background"`
	DryRun     bool           `json:"dry_run,omitempty"`
	Key        string         `json:"idempotency_key,omitempty"`
}

// CheckSQL refuses SQL that no request could carry.
func CheckSQL(sql string) error {
	const envelope = 1 << 10
	switch {
	case len(wire.Marshal(sql))+envelope > wire.MaxRequest:
		return ErrTooLong
	case !utf8.ValidString(sql):
		return errors.New("the SQL is not UTF-8: convert it first, with iconv for one")
	}
	return nil
}

// Execute calls a tool, and returns its result object.
func Execute(ctx context.Context, client *forward.Client, tool string, arguments any) (json.RawMessage, error) {
	result, err := Call(ctx, client, tool, arguments)
	return Outcome(ctx, result, err)
}

// Call calls a tool, and shows its progress while it runs.
func Call(ctx context.Context, client *forward.Client, tool string, arguments any) (forward.ToolResult, error) {
	line := progressLine{screen: render.ScreenOf(os.Stderr), started: time.Now()}
	defer line.erase()
	return client.Call(ctx, tool, arguments, line.draw)
}

// Outcome returns the result object of a [Call], or an error that is worded for a person.
func Outcome(ctx context.Context, result forward.ToolResult, err error) (json.RawMessage, error) {
	switch {
	case err == nil:
		return resultObject(result)
	case ctx.Err() != nil:
		return nil, Interrupted{err}
	}
	return nil, errors.New(shellWords.Replace(err.Error()))
}

// resultObject returns the result object, or the query's error if it failed.
func resultObject(result forward.ToolResult) (json.RawMessage, error) {
	if result.StructuredContent != nil {
		return result.StructuredContent, nil
	}
	var queryErr struct {
		Error string
		op.Effects
	}
	if err := json.Unmarshal([]byte(result.Content[0].Text), &queryErr); err != nil {
		return nil, err
	}
	if queryErr.Outcome != op.RolledBack {
		queryErr.Error += "\n" + queryErr.String()
	}
	return nil, errors.New(queryErr.Error)
}

// shellWords turns advice for a model into advice for a person at a shell.
var shellWords = strings.NewReplacer(
	"raise timeout_ms", "raise --query-timeout",
	tools.KeepTheRest, "Aggregate, filter or LIMIT, or raise --max-rows and --max-chars.",
	"background: true", "--background",
	`Unknown tool "execute_query".`, "The daemon runs no SQL but its declared tools (--no-sql).",
)
