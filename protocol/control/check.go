package control

import (
	"context"
	"errors"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
)

// Check is a declared tool's SQL, with the rights that it would run with.
type Check struct {
	SQL    string         `json:"sql"`
	Dir    string         `json:"dir"`
	Reach  identity.Reach `json:"reach"`
	Writes bool           `json:"writes"`
}

// Check returns the error that DuckDB finds in SQL without running it, or nil.
func (s Service) Check(ctx context.Context, check Check) (*op.QueryError, error) {
	request := op.Request{Op: op.Validate{Text: check.SQL}, Rights: identity.Rights{Dir: check.Dir, Reach: check.Reach}}
	if check.Writes {
		request.Rights.Access = identity.ReadWrite
	}
	record := s.run(ctx, "check", patience, request)
	if record.End.Reason != "" {
		return nil, errors.New(record.Explain())
	}
	return record.End.QueryError, nil
}

// Check has DuckDB prepare SQL without running it, and returns DuckDB's error or nil.
func (c Client) Check(ctx context.Context, check Check) (*op.QueryError, error) {
	return call[*op.QueryError](ctx, c, "check", check)
}
