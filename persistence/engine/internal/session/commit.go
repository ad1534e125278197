package session

import (
	"errors"
	"fmt"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/link"
)

var errInCommit = errors.New("the commit failed")

// commit asks the task actor for the commit, and makes it if it is granted.
// The script's last commit also sends the result.
func (s *script) commit(last bool) error {
	if err := s.settleResult(); err != nil {
		return err
	}
	if err := s.warnOfOldFormat(); err != nil {
		return err
	}
	s.send(link.Frame{Kind: link.AskCommit})
	select {
	case <-s.stopped:
		return errInterrupted
	case <-s.granted:
	}
	s.expose(nil)
	defer s.expose(&s.conn.Conn)
	s.engine.commits.RLock()
	defer s.engine.commits.RUnlock()

	s.tx.open = false
	if err := s.conn.Exec("COMMIT"); duck.AsError(err).Cause == duck.DurableCommit {
		s.fatal = err
	} else if err != nil {
		return fmt.Errorf("%w: %w", errInCommit, err)
	}
	for _, statement := range s.tx.Statements {
		s.db.NoteDefinitions(statement)
	}
	s.db.Remember(s.tx.instanceChanges...)
	s.detached = nil
	if last { // while no exit can come between the commit and the news of it
		s.finish(s.answer(), nil)
		s.tx.answered = true
	} else {
		s.send(link.Frame{Kind: link.CommitDone, Statements: s.tx.Through})
	}
	return nil
}

// settleResult ends a result that was cut short, in a transaction that is to go on or to commit.
func (s *script) settleResult() error {
	if s.abandoned {
		// The rest of that result may have failed unseen, and DuckDB would
		// then call a COMMIT that writes nothing a success.
		if err := s.conn.Exec("SELECT 1"); err != nil {
			return fmt.Errorf("%w\n\nThe last statement writes or fails beyond the cap on its result. Put COMMIT; before it, or add a LIMIT", err)
		}
		s.abandoned = false
	}
	return nil
}
