// Package merge works out how to bring a branch's net effect into the main database.
//
// It compares three states: the base that the branch started from, the branch, and the main database as it is.
// Whatever only one side has changed is taken from that side. It writes nothing itself. Its result is an imagined
// change that would have turned the merged state into the present one, so that undoing that change makes the merge,
// with all that an undo knows about dependencies, constraints and concurrent writers.
//
//	plan.go        the objects, and whole.go a table that some state lacks
//	definition.go  the columns and constraints of a table that both sides have
//	table.go       that table's rows, with keyed.go and keyless.go
//	conflicts.go   what cannot be merged
//	apply.go       the undo that makes the merge
package merge

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"maps"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/activity"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/compare"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// Plan is a merge that is ready to be made. The caller closes it.
type Plan struct {
	op.Merged
	// Change is the one to undo.
	Change *stored.Change
	// Sequences have, as the Before of each Position, how far the branch has taken them.
	Sequences []op.Change
	// MustWork has the views and macros that either side has made, and that the merge must not break.
	MustWork []*stored.Object
	// Taken has the keys of the objects that the branch has changed and that are merged, even if main has the same.
	Taken []string

	files recordFiles
}

// Close frees the plan's records.
func (p *Plan) Close() { p.files.close() }

type planner struct {
	*compare.Conn
	*Plan
	conflicts
	states             *compare.States
	base, branch, main map[string]*compare.Object
	// steps are those of the imagined change, the last first.
	steps []stored.Step
	// decided has the keys of the objects that need no more thought, and leftOut the paths of the tables
	// that a conflict has left as the main database has them.
	decided, leftOut map[string]bool
	digest           hash.Hash
}

