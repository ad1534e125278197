package checks

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/plan"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// sampleRows is how many rows of a table are tried before all of it.
const sampleRows = 2048

// parsingPerByte is about what DuckDB takes to parse and bind SQL.
const parsingPerByte = time.Microsecond

// exam is the checking of one statement.
type exam struct {
	Subject
	budget *budget
	plan   *plan.Plan
	// cost is how long the statement took, and rows how many it is known to have given. Both are zero until it has run.
	cost time.Duration
	rows int64
	// isCounted says that the rows are all those of the plan, unless there are too many to show.
	isCounted bool
	// binding is how long the statement took to bind. A probe that binds the same again takes as long.
	binding time.Duration
	// yielding has the nodes that must have had rows, for the statement to give any.
	yielding map[*plan.Node]bool
	// answers are those of the probes so far.
	answers  map[string][][]string
	tasks    [priorities][]task
	findings op.Findings
}

// task settles one suspicion. It fails if it could not.
type task struct {
	kind op.CheckKind
	run  func() error
}

// priority orders the tasks, so that a slow one does not keep quick ones from running.
type priority int

const (
	// quick tasks look at columns, and slow ones run much of the statement again.
	quick priority = iota
	slow
	// optional tasks only improve a check that has been found.
	optional
	priorities
)

func (e *exam) schedule(when priority, kind op.CheckKind, run func() error) {
	e.tasks[when] = append(e.tasks[when], task{kind, run})
}

// examine replaces the findings.
func (e *exam) examine() {
	defer e.budget.begin()()
	e.findings, e.tasks, e.yielding = op.Findings{}, [priorities][]task{}, map[*plan.Node]bool{}
	if e.rows > 0 {
		e.markYielding(e.plan.Roots[0])
	}
	_ = attempt(func() error { // what was suspected before a failure is still looked into
		e.suspectAll()
		return nil
	})
	for when := range priorities {
		for len(e.tasks[when]) > 0 && (when == optional || len(e.findings.Checks) < op.MaxChecks) {
			t := e.tasks[when][0]
			e.tasks[when] = e.tasks[when][1:]
			if attempt(t.run) != nil && when != optional {
				e.findings = e.findings.With(op.Findings{Skipped: []op.CheckKind{t.kind}})
			}
		}
	}
}

// attempt turns a panic into an error, since a plan of an unforeseen shape must not cost a call its answer.
func attempt(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a check failed: %v", cause)
		}
	}()
	return work()
}

func (e *exam) suspectAll() {
	sites := sitesOf(e.plan)
	e.suspectTexts(sites)
	e.suspectDays(sites)
	e.suspectNullsInLists(sites)
	e.suspectTypeChange()
	e.suspectEmptyJoins()
	for n := range e.plan.Nodes() {
		switch n.Kind {
		case plan.Aggregate:
			e.suspectRepeats(n)
		case plan.Limit:
			e.suspectTies(n)
		case plan.Write:
			e.suspectManyMatches(n)
			e.suspectLossyInserts(n)
		}
	}
}

func (e *exam) markYielding(n *plan.Node) {
	e.yielding[n] = true
	var needed []*plan.Node
	switch n.Kind {
	case plan.Project, plan.Window, plan.Filter, plan.Distinct, plan.Order, plan.Limit, plan.Write:
		needed = n.Inputs
	case plan.Aggregate:
		if len(n.Keys) > 0 && !n.HasSubtotals() {
			needed = n.Inputs
		}
	case plan.Join:
		switch n.Join {
		case plan.Cross, plan.Semi:
			needed = n.Inputs
		case plan.Left, plan.Anti, plan.Mark:
			needed = n.Inputs[:1]
		case plan.Right:
			needed = n.Inputs[1:]
		}
	}
	for _, input := range needed {
		e.markYielding(input)
	}
}

// emptyFilter returns the filter, if there is one, that the statement's lack of rows shows to pass no row of a table.
func (e *exam) emptyFilter() *plan.Node {
	if !e.isCounted || e.rows > 0 {
		return nil
	}
	n := e.plan.Roots[0]
	for n.Kind == plan.Project || n.Kind == plan.Order || n.Kind == plan.Distinct ||
		(n.Kind == plan.Limit && n.Limit > 0 && n.Offset == 0) || (n.Kind == plan.Aggregate && len(n.Keys) > 0) {
		n = n.Inputs[0]
	}
	if n.Kind != plan.Filter || len(n.Conditions) > 1 {
		return nil
	}
	table := n.Inputs[0]
	for table.Kind == plan.Project {
		table = table.Inputs[0]
	}
	if table.Kind != plan.Scan {
		return nil
	}
	return n
}

// report adds a check unless it has been found before, and returns a function that puts a better one in its place.
func (e *exam) report(check op.Check) (improve func(op.Check)) {
	at := slices.IndexFunc(e.findings.Checks, func(other op.Check) bool { return other.Message == check.Message })
	if at < 0 {
		at, e.findings.Checks = len(e.findings.Checks), append(e.findings.Checks, check)
	}
	return func(better op.Check) { e.findings.Checks[at] = better }
}

// probe runs a query within the budget.
func (e *exam) probe(sql string) (rows [][]string, err error) {
	// Neither parsing nor binding can be interrupted.
	least := time.Duration(len(sql)) * parsingPerByte
	if e.plan == nil || e.plan.Changeable {
		least = max(least, e.binding)
	}
	if least > e.budget.left() {
		return nil, errNoTime
	}
	err = e.budget.run(func() (err error) {
		rows, err = e.Conn.Probe(sql)
		return err
	}, e.Conn.Interrupt)
	return rows, err
}

// ask returns the rows of a query as text, from memory if it has been asked before.
func (e *exam) ask(query string) ([][]string, error) { return e.askIf(true, asText(query)) }

// rerun is ask for a query that does most of the statement's work again. It is not begun if there is no time for it.
func (e *exam) rerun(query string) ([][]string, error) {
	const slowdown = 2 // a plan that is spelled out again is optimised less well
	return e.askIf(slowdown*e.cost <= e.budget.left(), asText(query))
}

func asText(query string) string { return "SELECT COLUMNS(*)::VARCHAR FROM (" + query + ")" }

func (e *exam) askIf(hasTime bool, query string) ([][]string, error) {
	facts := e.Facts
	if e.plan != nil && e.plan.Changeable {
		facts = nil
	}
	rows, isKnown := e.answers[query]
	if !isKnown {
		rows, isKnown = facts.answerTo(query)
	}
	switch {
	case isKnown:
		return rows, nil
	case !hasTime:
		return nil, errNoTime
	}
	rows, err := e.probe(query)
	if err == nil {
		e.answers[query] = rows
		facts.keepAnswer(query, rows)
	}
	return rows, err
}

// exists reports whether what follows a FROM has any row.
func (e *exam) exists(from string) (bool, error) {
	rows, err := e.askIf(true, "SELECT '' FROM "+from+" LIMIT 1")
	return len(rows) > 0, err
}

// sampleOf returns the first rows of what can stand after FROM.
func sampleOf(from string) string {
	return "(FROM " + from + " LIMIT " + strconv.Itoa(sampleRows) + ")"
}

// number reads a count. NULL is zero.
func number(cell string) int64 {
	n, _ := strconv.ParseInt(cell, 10, 64)
	return n
}

func count(n int64) string { return humanize.Comma(n) }

// counted returns a number with its noun, such as "1 row" or "2,048 rows".
func counted(n int64, noun string) string { return english.Plural(int(n), noun, "") }

func literals(values []string) string { return sqltext.List(values, sqltext.Literal) }
