package merge

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/undo"
)

// Apply makes a planned merge within the recorder's open transaction.
func (p *Plan) Apply(r *changes.Recorder, asked op.Merge) error {
	u, err := undo.Imagined(r, p.Change)
	if err != nil {
		return err
	}
	defer u.Close()
	err = u.Apply()
	switch obstacle, isBlocked := errors.AsType[*undo.Obstacle](err); {
	case isBlocked && obstacle.IsRefusal:
		return unfit(asked, obstacle.Name, "DuckDB refuses the merged state. "+obstacle.What)
	case isBlocked:
		return op.Errorf("TransactionException",
			"Transaction conflict: another call wrote to %s while the merge ran. Nothing was changed. Send it again.",
			obstacle.Name)
	case err != nil:
		return err
	}
	for _, o := range p.MustWork {
		if works, err := r.Conn.Works(o); err != nil {
			return err
		} else if !works {
			return unfit(asked, r.Conn.Name(o.Path), fmt.Sprintf("one side has made this %s, and it needs something "+
				"that the other has changed, or that is not merged", o.Kind))
		}
	}
	return nil
}

func unfit(asked op.Merge, name, why string) error {
	advice := "Change one side so that they fit, and merge again."
	if len(asked.Tables) > 0 {
		advice = "If it needs another of the branch's tables, name that too. Otherwise change one side so that they " +
			"fit."
	}
	return refuse(asked, 1, []op.Conflict{{Table: name, Main: null, Branch: null, Why: why}}, advice)
}

// Warning returns what whoever merges should know, or "".
func (p *Plan) Warning(prefer op.Side) string {
	var sentences []string
	if p.Settled > 0 {
		sentences = append(sentences, fmt.Sprintf("In %s, %s wins and the other side's work is left out.",
			english.Plural(int(p.Settled), "conflict", ""), spell(prefer)))
	}
	if len(p.ChangedSince) > 0 {
		sentences = append(sentences, "The branch read tables that have changed on the main database since, so what "+
			"it made of them may be out of date: "+strings.Join(p.ChangedSince, ", ")+".")
	}
	if len(p.SharedSequences) > 0 {
		sentences = append(sentences,
			"Both sides have drawn the same numbers from "+strings.Join(p.SharedSequences, ", ")+".")
	}
	return strings.Join(sentences, " ")
}
