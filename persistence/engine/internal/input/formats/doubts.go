package formats

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/grid"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/planuse"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/readcall"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// This file finds out whether a statement depends on a choice that one of its files leaves open. A column
// that is in doubt is given a type of its own, and DuckDB's plan then shows each use of a value of that type.

// AmbiguousFile is the type of the error of a statement that does.
const AmbiguousFile = "AmbiguousFile"

// doubt is a choice that a file leaves open.
type doubt struct {
	// column is "" if it is about rows. Otherwise marker is the one label of its type in a probe, and kind that of a
	// sound reading.
	column, marker string
	kind           grid.Type
	// message gives the cause, and a call for each reading of src.
	src     *source
	message string
}

func (d doubt) markerType() string { return "ENUM(" + sqltext.Literal(d.marker) + ")" }

func describeDoubt(src *source, function string, given readcall.Options, column string, d *grid.Doubt) string {
	message := d.Cause
	for _, choice := range d.Choices {
		call := readcall.Options(choice.Options).Over(given).Call(function, src.shown)
		if name := sqltext.Identifier(column); choice.Value != "" {
			call = readcall.Selection(call, nil, []string{strings.ReplaceAll(choice.Value, "{}", name) + " AS " + name})
		} else if row := choice.Without; row != nil {
			call = fmt.Sprintf("(FROM %s WHERE %s IS DISTINCT FROM %s)", call, sqltext.Identifier(row.Column),
				sqltext.Literal(row.Text))
		}
		message += "\nFor " + choice.Meaning + ", read it with: " + call
	}
	return message
}

// doubtRows notes a doubt about which rows a source has, if there is one.
func (r *Reader) doubtRows(src *source, function string, given readcall.Options, d *grid.Doubt) {
	if d != nil {
		r.doubts = append(r.doubts, doubt{src: src, message: describeDoubt(src, function, given, "", d)})
	}
}

// doubtColumns notes the doubts about a source's columns, and returns its reading with a probe in
// which they are marked.
func (r *Reader) doubtColumns(src *source, function string, given readcall.Options, columns []grid.Reading,
	reading string) spelling {
	var marked []string
	for _, c := range columns {
		if c.Doubt != nil {
			d := doubt{c.Name, fmt.Sprint("duckherd doubts ", len(r.doubts)), c.Doubt.Type, src,
				describeDoubt(src, function, given, c.Name, c.Doubt)}
			r.doubts = append(r.doubts, d)
			marked = append(marked, "CAST(NULL AS "+d.markerType()+") AS "+sqltext.Identifier(c.Name))
		}
	}
	return spelling{reading, readcall.Selection(reading, nil, marked)}
}

func (r *Reader) warnOfDoubts() {
	for _, d := range r.doubts {
		if d.column == "" || r.mayShow(d.column) {
			note := strings.Replace(d.message, "\n", " It is shown as written.\n", 1)
			r.warn(Warning{d.src.name, []string{note}, d.src.stamp})
		}
	}
}

// settleDoubts fails a statement that depends on a choice.
func (r *Reader) settleDoubts(sql spelling) error {
	var messages []string
	for _, d := range r.doubtsThatMatter(sql) {
		if message := d.src.name + ": " + d.message; len(messages) < 4 && !slices.Contains(messages, message) {
			messages = append(messages, message)
		}
	}
	if messages != nil {
		return &op.QueryError{Type: AmbiguousFile, Message: strings.Join(messages, "\n\n")}
	}
	r.warnOfDoubts()
	return r.context().Err()
}

func (r *Reader) doubtsThatMatter(sql spelling) []doubt {
	if r.doubts == nil || r.Describes || r.written.Is(0, "describe", "desc") {
		return nil
	}
	plan, binds := r.plan(sql.probe)
	if binds && !plan.Exists() {
		plan, _ = r.plan(r.withoutFiles(sql.probe))
	}
	if plan.Exists() {
		u := planuse.Of(plan, sqltext.One(sql.run).Kind != sqltext.Query)
		return slices.DeleteFunc(slices.Clone(r.doubts), func(d doubt) bool {
			return (d.column == "" && !u.CombinesRows) || (d.column != "" && !u.Markers[d.marker])
		})
	}
	asValues := sql.probe
	for _, d := range r.doubts {
		asValues = strings.ReplaceAll(asValues, d.markerType(), string(d.kind))
	}
	// Without a plan, each doubt matters that the statement may touch.
	named := slices.DeleteFunc(slices.Clone(r.doubts), func(d doubt) bool {
		return d.column != "" && !r.mentions(d.column)
	})
	if !binds && !r.binds(asValues) && (len(named) == 1 || !r.binds(sql.run)) {
		return nil // it takes its one column apart as text, or it has a fault of its own
	}
	stars, implied := r.written.Stars()
	usesAll := stars != nil || (implied && !r.written.Has("pivot")) || r.written.Has("summarize", "copy")
	if len(named) == 0 && (!binds || usesAll) {
		return r.doubts
	}
	return named
}

