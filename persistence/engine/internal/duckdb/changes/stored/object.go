package stored

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/duckherd/duckherd/actors/redact"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// Path is a database, its schemas from the outermost, and a name in the last.
type Path []string

// Key returns a string that is equal for paths that DuckDB treats as the same.
func (p Path) Key() string { return sqltext.Fold(strings.Join(p, "\x00")) }

// SQL returns the path as a quoted SQL name.
func (p Path) SQL() string { return sqltext.Identifier(p...) }

// Last is the name without its database and schemas.
func (p Path) Last() string { return p[len(p)-1] }

// Parent is the path of the schema or database that holds the name.
func (p Path) Parent() Path { return slices.Clip(p[:len(p)-1]) }

// Kind is a kind of object, as DROP spells it.
type Kind string

// The kinds of object.
const (
	SchemaKind     Kind = "schema"
	SequenceKind   Kind = "sequence"
	TypeKind       Kind = "type"
	MacroKind      Kind = "macro"
	TableKind      Kind = "table"
	ViewKind       Kind = "view"
	TableMacroKind Kind = "macro table"
	IndexKind      Kind = "index"
	TriggerKind    Kind = "trigger"
)

// IsMacro is true of both kinds of macro.
func (k Kind) IsMacro() bool { return k == MacroKind || k == TableMacroKind }

// CanBreak is true of the kinds that DuckDB keeps when something that they need is dropped.
func (k Kind) CanBreak() bool { return k == ViewKind || k.IsMacro() }

// Object is an entry of the catalog.
type Object struct {
	Kind Kind
	Path Path
	// Table is the name of the table of an index or a trigger.
	Table          string `json:",omitempty"`
	SQL            string
	Comment        *string           `json:",omitempty"`
	ColumnComments map[string]string `json:",omitempty"`

	// Rows are all the rows of a table that was lost, and otherwise its first few.
	Rows *RowSet `json:",omitempty"`
	// Contents is a checksum of what the statement put in a table: all its rows, or after ADD
	// COLUMN the distinct values of the new column.
	Contents string `json:",omitempty"`

	// OID is DuckDB's number for it, and Count the rows of a table.
	OID   string `json:"-"`
	Count int64  `json:"-"`
}

// Key is equal for objects of the same kind and name.
func (o *Object) Key() string {
	return string(o.Kind) + "\x00" + sqltext.Fold(o.Table) + "\x00" + o.Path.Key()
}

// Owner is the table of an index or a trigger, and else nil.
func (o *Object) Owner() Path {
	if o.Table == "" {
		return nil
	}
	return append(o.Path.Parent(), o.Table)
}

// Bare returns a copy of the object without its rows.
func (o *Object) Bare() *Object {
	if o == nil {
		return nil
	}
	bare := *o
	bare.Rows, bare.Contents = nil, ""
	return &bare
}

// sequencePosition matches the end of a sequence's SQL, which holds its current value.
var sequencePosition = regexp.MustCompile(`START (-?\d+)( (?:NO )?CYCLE;)$`)

// Next returns the value that a sequence gives next.
func (o *Object) Next() (next int64) {
	if found := sequencePosition.FindStringSubmatch(o.SQL); found != nil {
		next, _ = strconv.ParseInt(found[1], 10, 64) // DuckDB keeps it in 64 bits
	}
	return next
}

func (o *Object) bareSQL() string {
	if o.Kind == SequenceKind {
		return sequencePosition.ReplaceAllString(o.SQL, "$2")
	}
	return o.SQL
}

// Definition returns the object's SQL and comments. It stays the same until a statement changes the
// object.
func (o *Object) Definition() string {
	var text strings.Builder
	text.WriteString(o.bareSQL())
	if o.Comment != nil {
		fmt.Fprintf(&text, "\n%q", *o.Comment)
	}
	for _, name := range slices.Sorted(maps.Keys(o.ColumnComments)) {
		fmt.Fprintf(&text, "\n%q %q", name, o.ColumnComments[name])
	}
	return text.String()
}

// Statement returns the statement that creates the object.
func (o *Object) Statement() sqltext.Statement {
	return sqltext.One(strings.TrimSuffix(strings.TrimSpace(o.SQL), ";"))
}

// Names returns every word of the object's SQL, folded and without quotes. That includes
// the name of each object that it needs, also one that is named in a string, as a sequence is.
func (o *Object) Names() map[string]bool {
	names, s := map[string]bool{}, o.Statement()
	for i := range s.Len() {
		name := s.FoldedName(i)
		names[name] = true
		if _, isString := s.String(i); isString {
			names[strings.Trim(name[strings.LastIndex(name, ".")+1:], `"`)] = true
		}
	}
	return names
}

// MayMean reports whether the object's SQL may refer to path. names is the result of
// [Object.Names]. To refer to a schema other than its own or main, the SQL must name that schema
// too.
func (o *Object) MayMean(names map[string]bool, path Path) bool {
	schema := path.Parent()
	if !names[sqltext.Fold(path.Last())] || len(schema) < 2 {
		return names[sqltext.Fold(path.Last())]
	}
	return schema.Key() == o.Path.Parent().Key() || schema.Last() == "main" || names[sqltext.Fold(schema.Last())]
}

// Parts returns the columns and constraints of a table.
func (o *Object) Parts() (parts []string) {
	s := o.Statement()
	open := s.Find(0, "(")
	for start := open + 1; open > 0 && start < s.After(open); {
		end := s.EndOfValue(start)
		parts, start = append(parts, s.Text(start, end)), end+1
	}
	return parts
}

// Lines returns an object's definition for display, with one line for each column, constraint and
// comment. The object may be nil.
func (o *Object) Lines() (lines []string) {
	if o == nil {
		return nil
	}
	s := o.Statement()
	if open := s.Find(0, "("); o.Kind == TableKind && open > 0 {
		lines = append([]string{s.Text(0, open)}, o.Parts()...)
	} else if s.Len() > 0 {
		lines = append(lines, redact.Text(s.Text(0, s.Len())))
	}
	if o.Comment != nil {
		lines = append(lines, "COMMENT "+sqltext.Literal(*o.Comment))
	}
	for _, name := range slices.Sorted(maps.Keys(o.ColumnComments)) {
		lines = append(lines, "COMMENT ON "+name+" "+sqltext.Literal(o.ColumnComments[name]))
	}
	return lines
}
