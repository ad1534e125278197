package merge

import (
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// definition is a table's definition, in the parts that are merged one by one.
type definition struct {
	object *stored.Object
	// head is the SQL before the parts, and tail that after them.
	head, tail string
	comment    optional
	// keys are in order. That of a column is its folded name, and that of a constraint its SQL.
	keys  []string
	parts map[string]part
}

type optional struct {
	text  string
	isSet bool
}

// part is a column or a constraint. The zero value is one that is absent.
type part struct {
	// name is a column's, as SQL spells it.
	name    string
	body    body
	comment optional
}

type body struct {
	sql string
	// column has no name, and is zero unless the part is a column that is stored.
	column stored.Column
}

// definitionOf takes a table apart. own has its columns, and renamed the names by which they are merged.
func definitionOf(o *stored.Object, own, renamed stored.Table) definition {
	s := o.Statement()
	open := s.Find(0, "(")
	d := definition{object: o, head: s.Text(0, open), parts: map[string]part{}}
	if end := s.After(open); end < s.Len() {
		d.tail = " " + s.Text(end, s.Len())
	}
	if o.Comment != nil {
		d.comment = optional{*o.Comment, true}
	}
	for _, sql := range o.Parts() {
		key, p := "\x00"+sql, part{body: body{sql: sql}}
		if words := sqltext.One(sql); !words.Is(0, "check", "unique", "primary", "foreign", "constraint") {
			name := sqltext.Unquote(words.Token(0))
			key, p.name, p.body.sql = sqltext.Fold(name), words.Token(0), sql[len(words.Token(0)):]
			p.comment.text, p.comment.isSet = o.ColumnComments[name]
			if n := own.Number(name); n >= 0 {
				key, p.body.column = sqltext.Fold(renamed.Columns[n].Name), own.Columns[n]
				p.body.column.Name = ""
			}
		}
		d.keys, d.parts[key] = append(d.keys, key), p
	}
	return d
}

// pick is the three-way merge of one value. It clears agree if both sides have changed that, each in its own way.
func pick[T comparable](base, branch, main T, agree *bool) T {
	if branch == base || branch == main {
		return main
	}
	*agree = *agree && main == base
	return branch
}

// mergeDefinitions returns the definition that has the changes of both sides, unless they do not agree.
func mergeDefinitions(base, branch, main definition) (merged definition, agree bool) {
	agree = true
	merged = definition{
		head: pick(base.head, branch.head, main.head, &agree), tail: pick(base.tail, branch.tail, main.tail, &agree),
		comment: pick(base.comment, branch.comment, main.comment, &agree), parts: map[string]part{},
	}
	order := slices.Concat(main.keys, branch.keys)
	if slices.Equal(main.keys, base.keys) {
		order = slices.Concat(branch.keys, main.keys)
	}
	var constraints []string
	for _, key := range order {
		p := mergeParts(base.parts[key], branch.parts[key], main.parts[key], &agree)
		switch _, seen := merged.parts[key]; {
		case seen || p == part{}:
			continue
		case p.name == "":
			constraints = append(constraints, key)
		default:
			merged.keys = append(merged.keys, key)
		}
		merged.parts[key] = p
	}
	merged.keys = append(merged.keys, constraints...)
	merged.object = merged.assemble(branch, main)
	return merged, agree
}

func mergeParts(base, branch, main part, agree *bool) part {
	if branch == (part{}) || main == (part{}) {
		return pick(base, branch, main, agree)
	}
	return part{
		name: pick(base.name, branch.name, main.name, agree), body: pick(base.body, branch.body, main.body, agree),
		comment: pick(base.comment, branch.comment, main.comment, agree),
	}
}

// sql spells the definition as DuckDB does.
func (d definition) sql() string {
	parts := sqltext.List(d.keys, func(key string) string { return d.parts[key].name + d.parts[key].body.sql })
	return d.head + "(" + parts + ")" + d.tail + ";"
}

// assemble returns the object of a definition that was merged from some sides.
func (d definition) assemble(sides ...definition) *stored.Object {
	o := &stored.Object{Kind: stored.TableKind, SQL: d.sql()}
	for _, side := range sides {
		if side.head == d.head {
			o.Path = side.object.Path
		}
		if side.sql() == d.sql() {
			o.SQL = side.object.SQL
		}
	}
	if d.comment.isSet {
		o.Comment = &d.comment.text
	}
	for _, p := range d.parts {
		if !p.comment.isSet {
			continue
		}
		if o.ColumnComments == nil {
			o.ColumnComments = map[string]string{}
		}
		o.ColumnComments[sqltext.Unquote(p.name)] = p.comment.text
	}
	return o
}

// shape returns the columns of the table.
func (d definition) shape() stored.Table {
	t := stored.Table{Path: d.object.Path}
	for i, key := range d.keys {
		p := d.parts[key]
		column := p.body.column
		column.Name = sqltext.Unquote(p.name)
		t.HidesRowID = t.HidesRowID || strings.EqualFold(column.Name, "rowid")
		if column.Type != "" {
			t.Columns = append(t.Columns, column)
		} else if p.name != "" {
			t.Generated = append(t.Generated, i)
		}
	}
	return t
}
