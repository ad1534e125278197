package lens

import (
	"crypto/rand"
	"strconv"
	"strings"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// This file lets a view that a rule names read its files. DuckDB shows no plan that reads a file. So each gets a
// stand-in, a TEMP view with the file's columns and no data, until the statement's plan has passed. Only then do the
// stand-ins lead to the files, and may the call open any.

const errUnreadable = policy.Refusal("Its file cannot be read as it is. The policy keeps the details back, which " +
	"its owner gets from the same query.")

// standInMark starts the name of a stand-in, which no stored view can guess.
var standInMark = sqltext.Fold(ownMark + rand.Text())

// reading is the query that reads a file, and the name of its stand-in.
type reading struct{ standIn, query string }

// withStandIns returns the body of a view with a stand-in in the place of each source of files.
func (v *viewpoint) withStandIns(body sqltext.Statement) (sqltext.Statement, error) {
	out := body.Clone()
	for _, source := range body.FileSources() {
		if source.Names == nil {
			return body, refuse("Under a policy, a view must name its files by plain strings.")
		}
		query, columns, err := v.describeFiles("FROM " + body.Text(source.From, source.To))
		if duck.AsError(err).Class == duck.Interrupt {
			return body, err
		} else if err != nil {
			return body, errUnreadable
		}
		name := standInMark + strconv.Itoa(len(v.readings))
		if err := v.create("VIEW "+name, "FROM "+nullsOf(columns)); err != nil {
			return body, err
		}
		v.readings = append(v.readings, reading{name, query})
		if !body.IsAliased(source.Span) {
			name += " AS " + sqltext.Identifier(source.Alias)
		}
		out.Replace(source.From, source.To, "temp.main."+name)
	}
	return out.Reread(), nil
}

// describeFiles returns the query that reads some files right, and its columns.
func (v *viewpoint) describeFiles(written string) (query string, columns []column, _ error) {
	defer v.reach(v.reach(v.guard.ViewReach))
	read, err := v.terms.Reader.Rewrite(sqltext.One(written))
	if err != nil {
		return "", nil, err
	}
	guarded, err := v.guard.Vet(read)
	if err != nil {
		return "", nil, err
	}
	rows, err := v.guard.Conn.Probe("SELECT column_name, column_type FROM (DESCRIBE " + guarded.SQL() + ")")
	for _, row := range rows {
		columns = append(columns, column{name: row[0], dataType: row[1]})
	}
	return guarded.SQL(), columns, err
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

// storedShape stands for a view over files where no statement is to run, and no file may be opened.
func (r *relation) storedShape() (source string, names []string, _ error) {
	for _, c := range r.columns {
		names = append(names, c.name)
	}
	return nullsOf(r.columns) + " AS " + sqltext.Identifier(r.name()), names, nil
}

func nullsOf(columns []column) string {
	nulls := make([]string, len(columns))
	for i, c := range columns {
		nulls[i] = "NULL::" + c.dataType + " AS " + sqltext.Identifier(c.name)
	}
	return "(SELECT " + strings.Join(nulls, ", ") + ")"
}
