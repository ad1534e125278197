// Package lens shows a caller only what a policy leaves of the database.
//
// Three things stand between a statement and what is hidden. Each fails closed.
//
//  1. Names. Each table that a rule restricts, and each stored view, gets a TEMP view in the call's own
//     transaction: its shadow. DuckDB looks in TEMP first, so a bare name finds the shadow wherever it stands, and
//     a qualified name is rewritten to it. A shadow with a mask or a row filter is a SECURE view, past which DuckDB
//     moves no statistics and no filter that can fail. That of a hidden table fails as a missing table does. So the
//     binder never sees what is hidden, and no error or DESCRIBE can tell of it.
//  2. Lists of the kinds of statement and of the functions that are known to be safe. The call reaches no file
//     until its plan has passed, and then only for the views that a rule names.
//  3. The bound plan, in which views and macros are spelled out. Outside our secure views it may read nothing that
//     a rule restricts. It may write only tables that no rule touches, and have only operators that are known.
//
// Without statistics DuckDB orders large joins badly. A query that could not tell whether it has them therefore runs
// with the rules written into it, in place of the secure views. inline.go has the argument.
package lens

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/database"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/plan"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/formats"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// maxShapes is how many statements a transaction remembers as having passed.
const maxShapes = 256

// Lens serves one call.
type Lens struct {
	memory *Memory
	db     *database.Database
	guard  *policy.Guard
	// version is the database's before the call began any transaction. While it stays so, and isCurrent is set,
	// the call sees the catalog that [Memory] has.
	version   int
	isCurrent bool
}

// New returns nil for a call that no policy binds. It must come before the call's first transaction.
func New(memory *Memory, db *database.Database, guard *policy.Guard) *Lens {
	if guard.Policy == nil {
		return nil
	}
	l := &Lens{memory: memory, db: db, guard: guard}
	l.version, l.isCurrent = db.Version()
	return l
}

// Stamp is that of the policy, or "" for a nil lens.
func (l *Lens) Stamp() string {
	if l == nil {
		return ""
	}
	return l.guard.Policy.Stamp
}

// HasPlainRules reports whether the masks and row filters, which run as a part of the caller's SQL, may run in a
// snapshot that is kept. There the clock stands still. It is true of a nil lens.
func (l *Lens) HasPlainRules() bool {
	if l == nil {
		return true
	}
	isNotPlain := func(rule identity.Rule) bool { return !l.db.IsPlainRead(sqltext.One("SELECT " + rule.SQL)) }
	return !slices.ContainsFunc(l.guard.Policy.Masks, isNotPlain) &&
		!slices.ContainsFunc(l.guard.Policy.Rows, isNotPlain)
}

func (l *Lens) seesKnownCatalog() bool {
	version, isSettled := l.db.Version()
	return l.isCurrent && isSettled && version == l.version
}

// Terms say in what transaction a statement runs.
type Terms struct {
	Conn   *database.Conn
	Reader *formats.Reader
	// Resumed says that an earlier call has begun it.
	Resumed bool
	// IsSnapshot says that it is a plain read's, which lasts from call to call with the shadows in it.
	IsSnapshot bool
}

// Run gives run the statement as it is to be executed in the open transaction, or refuses it.
func (l *Lens) Run(s sqltext.Statement, terms Terms, run func(sqltext.Statement) error) error {
	l.isCurrent = l.isCurrent && !terms.Resumed
	if err := vetKind(s); err != nil {
		return err
	}
	v, err := l.viewpointIn(terms)
	if err != nil {
		return err
	}
	narrowed, err := v.narrow(s)
	if v.isRemembered && !l.seesKnownCatalog() { // a commit has come between, and may have changed any name
		if v, err = l.newViewpoint(terms); err != nil {
			return err
		}
		narrowed, err = v.narrow(s)
	}
	v.isRemembered = false
	if terms.IsSnapshot && v.readings == nil {
		terms.Conn.Shadows = v
	} else if terms.IsSnapshot { // the files may have changed by the next call
		terms.Conn.Shadows = nil
	}
	if err == nil {
		l.isCurrent = l.isCurrent && !s.Is(0, "create", "drop")
		err = v.withoutValues(v.run(narrowed, run))
	}
	if duck.AsError(err).Class == duck.Parser { // its excerpt is worth having, but only of the SQL as it was written
		return cmp.Or(l.guard.Conn.Parse(s.SQL()), v.scrub(err))
	} else if err != nil {
		return v.scrub(err)
	}
	created := narrowed.created
	if created == nil || created[0] == temp || v.isUsersScratch(created) {
		return nil
	}
	return l.memory.noteOwn(l.guard, created)
}

