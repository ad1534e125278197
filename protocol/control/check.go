package control

import (
	"context"
	"errors"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
)

// PolicyRequest asks what some rules would show.
type PolicyRequest struct {
	op.ReviewPolicy
	Policy identity.Policy `json:"policy"`
}

// ReviewPolicy is for one who oversees, since its answer names all that is hidden.
func (s Service) ReviewPolicy(ctx context.Context, asked PolicyRequest) (op.PolicyReview, error) {
	if !s.Caller.Oversees() {
		return op.PolicyReview{}, errors.New("only a local client or an admin may review a policy")
	}
	request := op.Request{Op: asked.ReviewPolicy, Rights: identity.Rights{Policy: &asked.Policy}}
	return resultOf[op.PolicyReview](s.run(ctx, "policy", personsTimeout, request))
}

// ReviewPolicy returns the database as some rules leave it.
func (c Client) ReviewPolicy(ctx context.Context, asked PolicyRequest) (op.PolicyReview, error) {
	return call[op.PolicyReview](ctx, c, "policy", asked)
}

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
