// Package compare finds the net difference between two states of a database.
//
// A state is a snapshot, or the database as it is. Snapshots are attached within a transaction that never commits,
// so none outlasts its call. states.go pairs the objects of two states, rows.go finds the rows
// in which two tables differ, and diff.go turns both into what a client is shown.
package compare

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/branches"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/activity"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/inspect"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// Conn is a connection on which states are compared. It is of no use for anything else afterwards.
type Conn struct {
	inspect.Conn
	// Database is the name of the engine's own, in which every [Object] has its path.
	Database string
	// Dir is an empty folder that the connection's sandbox may read.
	Dir string
	// Stopped returns an error once the call has been stopped.
	Stopped func() error
	// Excuse runs a step that no interrupt stops.
	Excuse func(step func() error) error

	temps int
}

// Object is an entry of a state's catalog.
type Object struct {
	*stored.Object
	// At is the path by which SQL finds it in that state.
	At stored.Path
	// Since is how far the activity had come in that state.
	Since activity.Moment
}

// State is the objects of one state, in an order in which they can usually be created.
type State []*Object

// ByKey returns the objects by their keys.
func (s State) ByKey() map[string]*Object {
	keyed := make(map[string]*Object, len(s))
	for _, o := range s {
		keyed[o.Key()] = o
	}
	return keyed
}

// States are the two that a comparison names, and the database as it is now.
type States struct {
	Before, After, Now State
	Activity           *activity.Activity
}

// Open begins the connection's transaction, and reads the states.
func (c *Conn) Open(of op.Comparison) (*States, error) {
	states := &States{Activity: activity.Load(of.Activity)}
	if err := cmp.Or(c.Learn(), c.Run("BEGIN")); err != nil {
		return nil, err
	}
	merged := slices.Sorted(maps.Keys(of.Merged))
	snapshots := append([]string{of.Before}, merged...)
	if of.After != "" {
		snapshots = append(snapshots, of.After)
	}
	names := make([]string, len(snapshots))
	for i, snapshot := range snapshots {
		names[i] = fmt.Sprintf("%s%s_%d", inspect.StatePrefix, strings.ToLower(filepath.Base(c.Dir)), i)
		if err := c.attach(branches.Snapshot(snapshot), names[i]); err != nil {
			return nil, err
		}
	}
	scope := inspect.PlainObjects
	if states.Activity.Unknown || states.Activity.Defined {
		scope = inspect.Everything
	}
	listed, err := c.List(scope, names...)
	if err != nil {
		return nil, err
	}
	states.Now = c.stateOf(listed, c.Database)
	states.Before, states.After = c.stateOf(listed, names[0]), states.Now
	for i, dir := range merged {
		taken, until := c.stateOf(listed, names[i+1]), activity.Load(branches.Snapshot(dir).Activity()).Now()
		for _, o := range taken {
			o.Since = until
		}
		states.Before = overlay(states.Before, taken, of.Merged[dir])
	}
	if of.After != "" {
		states.After = c.stateOf(listed, names[len(names)-1])
	}
	return states, nil
}

// attach reaches a snapshot through links of its own, as DuckDB attaches no path twice.
func (c *Conn) attach(snapshot branches.Snapshot, name string) error {
	database, err := snapshot.Database()
	if err != nil {
		return err
	}
	link := filepath.Join(c.Dir, name)
	for _, ending := range append([]string{""}, branches.LogEndings...) {
		if err := os.Link(database+ending, link+ending); err != nil &&
			(ending == "" || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
	}
	if err := c.Stopped(); err != nil {
		return err
	}
	return c.Excuse(func() error { // it replays the snapshot's log, which can take seconds
		return c.Run("ATTACH %s AS %s (TYPE duckdb, READ_ONLY)", sqltext.Literal(link), name)
	})
}

func (c *Conn) stateOf(listed inspect.Catalog, database string) (state State) {
	for _, o := range listed {
		if o.Path[0] != database {
			continue
		}
		own := *o
		own.Path = slices.Concat([]string{c.Database}, o.Path[1:])
		if database != c.Database { // DuckDB spells out the database in a few definitions
			own.SQL = strings.ReplaceAll(own.SQL, database, c.Name(stored.Path{c.Database}))
		}
		state = append(state, &Object{Object: &own, At: o.Path})
	}
	return state
}

// overlay returns a state in which the objects of some keys are as in another.
func overlay(under, over State, keys []string) State {
	isTaken := func(o *Object) bool { return slices.Contains(keys, o.Key()) }
	state := slices.DeleteFunc(slices.Clone(under), isTaken)
	for _, o := range over {
		if isTaken(o) {
			state = append(state, o)
		}
	}
	slices.SortStableFunc(state, func(a, b *Object) int { return inspect.ByCreation(a.Object, b.Object) })
	return state
}

// Pair is one object in two states. One side may be nil.
type Pair struct{ Before, After *Object }

// Either returns After, or Before if the object was dropped.
func (p Pair) Either() *Object { return cmp.Or(p.After, p.Before) }

// Sides returns those of Before and After that are set.
func (p Pair) Sides() []*Object {
	return slices.DeleteFunc([]*Object{p.Before, p.After}, func(o *Object) bool { return o == nil })
}

// Same reports whether two objects have one definition. Either may be nil.
func Same(a, b *Object) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Definition() == b.Definition()
}

