// Package checks finds SQL that runs but is wrong, where the data can prove it.
//
// A statement's bound plan shows what could be wrong. Each suspicion becomes a task, which asks the data with
// probes: small queries in the statement's own transaction. A probe is made only of those parts of the plan that
// give the same rows when they run again, so it has no effects, and reads nothing that the statement did not.
// Probes are interrupted when the call's budget is spent, and their errors reach nobody.
package checks

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/plan"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// Checker checks the statements of one call.
type Checker struct {
	budget   budget
	findings op.Findings
}

// NewChecker returns the checker of a call that is stopped when ctx ends, or at due unless that is zero.
func NewChecker(ctx context.Context, due time.Time) *Checker {
	return &Checker{budget: budget{ctx: ctx, due: due}}
}

// Findings returns what has been found so far. The checker may be nil.
func (c *Checker) Findings() op.Findings {
	if c == nil {
		return op.Findings{}
	}
	return c.findings
}

// Subject is a statement that may run, in an open transaction.
type Subject struct {
	sqltext.Statement
	// Written is the statement before its files were rewritten.
	Written sqltext.Statement
	Conn    duck.Conn
	Binder  plan.Binder
	// IsPlain says that it is known to use no view and no macro.
	IsPlain bool
	// Facts, if set, are those that are known of the data as the statement finds it.
	Facts *Facts
	// Earlier, if set, lends a connection that does not see what the statement has written. It comes with Facts.
	Earlier func(use func(duck.Conn) error) error
}

// Outcome is what came of running a statement.
type Outcome struct {
	// Rows counts those that were read of its result, and Written those that it says it wrote.
	Rows, Written int64
	// Binding is the part of its time that could not have been interrupted, as [StartTiming] gives it.
	Binding time.Duration
	// IsSpoilt says that its transaction can run nothing more.
	IsSpoilt bool
}

// Check calls run, which runs the statement, and returns its error.
func (c *Checker) Check(s Subject, run func() (Outcome, error)) error {
	running.Add(1)
	defer running.Add(-1)
	e := &exam{Subject: s, budget: &c.budget, answers: map[string][][]string{}}
	var err error
	if s.Targets() == nil {
		err = e.ofRead(run)
	} else {
		err = e.ofWrite(run)
	}
	if err == nil {
		c.findings = c.findings.With(e.findings)
	}
	return err
}

// ofRead examines a read after it has run, since its rows rule out much and its time sets the budget.
func (e *exam) ofRead(run func() (Outcome, error)) error {
	outcome, err := e.timed(run)
	if err != nil {
		return err
	}
	if e.Is(0, "copy", "pivot", "summarize") { // whose result is not the rows of their query
		outcome.Rows = outcome.Written
	}
	if outcome.IsSpoilt { // the call is about to fail
		return nil
	}
	kinds := e.screen().possibleKinds(outcome.Rows > 0)
	if kinds == nil {
		return nil
	}
	key := findingsKey{sql: e.SQL(), params: e.paramsText(), rows: outcome.Rows}
	if known, ok := e.Facts.findingsOf(key, e.cost); ok {
		e.findings = known
		return nil
	}
	e.rows, e.isCounted = outcome.Rows, !e.Is(0, "pivot", "summarize") && e.CopyTargets() == nil
	if e.bind(kinds) {
		mayKeep := e.Facts != nil && !e.plan.Changeable && e.isTimeless()
		e.examine()
		if mayKeep && !e.budget.isCutShort() {
			e.Facts.keepFindings(key, e.findings, e.cost)
		}
	}
	return nil
}

// isTimeless reports whether a read is sure not to ask for the time, which its plan need not show.
func (e *exam) isTimeless() bool {
	return e.IsPlain || (e.IsPlainRead(&sqltext.Vocabulary{Pure: plan.PureNames()}) && !e.mayNameView())
}

// ofWrite examines a write on the data as the write finds it.
func (e *exam) ofWrite(run func() (Outcome, error)) error {
	screen := e.screen()
	kinds := screen.possibleKinds(false)
	if screen.isCountedWrite() && screen.possibleKinds(true) == nil {
		// Such a write is only wrong if it finds no row, and then it leaves the data as it was.
		outcome, err := e.timed(run)
		if err == nil && kinds != nil && outcome.Written == 0 && e.bind(kinds) {
			e.examine()
		}
		return err
	}
	isPlanned := kinds != nil && e.bind(kinds)
	comesFirst := isPlanned && e.readsWhatItWrites()
	if comesFirst {
		e.examine()
	}
	outcome, err := e.timed(run)
	switch {
	case err != nil || !isPlanned || outcome.IsSpoilt:
	case !comesFirst:
		e.rows = outcome.Written
		e.examine()
	case e.findings.Skipped != nil:
		e.examineEarlierData()
	}
	return err
}

// examineEarlierData goes on with a write's checks, now that its own time has added to the budget.
func (e *exam) examineEarlierData() {
	if e.Earlier == nil || e.plan.Changeable || !e.Facts.areCurrent() {
		return
	}
	first := e.findings
	err := e.Earlier(func(c duck.Conn) error {
		e.Conn = c
		e.examine()
		return nil
	})
	if err != nil || !e.Facts.areCurrent() { // another call has committed, which that connection may have seen
		e.findings = first
	}
}

func (e *exam) timed(run func() (Outcome, error)) (Outcome, error) {
	watch := startStopwatch()
	outcome, err := run()
	e.cost, e.binding = watch.elapsed(), outcome.Binding
	e.budget.earned += e.cost / ownShare
	return outcome, err
}

// bind reports whether the statement has a plan. If there was no time for one, kinds have been skipped.
func (e *exam) bind(kinds []op.CheckKind) bool {
	defer e.budget.begin()()
	statement := e.Statement
	if change, ok := typeChangeOf(statement); ok {
		statement = change.query
	}
	e.Binder.Query = e.probe
	var err error
	if e.plan, err = e.Binder.Bind(statement); errors.Is(err, plan.ErrTooLarge) || errors.Is(err, errNoTime) {
		e.findings.Skipped = kinds
	}
	return err == nil
}

func (e *exam) readsWhatItWrites() bool {
	for _, scan := range e.plan.Scans() {
		isScanned := func(target []string) bool { return strings.EqualFold(target[len(target)-1], scan.Name) }
		if slices.ContainsFunc(e.Targets(), isScanned) {
			return true
		}
	}
	return e.plan.ReadsWhatItWrites()
}

func (e *exam) paramsText() string {
	var text strings.Builder
	for _, param := range e.Binder.Params {
		text.WriteString(param.Name + "\x00" + string(param.Type) + "\x00" + string(param.Value) + "\x00")
	}
	return text.String()
}
