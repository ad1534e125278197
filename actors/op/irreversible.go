package op

import (
	"cmp"
	"slices"

	"github.com/duckherd/duckherd/actors/redact"
)

// WriteIrreversible is the type of the mistake of a write that would lose something beyond undo.
const WriteIrreversible = "Irreversible"

// Loses reports whether the write removes or overwrites rows, objects or files
// that were there before it, outside herd_scratch.
func (w *Write) Loses() bool {
	if !w.Destructive || w.Autocommitted {
		return w.Destructive
	}
	created := map[string]bool{}
	for _, c := range w.Changes {
		name := c.Object + " " + c.Table
		if c.loses() && !created[name] {
			return true
		}
		switch c.Action {
		case Create:
			created[name] = true
		case Drop, Alter: // after a rename, the name may be an older table's
			delete(created, name)
		}
	}
	return false
}

func (c Change) loses() bool {
	switch {
	case c.Scratch || c.Action == Insert || c.Action == Create:
		return false
	case c.Action == WriteFile:
		return c.Overwrites || c.Removes
	}
	return c.Rows > 0 || c.Uncounted || c.Action == Drop || c.Action == Replace
}

// Refusal returns the error that keeps a write from committing, if it would
// lose something beyond undo and no person has a say in that. w may be nil.
//
// An undo is never refused: it removes only what its change wrote, and was promised.
func (w *Write) Refusal(gate Gate) *QueryError {
	if w == nil || w.Undoable || gate.AllowIrreversible || w.Undoes != "" || !w.Loses() {
		return nil
	}
	return Errorf(WriteIrreversible, "The write was refused, because it would %s, and could not be undone. %s\n\n"+
		"Only a person can allow that, by starting this client with --approve destructive, which asks each time, "+
		"or with --allow-irreversible, on duckherd serve too if that runs the daemon.",
		Summary(w.Changes), redact.Text(w.WhyNot))
}

// With returns the account of w and of an immediate write of the same call. Either may be nil.
// An undo leaves the immediate one as it is, which matters if that lost something.
func (w *Write) With(immediate *Write) *Write {
	if w == nil || immediate == nil {
		return cmp.Or(w, immediate)
	}
	both := *w
	both.Changes, both.Destructive = slices.Concat(w.Changes, immediate.Changes), w.Destructive || immediate.Destructive
	if immediate.Destructive || len(w.Changes) == 0 {
		both.Undoable, both.WhyNot = false, immediate.WhyNot
	}
	return &both
}

// WithoutSamples returns the write with none of the user's rows in it. w may be nil.
func (w *Write) WithoutSamples() *Write {
	if w == nil {
		return nil
	}
	bare := *w
	bare.Changes = slices.Clone(w.Changes)
	for i := range bare.Changes {
		bare.Changes[i].Sample = nil
	}
	return &bare
}

// Caveat says why a write that waits for approval cannot be undone, and what cannot be shown of it.
func (w *Write) Caveat() string {
	if w.Autocommitted {
		return w.WhyNot + " It is asked about before it starts, so no counts and no rows can be shown."
	}
	return w.WhyNot
}
