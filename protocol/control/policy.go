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