// viewpoint is the catalog as one transaction sees it under a policy, and the shadows that have been made there.
type viewpoint struct {
	*world
	guard *policy.Guard
	// terms are empty if no statement is to run.
	terms Terms
	// isDrafting says that a policy is being suggested, which may name any view.
	isDrafting bool
	// readings has one for each view that reads files: see files.go.
	readings []reading
	// isRemembered says that the world was not read in this transaction, and has yet to be confirmed.
	isRemembered bool
	// shadows has each by its name. later has the names whose shadows are due before the statement is bound.
	shadows map[string]*shadow
	later   []string
	// hasTried says that a shadow has a rule that may fail within a TRY, and hasUntried one that may fail without.
	hasTried, hasUntried bool
	// passed has the shapes of the statements whose plans have passed.
	passed map[string]bool
	// inlined has those that may also run without the secure views, by their whole text, on which that depends.
	inlined map[string]sqltext.Statement
}

func (l *Lens) viewpointIn(terms Terms) (*viewpoint, error) {
	if v, ok := terms.Conn.Shadows.(*viewpoint); ok && terms.IsSnapshot {
		v.guard, v.terms = l.guard, terms
		return v, nil
	}
	return l.newViewpoint(terms)
}

func (l *Lens) newViewpoint(terms Terms) (*viewpoint, error) {
	w, isRemembered, err := l.world()
	if err != nil {
		return nil, err
	}
	return &viewpoint{
		world: w, guard: l.guard, terms: terms, isRemembered: isRemembered, shadows: map[string]*shadow{},
		passed: map[string]bool{}, inlined: map[string]sqltext.Statement{},
	}, nil
}

// narrowing is a statement as it may run.
type narrowing struct {
	// secure reads through the shadows. inlined, unless it is empty, gives the same rows sooner.
	secure, inlined sqltext.Statement
	// created is the path of the table that it creates, if any.
	created []string
}

func (v *viewpoint) narrow(s sqltext.Statement) (n narrowing, err error) {
	if err := v.refusal(); err != nil {
		return n, err
	}
	if n.secure, err = v.rewrite(s, nil); err != nil {
		return n, err
	}
	if err := v.castLaterShadows(); err != nil {
		return n, err
	}
	shape := shapeOf(n.secure)
	if n.inlined = v.inlined[n.secure.SQL()]; v.passed[shape] || n.inlined.Len() > 0 {
		n.inlined.Number, n.inlined.Line = s.Number, s.Line
		return n, nil
	}
	guarded, err := v.guard.Vet(n.secure) // which has the last word on its text
	if err != nil {
		return n, err
	}
	sql := plan.WithValues(guarded.Statement, v.guard.Params).SQL()
	found, err := v.vetPlan(sql)
	if n.created = found.created; err != nil || s.Writes() || s.Kind != sqltext.Query {
		return n, err
	}
	if found.serialized != nil {
		n.inlined = v.inline(n.secure, found.serialized, sql)
	}
	switch {
	case len(v.passed)+len(v.inlined) >= maxShapes:
	case n.inlined.Len() == 0:
		v.passed[shape] = true
	case v.guard.Params == nil:
		v.inlined[n.secure.SQL()] = n.inlined
	}
	return n, nil
}

