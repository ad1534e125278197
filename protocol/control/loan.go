package control

import (
	"context"
	"errors"
	"fmt"

	"github.com/duckherd/duckherd/protocol/wire"
)

const lendMethod = Prefix + "lend"

// Lender is a [Backend] that can close its database for another program.
type Lender interface {
	// Lend returns once the file is free, and leaves it so until ctx ends.
	Lend(ctx context.Context, borrower string) error
}

type lendParams struct {
	// Program is what will use the file, if that is known.
	Program string `json:"program"`
}

// Lend returns once the database is unlocked, and keeps it so until ctx ends.
func (s Service) Lend(ctx context.Context, program string) error {
	lender, ok := s.Backend.(Lender)
	if !ok || !s.Caller.IsLocal() {
		return errors.New("this daemon does not lend its database")
	}
	if program == "" {
		program = "another program"
	}
	return lender.Lend(ctx, fmt.Sprintf("%.100s (pid %d)", program, s.Caller.PID))
}

// Lend returns once the daemon has unlocked its database. It stays so until the
// connection ends.
func (c Client) Lend(ctx context.Context, program string) error {
	_, err := Call[struct{}](ctx, c, lendMethod, lendParams{program})
	return err
}

// whileConnected returns a context that ends with a connection, however its peer goes.
func whileConnected(conn *wire.Conn) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		select {
		case <-conn.InputEnded():
		case <-conn.Broken():
		}
	}()
	return ctx
}
