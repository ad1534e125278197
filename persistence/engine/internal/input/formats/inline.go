package formats

import (
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// This file spells out, in a statement, the views, macros and prepared statements through which it reads files.

// maxDepth and maxParts bound the definitions that are spelled out: within each other, and in all.
const maxDepth, maxParts = 50, 2000

// scope is where some SQL stands: in the statement itself, or in a definition.
type scope struct {
	definition *definition
	depth      int
	// hasOuterCTE says that the SQL around it has a WITH clause, whose names must not capture its own.
	hasOuterCTE bool
}

// schemaName is a schema with its database.
type schemaName struct{ database, schema string }

// WithViewsSpelledOut takes a statement that has been rewritten, and spells out the views and macros whose files
// needed no mending too. DuckDB shows no plan of a statement that reads files through one.
func (r *Reader) WithViewsSpelledOut(s sqltext.Statement) (sqltext.Statement, error) {
	defer func(own rewriting) { r.rewriting = own }(r.rewriting)
	r.rewriting = rewriting{written: s, stored: r.stored, keepsSources: true}
	edits, err := r.editsOfStored(s, scope{})
	return s.WithSQL(applied(s, inOrder(edits)).run), err
}

func (r *Reader) editsOfStored(s sqltext.Statement, in scope) (edits []edit, err error) {
	if s.Calls("query") || s.Calls("query_table") {
		if edits, err = r.editsOfQueries(s, in); err != nil {
			return nil, err
		}
	}
	all, err := r.definitionsFor(s)
	for i := 0; i < s.Len() && err == nil && len(all.byName) > 0; i++ {
		if s.Is(i-1, ".") || (!sqltext.IsName(s.Token(i)) && !strings.HasPrefix(s.Token(i), "'")) {
			continue
		}
		parts, next := s.QualifiedName(i)
		mayReadFiles := all.mayReadFiles(strings.ToLower(parts[len(parts)-1]))
		if !mayReadFiles && in.definition == nil {
			continue
		}
		isTable := s.StandsAsTable(i) || (i == 1 && s.Is(0, "show")) || (s.Is(i-1, "copy") && s.Is(next, "to"))
		if (!isTable && !s.Is(next, "(")) || (len(parts) == 1 && s.DefinesCTE(parts[0])) {
			continue
		}
		var d *definition
		if mayReadFiles {
			d = r.resolve(all, parts, kindOfUse(isTable, s.Is(next, "(")), in)
		}
		if d != nil && d.kind != "view" {
			d = all.overload(d, len(s.Arguments(next, nil)))
		}
		if d != nil && d.readsFiles && (!r.keepsSources || !d.isSecure) {
			var e []edit
			e, err = r.spellOut(s, sqltext.Span{From: i, To: next}, d, in)
			edits = append(edits, e...)
		} else if qualified := r.qualified(parts, in, isTable && !s.Is(next, "(")); qualified != "" {
			edits = append(edits, editOf(s, sqltext.Span{From: i, To: next}, same(qualified)))
		}
	}
	return edits, err
}

func kindOfUse(isTable, isCall bool) string {
	switch {
	case !isCall:
		return "view"
	case isTable:
		return "table_macro"
	}
	return "macro"
}

// overload returns the macro of the same name and schema that has so many parameters, or else d.
func (all *definitions) overload(d *definition, parameters int) *definition {
	for _, other := range all.byName[strings.ToLower(d.name)] {
		if other.database == d.database && other.schema == d.schema && other.kind == d.kind &&
			len(other.parameters) == parameters {
			return other
		}
	}
	return d
}

// searchPath returns the schemas in which DuckDB looks for a name, in order.
func (r *Reader) searchPath(in scope) []schemaName {
	path := []schemaName{{"temp", "main"}}
	if d := in.definition; d != nil && d.kind == "view" {
		path = append(path, schemaName{d.database, d.schema}, schemaName{d.database, "main"})
	}
	// Otherwise the statement fails too.
	rows, _ := r.Guard.Conn.Texts("SELECT system.main.current_database(), system.main.current_setting('search_path')")
	for _, row := range rows {
		for entries, i := sqltext.One(row[1]), 0; i < entries.Len(); i++ {
			parts, next := entries.QualifiedName(i)
			parts = append([]string{row[0]}, parts...)
			path, i = append(path, schemaName{parts[len(parts)-2], parts[len(parts)-1]}), next
		}
		path = append(path, schemaName{row[0], "main"})
	}
	return path
}

// resolve returns the view or the macro that a name stands for, or nil.
func (r *Reader) resolve(all *definitions, parts []string, kind string, in scope) *definition {
	name, path := parts[len(parts)-1], r.searchPath(in)
	if len(parts) > 1 && strings.EqualFold(parts[0], policy.Scratch) {
		parts = append([]string{r.Guard.Scratch()}, parts[1:]...)
	}
	switch len(parts) {
	case 1:
	case 2: // the first part is a schema or a database
		for i := range path {
			path[i].schema = parts[0]
		}
		path = append(path, schemaName{parts[0], "main"})
	default:
		path = []schemaName{{parts[0], parts[1]}}
	}
	for i, place := range path {
		at := slices.IndexFunc(all.byName[strings.ToLower(name)], func(d *definition) bool {
			return d.kind == kind && strings.EqualFold(d.database, place.database) &&
				strings.EqualFold(d.schema, place.schema)
		})
		if at < 0 {
			continue
		}
		isHidden := func(earlier schemaName) bool {
			return (r.Private || earlier.database != "temp") && r.hasTable(earlier.database, earlier.schema, name)
		}
		if kind == "view" && slices.ContainsFunc(path[:i], isHidden) {
			return nil
		}
		return all.byName[strings.ToLower(name)][at]
	}
	return nil
}

// qualified returns the full name of a table that a view names, if it could mean another where the view is spelled out.
func (r *Reader) qualified(parts []string, in scope, isTable bool) string {
	d := in.definition
	if !isTable || d == nil || d.kind != "view" || d.database == "temp" || len(parts) > 2 {
		return ""
	}
	if path := r.searchPath(scope{}); !in.hasOuterCTE && len(path) > 1 &&
		path[1] == (schemaName{d.database, d.schema}) {
		return ""
	}
	for _, schema := range []string{d.schema, "main"} {
		full := []string{d.database, schema, parts[0]}
		if len(parts) == 2 {
			full = []string{d.database, parts[0], parts[1]}
		}
		if r.hasTable(full...) {
			return sqltext.Identifier(full...)
		}
	}
	return ""
}

// spellOut returns the edit that puts a definition in the place of its name or its call.
func (r *Reader) spellOut(s sqltext.Statement, span sqltext.Span, d *definition, in scope) ([]edit, error) {
	if in.depth > maxDepth || len(r.parts) > maxParts {
		return nil, fmt.Errorf("%s reads files through more than %d levels of views and macros, or %d in all", d.name,
			maxDepth, maxParts)
	}
	body, mended, omitted := d.body, r.mended, ""
	if d.kind != "view" {
		arguments := s.Arguments(span.To, d.parameters)
		for _, parameter := range d.parameters {
			if arguments[parameter] == "" && body.Has(parameter, sqltext.Identifier(parameter)) {
				arguments[parameter], omitted = "NULL", parameter
			}
		}
		body, span.To = body.WithArguments(arguments), s.After(span.To)
	}
	edits, err := r.editsOf(body, scope{d, in.depth + 1, in.hasOuterCTE || s.Has("with")})
	if err == nil && omitted != "" && r.mended > mended { // DuckDB does not tell the default
		err = fmt.Errorf("DuckDB would misread a file of the macro %s, unless its call gives every parameter: "+
			"add %s := …", d.name, omitted)
	}
	if err != nil || edits == nil || omitted != "" {
		return nil, err
	}
	sql := applied(body, edits).within("(", ")")
	if d.aliases != "" {
		sql = sql.within("(FROM ", " AS "+sqltext.Identifier(d.name)+d.aliases+")")
	}
	if d.isSecure {
		if sql, err = r.behindBarrier(sql); err != nil {
			return nil, err
		}
	}
	if d.kind != "macro" {
		return []edit{asTable(s, span, sql, d.name)}, nil
	}
	return []edit{editOf(s, span, sql)}, nil
}

// editsOfQueries spells out the calls of query and query_table that are given a literal, if that reads files.
func (r *Reader) editsOfQueries(s sqltext.Statement, in scope) (edits []edit, err error) {
	for call := range s.CallsOf(func(name string) bool { return name == "query" || name == "query_table" }) {
		text, isString := s.String(s.Skip(call.Open+1, "("))
		if !isString || s.Skip(s.Skip(call.Open+1, "(")+1, ")") < call.To || in.depth > maxDepth {
			continue
		}
		if call.Name == "query_table" && FormatOf(text) != "" {
			text = sqltext.Literal(text)
		}
		if call.Name == "query_table" {
			text = "FROM " + text
		}
		inner, err := sqltext.Split(text)
		if err != nil || len(inner) != 1 || inner[0].Kind != sqltext.Query || inner[0].Writes() ||
			!inner[0].IsBalanced() {
			continue
		}
		innerEdits, err := r.editsOf(inner[0], scope{in.definition, in.depth + 1, in.hasOuterCTE})
		if err != nil {
			return nil, err
		} else if innerEdits != nil {
			edits = append(edits, asTable(s, call.Span, applied(inner[0], innerEdits).within("(", ")"), ""))
		}
	}
	return edits, nil
}

// editsOfExecute puts a prepared statement that reads files in the place of its EXECUTE, as the files may have
// changed since.
func (r *Reader) editsOfExecute(s sqltext.Statement) ([]edit, error) {
	text, err := r.Guard.Conn.Text("SELECT statement FROM system.main.duckdb_prepared_statements() WHERE "+
		"lower(name) = $1", duck.Text(s.Name(1)))
	if text == "" {
		return nil, err
	}
	body := sqltext.One(text).WithParams(s.Arguments(2, nil))
	edits, err := r.editsOf(body, scope{})
	if edits == nil {
		return nil, err
	}
	return []edit{editOf(s, sqltext.Span{To: s.Len()}, applied(body, edits))}, nil
}
