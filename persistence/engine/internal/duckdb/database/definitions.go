package database

import (
	"sync"
	"sync/atomic"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// scanAfter is how many reads take the slow path before the definitions are scanned. A scan costs
// about as much as the fast path saves in that many reads.
const scanAfter = 50

// maxPlainSQL is the length past which the fast path saves too little to look for it.
const maxPlainSQL = 8 << 10

// definitions tracks what the views and macros may do behind a query's back.
type definitions struct {
	// vocabulary is nil while it is not known, or if no read can be called plain.
	vocabulary atomic.Pointer[sqltext.Vocabulary]

	mu sync.Mutex
	// stateful is set if a view or macro can leave state, such as a random seed, on the connection
	// that uses it. A seed cannot be removed: setting another would leave only 32 bits of
	// randomness, and uuid() would repeat. The flag is never cleared, since open transactions may
	// still see a dropped definition.
	stateful bool
	// stateKnown and namesKnown say that the last scan still holds for stateful and for vocabulary.
	stateKnown, namesKnown bool
	// version grows whenever unseen definitions may arrive, and asked counts the questions since.
	version, asked int
	// removals counts the statements that may have taken a macro away.
	removals atomic.Int64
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
	defines := s.MayStoreSQL()
	db.Setters.Note(s, imports)
	if s.Kind == sqltext.Detach || (s.Is(0, "drop", "alter") && !s.Is(s.Object(), "table", "view")) {
		db.definitions.removals.Add(1)
	}
	if imports || defines {
		db.definitions.change(imports, defines && !s.Is(s.Object(), "table") && MayLeaveState(s))
	}
}

// ForgetDefinitions is told of a change to the catalog that came from no statement of a client's.
func (db *Database) ForgetDefinitions() {
	db.definitions.change(true, false)
	db.Setters.Forget()
	db.Formats.ForgetDefinitions()
}

func (d *definitions) change(unseen, stateful bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.vocabulary.Store(nil)
	d.stateful, d.stateKnown, d.namesKnown = d.stateful || stateful, d.stateKnown && !unseen, false
	d.version, d.asked = d.version+1, 0
}

// DefinitionsVersion grows whenever a macro or a function may have been added or removed.
func (db *Database) DefinitionsVersion() int {
	db.definitions.mu.Lock()
	defer db.definitions.mu.Unlock()
	return db.definitions.version + int(db.definitions.removals.Load())
}

// IsPlainRead reports whether a statement may run in a snapshot that is kept.
func (db *Database) IsPlainRead(s sqltext.Statement) bool {
	vocabulary := db.definitions.vocabulary.Load()
	return vocabulary != nil && s.IsPlainRead(vocabulary)
}

// AsPlainRead returns the statement of a short script that is one plain read.
func (db *Database) AsPlainRead(script string) (_ sqltext.Statement, ok bool) {
	if len(script) > maxPlainSQL {
		return sqltext.Statement{}, false
	}
	statements, _ := sqltext.Split(script) // the slow path reports an error
	if len(statements) != 1 {
		return sqltext.Statement{}, false
	}
	return statements[0], db.IsPlainRead(statements[0])
}

// MayHideTables reports whether a statement may read a table that it does not name, as through a view.
func (db *Database) MayHideTables(s sqltext.Statement) bool {
	vocabulary := db.definitions.vocabulary.Load()
	return vocabulary == nil || s.Calls("query") || s.Calls("query_table") ||
		s.Any(func(i int) bool { return vocabulary.Opaque[s.Name(i)] })
}

// areStateless reports whether no view or macro can leave state on a connection. It is false while
// that is not known. It may read the catalog on c.
func (d *definitions) areStateless(c duck.Conn) bool {
	d.mu.Lock()
	d.asked++
	stateless, due, version := d.stateKnown && !d.stateful, !d.namesKnown && d.asked%scanAfter == 0, d.version
	d.mu.Unlock()
	if !due {
		return stateless
	}
	vocabulary, stateful, err := scan(c)

	d.mu.Lock()
	defer d.mu.Unlock()
	d.stateful = d.stateful || stateful
	if err == nil && d.version == version {
		d.stateKnown, d.namesKnown = true, true
		d.vocabulary.Store(vocabulary)
	}
	return stateless
}

// scanSQL gives each name, what it is, and for one that a user has defined its SQL.
const scanSQL = `
	SELECT lower(function_name), CASE
			WHEN bool_or(internal) AND NOT bool_and(internal) THEN 'shadow'
			WHEN NOT bool_and(internal) THEN 'opaque'
			WHEN bool_and(function_type IN ('scalar', 'aggregate', 'window')
				AND coalesce(stability, 'CONSISTENT') = 'CONSISTENT' AND has_side_effects IS NOT TRUE) THEN 'pure'
			ELSE 'impure' END,
		string_agg(macro_definition, ' ') FILTER (NOT internal)
	FROM system.main.duckdb_functions() GROUP BY 1
	UNION ALL SELECT keyword_name, 'pure', '' FROM system.main.duckdb_keywords()
	UNION ALL SELECT lower(view_name), 'opaque', sql FROM system.main.duckdb_views() WHERE NOT internal
	UNION ALL SELECT lower(table_name), 'opaque', '' FROM system.main.duckdb_tables() WHERE contains(sql, 'GENERATED ALWAYS')
	UNION ALL SELECT '', 'foreign', '' FROM system.main.duckdb_databases() WHERE type <> 'duckdb'`

// scan reads the definitions. It returns no vocabulary if a macro shadows a built-in function,
// which an operator might call, or if a database can change without a commit of ours.
func scan(c duck.Conn) (_ *sqltext.Vocabulary, stateful bool, err error) {
	rows, err := c.Texts(scanSQL)
	v, usable := &sqltext.Vocabulary{Pure: map[string]bool{}, Opaque: map[string]bool{}}, true
	for _, row := range rows {
		switch name, kind := row[0], row[1]; kind {
		case "pure", "impure":
			pure, seen := v.Pure[name]
			v.Pure[name] = kind == "pure" && (pure || !seen)
		case "opaque":
			v.Opaque[name] = true
		default:
			usable = false
		}
		stateful = stateful || (row[2] != "" && MayLeaveState(sqltext.One(row[2])))
	}
	if !usable {
		return nil, stateful, err
	}
	return v, stateful, err
}
