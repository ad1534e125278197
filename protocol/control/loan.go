package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/duckherd/duckherd/actors/task"
)

// Lent is a loan that has been granted.
type Lent struct {
	// Kept, if set, is the folder that has the state from before the loan. The borrower adds the state after it.
	Kept string `json:"kept,omitempty"`
}

type lendParams struct {
	// Program is what will use the file, if that is known.
	Program string `json:"program"`
}

// Lend returns once the database is unlocked, and keeps it so until ctx ends.
func (s Service) Lend(ctx context.Context, asked lendParams) (Lent, error) {
	if !s.Caller.IsLocal() {
		return Lent{}, errors.New("the database is lent only to programs on its own machine")
	}
	program := cmp.Or(asked.Program, "another program")
	kept, err := s.Daemon.Lend(ctx, task.Loan{
		Database: s.status().Database, Borrower: fmt.Sprintf("%.100s (pid %d)", program, s.Caller.PID),
		By: s.callerAs("lend"),
	})
	return Lent{kept}, err
}

// Lend returns once the daemon has unlocked its database. It stays so until the
// connection ends.
func (c Client) Lend(ctx context.Context, program string) (Lent, error) {
	return call[Lent](ctx, c, "lend", lendParams{program})
}
