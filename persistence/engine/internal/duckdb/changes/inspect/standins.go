package inspect

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// DuckDB keeps a macro when a table or function that it needs is dropped, but will not create a
// macro that does not bind. To restore such a macro, this file makes stand-ins for what it lacks,
// and drops them again before the transaction ends.

// maxStandIns bounds the names that are made up for one object.
const maxStandIns = 200

// standIns are the objects that were made so that one statement binds.
type standIns struct {
	Conn
	object    *stored.Object
	statement sqltext.Statement
	made      []*standIn
}

type standIn struct {
	kind stored.Kind
	path stored.Path
	// from is the real table, if it stands in for one that lacks columns.
	from    string
	columns []string
}

// WithStandIns makes stand-ins until an object's SQL binds, and then calls create. It reports false
// if no stand-ins make it bind. The connection must be in the object's schema.
func (c Conn) WithStandIns(o *stored.Object, create func() error) (bool, error) {
	s := &standIns{Conn: c, object: o, statement: sqltext.One(o.SQL)}
	binds, err := s.untilItBinds()
	if binds {
		err = create()
	}
	for _, made := range slices.Backward(s.made) {
		if err == nil {
			err = c.Run("DROP %s %s", made.kind, made.path.SQL())
		}
	}
	return binds, err
}

// CanRecreate reports whether an object could be created again in the database as it was last committed.
func (in *Instance) CanRecreate(o *stored.Object) bool {
	c := in.Connect()
	defer c.Close() // which rolls back
	if c.Run("BEGIN") != nil || c.Use(o) != nil {
		return false
	}
	binds, err := c.WithStandIns(o, func() error { return nil })
	return binds && err == nil
}

func (s *standIns) untilItBinds() (bool, error) {
	for range maxStandIns {
		p, err := s.Plan(s.object.SQL)
		if err != nil || p.Runs() {
			return err == nil, err
		}
		var mended bool
		switch p.ErrorType {
		case "catalog":
			mended, err = s.addEntry(p)
		case "binder":
			mended, err = s.addColumn(p)
		}
		if err != nil || !mended {
			return false, err
		}
	}
	return false, nil
}

// nameAt returns the qualified name at which a plan's error points, or nil.
func (s *standIns) nameAt(p Plan) stored.Path {
	offset, err := strconv.Atoi(p.Position)
	for i := 0; i < s.statement.Len() && err == nil; i++ {
		if s.statement.Offset(i) == offset {
			name, _ := s.statement.QualifiedName(i)
			return name
		}
	}
	return nil
}

var missingKinds = map[string]stored.Kind{
	"": stored.ViewKind, "Table": stored.ViewKind, "Sequence": stored.SequenceKind, "Type": stored.TypeKind,
	"Scalar Function": stored.MacroKind, "Table Function": stored.TableMacroKind,
}

// addEntry makes what the catalog lacks. If its schema is missing too, the error has only a position.
func (s *standIns) addEntry(p Plan) (bool, error) {
	name := s.nameAt(p)
	if p.Name != "" && (name == nil || sqltext.Fold(name.Last()) != sqltext.Fold(p.Name)) {
		name = stored.Path{p.Name} // it is needed by a view or macro that this one uses
	}
	kind, known := missingKinds[p.Type]
	if name == nil || !known {
		return false, nil
	}
	database := s.object.Path[:1]
	switch {
	case len(name) == 1:
		name = stored.Path{"temp", "main", name[0]}
	case name[:1].Key() != database.Key():
		name = slices.Concat(database, name)
	}
	isMade := func(made *standIn) bool { return made.kind == kind && made.path.Key() == name.Key() }
	if slices.ContainsFunc(s.made, isMade) {
		return false, nil
	}
	if p.Name == "" && len(name) == 3 {
		if place, err := s.Locate(name, true); err != nil || place != nil {
			return false, err
		}
		return true, s.add(&standIn{kind: stored.SchemaKind, path: name.Parent()})
	}
	return true, s.add(&standIn{kind: kind, path: name, columns: slices.Collect(maps.Keys(s.object.ColumnComments))})
}

// addColumn adds a missing column to each stand-in in turn, and keeps it in the first one where
// that gets past the error.
func (s *standIns) addColumn(p Plan) (bool, error) {
	column := p.Name
	if name := s.nameAt(p); column == "" && name != nil {
		column = name.Last()
	}
	if column == "" {
		return false, nil
	}
	if err := s.shadowTables(); err != nil {
		return false, err
	}
	for _, made := range s.made {
		if made.kind != stored.ViewKind && made.kind != stored.TableMacroKind {
			continue
		}
		made.columns = append(made.columns, column)
		if err := s.define(made); err != nil {
			return false, err
		}
		if next, err := s.Plan(s.object.SQL); err != nil || next.Position != p.Position || next.Name != p.Name {
			return true, err
		}
		made.columns = made.columns[:len(made.columns)-1]
		if err := s.define(made); err != nil {
			return false, err
		}
	}
	return false, nil
}

// shadowTables shadows each real table that the SQL names with a TEMP view, which can be given more
// columns.
func (s *standIns) shadowTables() error {
	for i := range s.statement.Len() {
		if !s.statement.StandsAsTable(i) {
			continue
		}
		name, _ := s.statement.QualifiedName(i)
		p, err := s.Plan("FROM " + stored.Path(name).SQL())
		if err != nil {
			return err
		}
		table, shadow := p.Target(), stored.Path{"temp", "main", stored.Path(name).Last()}
		isMade := func(made *standIn) bool { return made.path.Key() == shadow.Key() }
		if table == nil || table[0] == "temp" || slices.ContainsFunc(s.made, isMade) {
			continue
		}
		if err := s.add(&standIn{kind: stored.ViewKind, path: shadow, from: " , * FROM " + table.SQL()}); err != nil {
			return err
		}
	}
	return nil
}

func (s *standIns) add(made *standIn) error {
	s.made = append(s.made, made)
	return s.define(made)
}

func (s *standIns) define(made *standIn) error {
	const maxArguments = 12
	query := "SELECT NULL AS herd_stand_in"
	for _, column := range made.columns {
		query += ", NULL AS " + sqltext.Identifier(column)
	}
	overloads := func(body string) string {
		var all, parameters []string
		for n := range maxArguments + 1 {
			all = append(all, "("+strings.Join(parameters, ", ")+") AS "+body)
			parameters = append(parameters, fmt.Sprint("p", n))
		}
		return strings.Join(all, ", ")
	}
	create, name := "CREATE OR REPLACE", made.path.SQL()
	if made.path[0] == "temp" {
		create += " TEMP"
	}
	switch made.kind {
	case stored.ViewKind:
		return s.Run("%s VIEW %s AS %s%s", create, name, query, made.from)
	case stored.MacroKind:
		return s.Run("%s MACRO %s%s", create, name, overloads("NULL"))
	case stored.TableMacroKind:
		return s.Run("%s MACRO %s%s", create, name, overloads("TABLE ("+query+")"))
	case stored.TypeKind:
		return s.Run("%s TYPE %s AS VARCHAR", create, name)
	case stored.SchemaKind:
		return s.Run("CREATE SCHEMA %s", name)
	}
	return s.Run("%s %s %s", create, made.kind, name)
}