// New plans a merge. Its error is a [op.MergeConflict] if both sides have changed the same thing.
func New(c *compare.Conn, asked op.Merge) (_ *Plan, err error) {
	states, err := c.Open(asked.Of)
	if err != nil {
		return nil, err
	}
	p := &planner{
		Conn: c, Plan: &Plan{Merged: op.Merged{Branch: asked.Branch}}, conflicts: conflicts{prefer: asked.Prefer},
		states: states, base: states.Before.ByKey(), branch: states.After.ByKey(), main: states.Now.ByKey(),
		decided: map[string]bool{}, leftOut: map[string]bool{}, digest: sha256.New(),
	}
	if err = p.files.open(c.Dir); err == nil {
		err = p.plan(asked)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p.Plan, nil
}

func (p *planner) plan(asked op.Merge) error {
	pairs, err := p.Select(p.states, asked.Tables)
	if err != nil {
		return err
	}
	if len(asked.Tables) > 0 {
		pairs = p.withWhatTheyNeed(pairs)
	}
	for _, pair := range pairs { // first, as what becomes of a table decides about its indexes
		if pair.Either().Kind == stored.TableKind {
			if err := p.mergeTable(pair); err != nil {
				return err
			}
		}
	}
	for _, pair := range pairs {
		if pair.Either().Kind != stored.TableKind {
			p.mergeObject(pair)
		}
	}
	p.findSequences(pairs, len(asked.Tables) == 0)
	if p.isRefused() {
		return p.refusal(asked)
	}
	slices.Sort(p.Taken)
	p.Taken, p.Settled = slices.Compact(p.Taken), p.count
	if err := errors.Join(p.findViews(), p.findChangedReads(), p.files.flush()); err != nil {
		return err
	}
	slices.Reverse(p.steps)
	p.Change, p.Digest = stored.Imagine(p.steps), fmt.Sprintf("%.8x", p.digest.Sum(nil))
	return nil
}

func (p *planner) take(pair compare.Pair) {
	for _, o := range pair.Sides() {
		p.Taken = append(p.Taken, o.Key())
	}
}

// withWhatTheyNeed adds the schemas, types, sequences and macros that some objects need. It adds no table or view.
func (p *planner) withWhatTheyNeed(pairs []compare.Pair) []compare.Pair {
	others := slices.DeleteFunc(p.states.Pairs(), func(other compare.Pair) bool {
		o := other.After
		return o == nil || o.Kind == stored.TableKind || o.Kind == stored.ViewKind || o.Owner() != nil ||
			slices.Contains(pairs, other)
	})
	for i := 0; i < len(pairs); i++ { // it grows
		if o := pairs[i].After; o != nil {
			names := o.Names()
			others = slices.DeleteFunc(others, func(other compare.Pair) bool {
				path := other.After.Path
				isNeeded := o.MayMean(names, path) || strings.HasPrefix(o.Path.Key(), path.Key()+"\x00")
				if isNeeded {
					pairs = append(pairs, other)
				}
				return isNeeded
			})
		}
	}
	return pairs
}

// mergeObject merges an object that is no table, which is taken whole from one side.
func (p *planner) mergeObject(pair compare.Pair) {
	o := pair.Either()
	main := p.main[o.Key()]
	p.take(pair)
	if p.decided[o.Key()] || p.leftOut[o.Owner().Key()] || compare.Same(pair.After, main) {
		return
	}
	if compare.Same(pair.Before, main) || p.settleObject(pair, main, "") == op.BranchSide {
		p.addEdits(p.edit(main, pair.After))
	}
}

// edit returns the imagined edit whose undo turns an object from what is present into what is wanted.
func (p *planner) edit(present, wanted *compare.Object) stored.Edit {
	e := stored.Edit{Change: &op.Change{Action: op.Replace}}
	if wanted != nil {
		e.Before = wanted.Bare()
	}
	if present != nil {
		e.After = present.Bare()
	}
	for _, o := range e.Sides() {
		p.decided[o.Key()] = true
		fmt.Fprintf(p.digest, "%t %q %q", o == e.Before, o.Path, o.Definition())
	}
	if e.Object().Kind != stored.TableKind && len(e.Sides()) == 2 && e.Before.SQL == e.After.SQL {
		e.InPlace, e.Change.Action = true, op.Alter // only its comments differ
	}
	return e
}

func (p *planner) addEdits(edits ...stored.Edit) {
	p.steps = append(p.steps, stored.Step{Database: stored.Database{Name: p.Database}, Objects: edits})
}

// findSequences notes how far the branch has taken the sequences that the merged objects may use.
func (p *planner) findSequences(merged []compare.Pair, isWhole bool) {
	for _, o := range p.states.After {
		base := p.base[o.Key()]
		if o.Kind != stored.SequenceKind || p.decided[o.Key()] || (base != nil && base.Next() == o.Next()) {
			continue
		}
		uses := func(pair compare.Pair) bool {
			return pair.After != nil && pair.After.MayMean(pair.After.Names(), o.Path)
		}
		if !isWhole && !slices.ContainsFunc(merged, uses) {
			continue
		}
		if main := p.main[o.Key()]; base != nil && main != nil && main.Next() != base.Next() {
			p.SharedSequences = append(p.SharedSequences, p.Name(o.Path))
		}
		if compare.Same(base, o) { // so that the next merge starts from this position
			p.take(compare.Pair{After: o})
		}
		name := sqltext.Identifier(strings.ToLower(p.Database), o.Path.Parent().Last(), strings.ToLower(o.Path.Last()))
		p.Sequences = append(p.Sequences, op.Change{
			Table: p.Name(o.Path), Object: string(o.Kind), Action: op.Alter, Immediate: true,
			Position: &op.Position{Sequence: name, Before: o.Next(), Guessed: true},
		})
	}
}

// findViews finds the views and macros that one side has made, and that work there.
func (p *planner) findViews() error {
	if p.prefer != "" || len(p.decided) == 0 { // a person who settles conflicts is told what breaks
		return nil
	}
	for _, o := range slices.Concat(p.states.Now, p.states.After) {
		isMains := o == p.main[o.Key()]
		if !o.Kind.CanBreak() || compare.Same(o, p.base[o.Key()]) || isMains == p.decided[o.Key()] {
			continue
		}
		there := o.Bare()
		there.Path = o.At
		if works, err := p.Works(there); err != nil {
			return err
		} else if works {
			p.MustWork = append(p.MustWork, o.Object)
		}
	}
	return nil
}

// findChangedReads finds the tables that the branch has read, and that the main database has changed.
func (p *planner) findChangedReads() error {
	read := p.namesRead()
	p.ChangedSince = []string{}
	for _, o := range p.states.Before {
		renamed, _ := p.states.Activity.Follow(o.Since, o.Path, "")
		if o.Kind != stored.TableKind ||
			(!p.states.Activity.ReadAny && !read[sqltext.Fold(o.Path.Last())] && !read[sqltext.Fold(renamed.Last())]) {
			continue
		}
		if same, err := p.sameTable(o, p.main[o.Key()]); err != nil {
			return err
		} else if !same {
			p.ChangedSince = append(p.ChangedSince, p.Name(o.Path))
		}
	}
	return nil
}

// namesRead returns the names that the branch's SQL has read from, also through views and macros.
func (p *planner) namesRead() map[string]bool {
	read, waiting := maps.Clone(p.states.Activity.Read), slices.Concat(p.states.Before, p.states.After)
	for before := -1; before != len(waiting); {
		before = len(waiting)
		waiting = slices.DeleteFunc(waiting, func(o *compare.Object) bool {
			isRead := o.Kind.CanBreak() && read[sqltext.Fold(o.Path.Last())]
			if isRead {
				for _, name := range activity.NamesRead(o.Statement()) {
					read[name] = true
				}
			}
			return isRead
		})
	}
	return read
}

// sameTable reports whether two tables have one definition and the same rows. The second may be nil.
func (p *planner) sameTable(a, b *compare.Object) (bool, error) {
	if !compare.Same(a, b) {
		return false, nil
	}
	one, errOne := p.Describe(a.At.SQL())
	other, errOther := p.Describe(b.At.SQL())
	if err := cmp.Or(errOne, errOther); err != nil {
		return false, err
	}
	return p.SameRows(one, other)
}
