package lens

import (
	"errors"
	"slices"
	"strconv"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/formats"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// This file lets a view that a rule names read its files. DuckDB shows no plan that reads a file. So the view gets a
// stand-in, a TEMP view with its columns and no data, until the statement's plan has passed. Only then does the
// stand-in lead to the files, and may the call open any.

const (
	errFiles = policy.Refusal("Files could hold what the policy hides, so they are read only through views " +
		"that it names.")
	errUnreadable = policy.Refusal("Its file is missing, broken, or outside the client's folders (--allow-dir). " +
		"The policy keeps the details back.")
	errAmbiguous = policy.Refusal("Its file can be read in several ways, as with dates such as 03/04. The " +
		"view's owner is told how to choose one by: SELECT count(*), max(COLUMNS(*)) FROM the view.")
)

// reading is the query that reads a view's files right, and the name of its stand-in.
type reading struct{ standIn, query string }

// sourceOfFiles is [viewpoint.sourceOfView] for a view whose body reads files.
func (v *viewpoint) sourceOfFiles(r *relation, body sqltext.Statement) (source string, names []string, _ error) {
	if !r.mayReadFiles && !v.isDrafting {
		return "", nil, errFiles
	}
	if err := v.vetBesideFiles(r, body); err != nil {
		return "", nil, err
	}
	if v.terms.Reader == nil {
		return r.storedShape(), namesOf(r.columns), nil
	}
	query, columns, err := v.readFiles(r)
	if failure, ok := errors.AsType[*op.QueryError](err); ok && failure.Type == formats.AmbiguousFile {
		return "", nil, errAmbiguous
	} else if duck.AsError(err).Class == duck.Interrupt {
		return "", nil, err
	} else if err != nil {
		return "", nil, errUnreadable
	}
	standIn := ownMark + "files_" + strconv.Itoa(len(v.readings))
	v.readings = append(v.readings, reading{standIn, query})
	return "temp.main." + standIn + " AS " + sqltext.Identifier(r.name()), namesOf(columns),
		v.create("VIEW "+standIn, "FROM "+nullsOf(columns))
}

// vetBesideFiles refuses a view that may read more than files and whole tables, since it runs as it is stored.
func (v *viewpoint) vetBesideFiles(r *relation, body sqltext.Statement) error {
	sources := body.FileSources()
	for i := range body.Len() {
		name := body.FoldedName(i)
		_, isString := body.String(i)
		isReader := slices.ContainsFunc(sources, func(s sqltext.FileSource) bool { return s.From == i })
		isOther := func(other *relation) bool { return other != r && !other.isWhole() }
		switch {
		case isReader, isString && !body.StandsAsTable(i):
		case body.Is(i+1, "(") && (v.vetCall(body, i) != nil || !v.isSelfContained(name)),
			slices.ContainsFunc(v.named[name], isOther):
			return refuse("Beside its files, it uses what the policy must look into. Put the files in a view " +
				"of their own.")
		}
	}
	return nil
}

// readFiles returns the query that reads a view right, and its columns. It fails if one that may be seen is in doubt.
func (v *viewpoint) readFiles(r *relation) (query string, columns []column, _ error) {
	defer v.reach(v.reach(v.guard.ViewReach))
	from := "FROM " + sqltext.Identifier(r.path...)
	read, err := v.terms.Reader.Rewrite(sqltext.One(from))
	if err != nil {
		return "", nil, err
	}
	guarded, err := v.guard.Vet(read)
	if err != nil {
		return "", nil, err
	}
	rows, err := v.guard.Conn.Probe("SELECT column_name, column_type FROM (DESCRIBE " + guarded.SQL() + ")")
	if err != nil {
		return "", nil, err
	}
	uses := "SELECT count(*)"
	for _, row := range rows {
		columns = append(columns, column{name: row[0], dataType: row[1]})
		if rulesFor(r.hides, row[0]) == nil {
			uses += ", max(" + sqltext.Identifier(row[0]) + ")"
		}
	}
	_, err = v.terms.Reader.Rewrite(sqltext.One(uses + " " + from))
	return guarded.SQL(), columns, err
}

// lostRule returns the error for a rule whose column a view had when it was made, and its file no longer has.
func (r *relation) lostRule(columns []string) error {
	for _, rule := range slices.Concat(r.hides, r.masks) {
		isNamed := func(column string) bool { return fits(columnOf(rule), column) }
		if r.hasColumn(columnOf(rule)) && !slices.ContainsFunc(columns, isNamed) {
			return refuse("The rule at %s:%d of the policy names a column that its file no longer has.", rule.File,
				rule.Line)
		}
	}
	return nil
}

// runOnFiles runs a statement whose plan has passed.
func (v *viewpoint) runOnFiles(run func() error) error {
	defer v.reach(v.reach(v.guard.ViewReach))
	for _, r := range v.readings {
		if err := v.create("VIEW "+r.standIn, r.query); err != nil {
			return err
		}
	}
	return run()
}

// reach sets which files the call may open, and returns what it was.
func (v *viewpoint) reach(reach identity.Reach) identity.Reach {
	scope := v.guard.Scope
	before := scope.Reach
	scope.Reach = reach
	v.guard.Serve(scope)
	v.terms.Conn.Reach(reach)
	return before
}

// storedShape has the columns that the catalog gives a relation, and can be bound without opening a file.
func (r *relation) storedShape() string {
	return nullsOf(r.columns) + " AS " + sqltext.Identifier(r.name())
}

func namesOf(columns []column) (names []string) {
	for _, c := range columns {
		names = append(names, c.name)
	}
	return names
}

func nullsOf(columns []column) string {
	null := func(c column) string { return "NULL::" + c.dataType + " AS " + sqltext.Identifier(c.name) }
	return "(SELECT " + sqltext.List(columns, null) + ")"
}
