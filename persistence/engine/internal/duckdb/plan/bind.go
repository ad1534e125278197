package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// maxTokens and maxBytes bound a statement and its serialised plan, since neither binding nor decoding can be
// interrupted.
const maxTokens, maxBytes = 3000, 1 << 20

var (
	// ErrTooLarge is the error of a statement whose plan would take too long to read.
	ErrTooLarge = errors.New("the statement is too large")
	// ErrNoPlan is the error of a statement that DuckDB cannot show, or that must not be bound twice.
	ErrNoPlan = errors.New("the statement has no plan that can be shown")
)

// Binder binds the statements of one call.
type Binder struct {
	// Query runs a query whose columns are all VARCHAR, and must survive its failure, as duck.Conn.Probe does.
	Query  func(sql string) ([][]string, error)
	Params []op.Param
	// Dir is the folder that relative names of files start from.
	Dir string
	// SpellViews, if set, puts its definition in the place of each view and macro that reads files.
	SpellViews func(sqltext.Statement) (sqltext.Statement, error)
}

// Bind returns the plan of a statement, and does not run it. For CREATE TABLE … AS, COPY … TO, SUMMARIZE and a
// PIVOT without IN, it is that of their query.
func (b Binder) Bind(s sqltext.Statement) (*Plan, error) {
	span, ok := Planned(s)
	switch {
	case !ok:
		return nil, ErrNoPlan
	case s.Len() > maxTokens:
		return nil, ErrTooLarge
	}
	s = WithValues(sqltext.One(s.Text(span.From, span.To)), b.Params)
	p, err := b.bind(s)
	if !errors.Is(err, ErrNoPlan) || b.SpellViews == nil {
		return p, err
	}
	spelled, failure := b.SpellViews(s)
	if failure != nil || spelled.SQL() == s.SQL() {
		return nil, err
	}
	return b.bind(spelled)
}

// Planned returns the part of a statement that has a plan, if there is one.
func Planned(s sqltext.Statement) (sqltext.Span, bool) {
	switch {
	case s.Is(0, "select", "from", "with", "table", "values", "(", "unpivot", "insert", "update", "delete", "merge"):
		return sqltext.Span{To: s.Len()}, s.CopyTargets() == nil
	case s.Is(0, "create") && s.Is(s.Object(), "table"):
		as := s.Find(0, "as")
		return sqltext.Span{From: as + 1, To: s.Len()}, as > 0
	case s.Is(0, "pivot") && s.Find(1, "in") > 0:
		return sqltext.Span{To: s.Len()}, true
	case s.Is(0, "summarize"):
		return sqltext.Span{From: 1, To: s.Len()}, s.Is(1, "select", "from", "with", "(")
	case s.Is(0, "copy", "pivot") && s.Is(1, "("):
		return sqltext.Span{From: 2, To: s.After(1) - 1}, true
	}
	return sqltext.Span{}, false
}

func (b Binder) bind(s sqltext.Statement) (*Plan, error) {
	if bindingHasEffects(s) {
		return nil, fmt.Errorf("%w: a table function has an argument that may be volatile", ErrNoPlan)
	}
	s, files, err := b.withStandIns(s)
	if err != nil {
		return nil, err
	}
	serialized, err := Serialize(b.Query, s.SQL())
	if err != nil {
		return nil, err
	}
	return read(serialized, s.SQL(), files)
}

// Serialize returns DuckDB's JSON of a bound plan, or of why there is none. query is as for a [Binder].
func Serialize(query func(sql string) ([][]string, error), sql string) ([]byte, error) {
	rows, err := query("SELECT system.main.json_serialize_plan(" + sqltext.Literal(sql) +
		"::VARCHAR, skip_null := true, skip_empty := true)::VARCHAR")
	if err != nil {
		return nil, err
	}
	return []byte(rows[0][0]), nil
}

// Read returns the plan that [Serialize] gave for some SQL.
func Read(serialized []byte, sql string) (*Plan, error) { return read(serialized, sql, nil) }

func read(serialized []byte, sql string, files []file) (*Plan, error) {
	if len(serialized) > maxBytes {
		return nil, ErrTooLarge
	}
	var answer struct {
		Error string `json:"error_message"`
		Plans []operator
	}
	err := json.Unmarshal(serialized, &answer)
	// Operators of different kinds give one name to members of different shapes, and those are not used.
	if _, isOtherShape := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !isOtherShape {
		return nil, fmt.Errorf("%w: %w", ErrNoPlan, err)
	}
	if len(answer.Plans) != 1 {
		return nil, fmt.Errorf("%w: %s", ErrNoPlan, answer.Error)
	}
	return decode(&answer.Plans[0], sql, files)
}

// bindingHasEffects reports whether binding may call a volatile function, as it evaluates the arguments of table
// functions and of AT.
func bindingHasEffects(s sqltext.Statement) bool {
	var bound []sqltext.Span
	for call := range s.CallsOf(sqltext.IsName) {
		isWithin := func(span sqltext.Span) bool { return span.From < call.From && call.To < span.To }
		switch {
		case slices.ContainsFunc(bound, isWithin):
			if !IsScalar(call.Name) && !harmlessNames[call.Name] && call.Name != "getvariable" {
				return true
			}
		case harmlessNames[call.Name] && !tableFunctions[call.Name]:
		case call.Name == "at" || s.StandsAsTable(call.From):
			bound = append(bound, call.Span)
		}
	}
	return false
}
