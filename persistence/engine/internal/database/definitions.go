package database

import (
	"slices"
	"sync"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// scanAfter is how many connections are replaced before the definitions are
// read, which costs about as much as setting up that many.
const scanAfter = 50

// definitions knows whether any view or macro can leave state on the connection
// of a query that uses it. A seed cannot be taken off again: to set another
// would leave 32 bits of chance, and uuid() would repeat itself.
type definitions struct {
	mu sync.Mutex
	// stateful lasts as long as the engine, since calls may still see what is dropped.
	stateful, known bool
	// version grows whenever unseen definitions may arrive, and asked counts the questions since.
	version, asked int
}

// MayLeaveState reports whether a statement calls a function that sets
// something on its connection, or runs SQL that cannot be seen.
func MayLeaveState(s sqltext.Statement) bool {
	return s.Calls("setseed") || s.Calls("query") || s.Calls("enable_profiling")
}

// NoteDefinitions is told of each statement before it runs, and again once it has committed.
func (db *Database) NoteDefinitions(s sqltext.Statement) {
	db.Formats.NoteDefinitions(s)
	imports := s.Kind == sqltext.Attach || s.Kind == sqltext.Import || s.Kind == sqltext.Extension ||
		(s.Kind == sqltext.Pragma && s.Writes()) || (s.Kind == sqltext.Copy && s.Has("database"))
	defines := s.Is(s.Body, "create") && !s.Is(s.Object(), "table") && MayLeaveState(s)
	if !imports && !defines {
		return
	}
	d := &db.definitions
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stateful, d.known, d.version, d.asked = d.stateful || defines, false, d.version+1, 0
}

// areStateless is false while it is not known. It may read the catalog on c.
func (d *definitions) areStateless(c duck.Conn) bool {
	d.mu.Lock()
	d.asked++
	stateless, scan, version := d.known && !d.stateful, !d.known && !d.stateful && d.asked%scanAfter == 0, d.version
	d.mu.Unlock()
	if !scan {
		return stateless
	}
	found, err := c.Texts(`SELECT sql FROM system.main.duckdb_views() WHERE NOT internal
		UNION ALL SELECT macro_definition FROM system.main.duckdb_functions() WHERE NOT internal`)
	stateful := slices.ContainsFunc(found, func(row []string) bool { return MayLeaveState(sqltext.One(row[0])) })

	d.mu.Lock()
	defer d.mu.Unlock()
	d.stateful, d.known = d.stateful || stateful, err == nil && d.version == version
	return false
}