// run lets only the secure views say how a statement fails.
func (v *viewpoint) run(n narrowing, run func(sqltext.Statement) error) error {
	if v.readings != nil {
		return v.runOnFiles(func() error { return run(n.secure) })
	}
	if n.inlined.Len() > 0 {
		err := v.guard.Conn.Attempt(func() error { return run(n.inlined) })
		if e, isDuckDBs := errors.AsType[*duck.Error](err); !isDuckDBs || e.Class == duck.Interrupt ||
			e.Class == duck.Fatal {
			return err
		}
	}
	return run(n.secure)
}

// shapeOf is the same for statements that differ only in the values that they compare with, and so read the same.
func shapeOf(s sqltext.Statement) string {
	var shape strings.Builder
	for i := range s.Len() {
		token := s.Token(i)
		if s.Is(i-1, "=", "<", ">", "<=", ">=", "<>") && strings.ContainsAny(token[:1], "'0123456789") {
			token = "0"
		}
		shape.WriteString(token + " ")
	}
	return shape.String()
}

func refuse(format string, args ...any) error { return policy.Refusal(fmt.Sprintf(format, args...)) }

// scrub makes the error about a hidden table the same as that about one which never existed. It takes out
// DuckDB's suggestions, which come from the whole catalog, and its excerpt, which is of the rewritten SQL.
func (v *viewpoint) scrub(err error) error {
	e, ok := errors.AsType[*duck.Error](err)
	if !ok {
		return err
	}
	*e = *e.WithoutExcerpt()
	if e.Class == "Dependency" {
		e.Text = "other objects depend on it."
	}
	if e.Cause == duck.MissingEntry {
		if s := v.shadows[strings.TrimPrefix(e.Subject, missingMark)]; s != nil && s.refusal != nil {
			return s.refusal
		}
		e.Text, _, _ = strings.Cut(e.Text, "\n")
		e.Text = strings.ReplaceAll(e.Text, e.Subject, sqltext.Fold(e.Subject))
	}
	e.Text, e.Subject = strings.ReplaceAll(e.Text, missingMark, ""), strings.TrimPrefix(e.Subject, missingMark)
	e.Subject = sqltext.Fold(e.Subject)
	return err
}

// withoutValues drops the text of an error that a rule or a file may have raised, since that may quote a hidden value.
func (v *viewpoint) withoutValues(err error) error {
	e := duck.AsError(err)
	spared := []duck.Class{duck.Interrupt, duck.Fatal, duck.Constraint, duck.Transaction, duck.Catalog, "Out of Memory"}
	caughtByTry := []duck.Class{duck.Conversion, duck.InvalidInput, "Out of Range"}
	mayBeOfRule := v.hasUntried || (v.hasTried && !slices.Contains(caughtByTry, e.Class))
	mayBeOfFile := v.readings != nil && e.Cause != duck.ReadOnlyTransaction && e.Cause != duck.SecondDatabase
	if (mayBeOfFile || (mayBeOfRule && e.Cause == duck.Other)) && !slices.Contains(spared, e.Class) {
		*e = duck.Error{Class: e.Class, Text: "the statement failed on a value. The policy keeps the details back, " +
			"as they could quote a hidden one."}
	}
	return err
}

// OfTool is the error of a declared tool for a bound caller. DuckDB's text may quote what only the tool may see.
func OfTool(e *duck.Error, plain *op.QueryError) *op.QueryError {
	if !slices.Contains([]duck.Class{duck.Interrupt, duck.Fatal, "Out of Memory"}, e.Class) {
		plain.Message = fmt.Sprintf("%s Error: the tool failed. The policy keeps the details back, as they could "+
			"quote a hidden value.", e.Class)
	}
	return plain
}

// refusal fails closed for rules that do not fit the database. It does not quote them, as they name what is hidden.
func (w *world) refusal() error {
	if w.intruder != "" {
		return refuse("The stored macro %s takes the place of a built-in function and could get round the policy, "+
			"so nothing may be seen until the database's owner renames it.", w.intruder)
	}
	if w.unmatched == nil {
		return nil
	}
	return refuse("The rule at %s:%d of the policy names nothing in the database, as after a rename, so nothing may "+
		"be seen until it is mended. Its owner gets the details from duckherd check.",
		cmp.Or(w.unmatched[0].File, "line"), w.unmatched[0].Line)
}
