// Package breaks finds the views and macros that a change leaves broken. DuckDB lets a statement drop or
// alter what they need, and says nothing until they are next used.
package breaks

import (
	"maps"
	"slices"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/inspect"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// Breakage is a view or macro that worked before a change and no longer does, with the part of the
// change that broke it.
type Breakage struct {
	object *stored.Object
	cause  *op.Change
}

// Find returns the views and macros that the steps of an open transaction leave broken. earlier is
// what it returned for the change's previous commits; those that have since been mended or dropped
// are left out.
func Find(conn inspect.Conn, steps []stored.Step, earlier []Breakage, stopped func() error) ([]Breakage, error) {
	causes, scope, edited := map[string]*op.Change{}, inspect.PlainObjects, false
	for _, s := range steps {
		for _, e := range s.Objects {
			edited = true
			if e.Before == nil || e.Change == nil || e.OnlyComments() || e.Before.Owner() != nil {
				continue
			}
			causes[sqltext.Fold(e.Before.Path.Last())] = e.Change
			if conn.MayHaveMacros(e.Before.Path[0]) {
				scope = inspect.Everything
			}
		}
	}
	if !edited || (len(causes) == 0 && earlier == nil) {
		return earlier, nil
	}
	if slices.ContainsFunc(earlier, func(b Breakage) bool { return b.object.Kind.IsMacro() }) {
		scope = inspect.Everything
	}
	now, err := conn.List(scope)
	if err != nil {
		return nil, err
	}
	broken, err := stillBroken(conn, earlier, now)
	if err != nil {
		return nil, err
	}
	before := conn.Connect()
	defer before.Close()
	for _, suspect := range dependents(now, causes) {
		works, err := conn.Works(suspect.object)
		if err != nil {
			return nil, err
		}
		if works {
			continue
		}
		if worked, _ := before.Works(suspect.object); worked {
			broken = append(broken, suspect)
		}
	}
	for _, b := range earlier {
		b.cause.Breaks = nil
	}
	for _, b := range broken {
		b.cause.Breaks = append(b.cause.Breaks, conn.Name(b.object.Path))
	}
	return broken, stopped()
}

// stillBroken returns what earlier commits of the change broke, and is still there and broken.
func stillBroken(conn inspect.Conn, earlier []Breakage, now inspect.Catalog) (broken []Breakage, err error) {
	present := now.ByKey()
	for _, b := range earlier {
		if present[b.object.Key()] == nil {
			continue
		}
		if works, err := conn.Works(present[b.object.Key()]); err != nil {
			return nil, err
		} else if !works {
			broken = append(broken, b)
		}
	}
	return broken, nil
}

// dependents returns the views and macros that mention a name in causes, directly or through one
// another.
func dependents(objects inspect.Catalog, causes map[string]*op.Change) (found []Breakage) {
	mentioning := map[string]inspect.Catalog{}
	for _, o := range objects {
		if o.Kind.CanBreak() {
			for name := range o.Names() {
				mentioning[name] = append(mentioning[name], o)
			}
		}
	}
	seen := map[*stored.Object]bool{}
	add := func(name string, cause *op.Change) {
		for _, o := range mentioning[name] {
			if !seen[o] {
				seen[o], found = true, append(found, Breakage{o, cause})
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(causes)) {
		add(name, causes[name])
	}
	for i := 0; i < len(found); i++ { //nolint:intrange // add appends to it
		add(sqltext.Fold(found[i].object.Path.Last()), found[i].cause)
	}
	return found
}