// withoutFiles puts an empty row of the same types in the place of each reader, as DuckDB cannot
// show a plan that has one.
func (r *Reader) withoutFiles(sql string) string {
	s := sqltext.One(sql)
	var edits []edit
	for _, source := range s.FileSources() {
		if source.Function != "" && !isConstant(s, source.Argument) {
			continue
		}
		columns, err := r.describe("FROM " + r.withValues(s.Text(source.From, source.To)).SQL())
		if err != nil {
			continue
		}
		isNamed := func(c readcall.Column) bool { return c.Name == "filename" }
		if s.Has("filename") && !slices.ContainsFunc(columns, isNamed) {
			columns = append(columns, readcall.Column{Name: "filename", Type: grid.Varchar})
		}
		nulls := make([]string, len(columns))
		for i, c := range columns {
			nulls[i] = fmt.Sprintf("CAST(NULL AS %s) AS %s", c.Type, sqltext.Identifier(c.Name))
		}
		if !s.Qualifies(source.Alias) {
			source.Alias = ""
		}
		edits = append(edits, asTable(s, source.Span, same("(SELECT "+strings.Join(nulls, ", ")+")"), source.Alias))
	}
	return applied(s, inOrder(edits)).run
}

// describe returns the columns of a query.
func (r *Reader) describe(query string) (columns []readcall.Column, err error) {
	plan, err := r.Guard.Vet(sqltext.One("SELECT column_name, column_type FROM (DESCRIBE " + query + ")"))
	if err != nil {
		return nil, err
	}
	rows, err := r.Guard.Conn.Texts(plan.SQL())
	for _, row := range rows {
		columns = append(columns, readcall.Column{Name: row[0], Type: grid.Type(row[1])})
	}
	if err != nil {
		*duck.AsError(err) = *duck.AsError(err).WithoutExcerpt()
	}
	return columns, err
}

// withValues returns a statement with the values of its parameters in their place.
func (r *Reader) withValues(sql string) sqltext.Statement {
	values := map[string]string{}
	for _, param := range r.Guard.Params {
		values[strings.ToLower(param.Name)] = readcall.LiteralOf(gjson.ParseBytes(param.Value))
	}
	s := sqltext.One(sql).WithParams(values)
	for i := range s.Len() {
		if s.Is(i, "$") {
			s.Replace(i, i+2, "getvariable("+sqltext.Literal(s.Name(i+1))+")")
		}
	}
	return s.Reread()
}

// plan reports whether a statement binds, and returns its plan if DuckDB can show it. The statement does not run.
func (r *Reader) plan(sql string) (plan gjson.Result, binds bool) {
	s := r.withValues(sql)
	switch as := s.Find(s.Body, "as"); {
	case s.Is(s.Body, "create") && as > 0: // a table would keep the text, and sort it wrongly ever after
		sql = "SELECT hash(*COLUMNS(*)) FROM (" + s.Text(as+1, s.Len()) + ")"
	case s.Is(s.Body, "copy") && s.Is(s.Body+1, "("):
		sql = s.Text(s.Body+1, s.After(s.Body+1))
	case s.Kind == sqltext.Setting:
		sql = "SELECT hash(" + s.Text(s.Find(0, "=", "to")+1, s.Len()) + ")"
	default:
		sql = s.Text(s.Body, s.Len())
	}
	return r.planOf(sqltext.One(sql))
}

func (r *Reader) planOf(s sqltext.Statement) (plan gjson.Result, binds bool) {
	vetted, err := r.Guard.Vet(s)
	if err != nil || vetted.CopyTargets() != nil {
		return gjson.Result{}, err == nil
	}
	// The function returns its errors, and so aborts no transaction.
	const serialize = "SELECT system.main.json_serialize_plan($1::VARCHAR, skip_null := true, " +
		"skip_empty := true)::VARCHAR"
	encoded, _ := r.Guard.Conn.Text(serialize, duck.Text(vetted.SQL()))
	plan = gjson.Get(encoded, "plans.0")
	kind, message := gjson.Get(encoded, "error_type").Str, gjson.Get(encoded, "error_message").Str
	cannotShow := kind == "not implemented" || kind == "serialization" ||
		strings.HasPrefix(message, "Operator 'LOGICAL_")
	return plan, plan.Exists() || cannotShow
}

func (r *Reader) binds(sql string) bool {
	_, binds := r.plan(sql)
	return binds
}