// Pairs returns the objects that may differ between Before and After: first those that
// were dropped, each before what it depends on, and then the rest, each after that.
func (s *States) Pairs() (pairs []Pair) {
	before, after, renamed := s.Before.ByKey(), s.After.ByKey(), map[string]*Object{}
	for _, o := range slices.Backward(s.Before) {
		if after[o.Key()] != nil {
			continue
		}
		path, _ := s.Activity.Follow(o.Since, o.Path, "")
		key := (&stored.Object{Kind: o.Kind, Path: path}).Key()
		if o.Kind == stored.TableKind && after[key] != nil && before[key] == nil && renamed[key] == nil {
			renamed[key] = o
		} else {
			pairs = append(pairs, Pair{Before: o})
		}
	}
	for _, o := range s.After {
		was := cmp.Or(before[o.Key()], renamed[o.Key()])
		if !Same(was, o) || (o.Kind == stored.TableKind && s.Activity.MayHaveWritten(o.Path)) {
			pairs = append(pairs, Pair{was, o})
		}
	}
	return pairs
}

// Select returns the pairs of the objects that a client has named, with their indexes and triggers.
// With no names it returns them all.
func (c *Conn) Select(s *States, names []string) ([]Pair, error) {
	if len(names) == 0 {
		return s.Pairs(), nil
	}
	wanted := map[string]bool{}
	for _, name := range names {
		found := c.find(slices.Concat(s.Before, s.After), name)
		if found == nil {
			return nil, op.Errorf("CatalogException", "There is no table or other object %.100q to compare.", name)
		}
		for _, o := range found {
			wanted[o.Path.Key()] = true
		}
	}
	return slices.DeleteFunc(s.Pairs(), func(p Pair) bool {
		return !slices.ContainsFunc(p.Sides(),
			func(o *Object) bool { return wanted[o.Path.Key()] || wanted[o.Owner().Key()] })
	}), nil
}

// find returns the objects that have just that name, or else those whose name ends with it.
func (c *Conn) find(objects State, name string) State {
	var exact, alike State
	for _, o := range objects {
		if op.PlainName(c.Name(o.Path)) == op.PlainName(name) {
			exact = append(exact, o)
		} else if strings.HasSuffix("."+op.PlainName(strings.Join(o.Path, ".")), "."+op.PlainName(name)) {
			alike = append(alike, o)
		}
	}
	if exact != nil {
		return exact
	}
	return alike
}

// Renamed returns the columns of Before's table o, or of a table like it, under the names that they have come to have
// in another, where the activity says how.
func (s *States) Renamed(o *Object, t, other stored.Table) stored.Table {
	t.Columns = slices.Clone(t.Columns)
	for i, column := range t.Columns {
		_, name := s.Activity.Follow(o.Since, o.Path, column.Name)
		if other.Number(column.Name) < 0 && other.Number(name) >= 0 && t.Number(name) < 0 {
			t.Columns[i].Name = name
		}
	}
	return t
}

// ReusedName returns the name of Before's table o, or of one of its columns, if that has been renamed to something that
// After has, and After has the old name for something else. after is the table that has o's name there.
func (s *States) ReusedName(o *Object, before, after stored.Table) string {
	path, _ := s.Activity.Follow(o.Since, o.Path, "")
	if path.Key() != after.Path.Key() && slices.ContainsFunc(s.After, func(other *Object) bool {
		return other.Kind == stored.TableKind && other.Path.Key() == path.Key()
	}) {
		return o.Path.Last()
	}
	for _, column := range before.Columns {
		_, name := s.Activity.Follow(o.Since, o.Path, column.Name)
		if old, renamed := after.Number(column.Name), after.Number(name); old >= 0 && renamed >= 0 && old != renamed {
			return column.Name
		}
	}
	return ""
}

// Temp makes a TEMP table from a query, and returns its name.
func (c *Conn) Temp(format string, args ...any) (string, error) {
	c.temps++
	name := fmt.Sprint("temp.main.herd_compared_", c.temps)
	return name, cmp.Or(c.Stopped(), c.Run("CREATE TEMP TABLE %s AS %s", name, fmt.Sprintf(format, args...)))
}
