package lens

import (
	"slices"
	"sync"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// maxWorlds bounds the policies whose worlds are remembered, and maxOwn the tables that callers are known to have made.
const maxWorlds, maxOwn = 64, 100_000

// Memory spares the calls of an engine the reading of its catalog. The zero value is ready.
type Memory struct {
	mu sync.Mutex
	// worlds are those of one version of the database.
	version int
	worlds  map[worldKey]*world
	// functions are those of one version of the definitions.
	definitions int
	functions   *functions
	// own has the tables that callers have made, by their folded names.
	own map[string][]ownTable
}

type worldKey struct {
	stamp   string
	isLocal bool
}

// ownTable is a table that was made under a policy, and so of nothing but what that shows.
type ownTable struct{ stamp, oid string }

// world returns the catalog of the open transaction under the call's policy.
func (l *Lens) world() (_ *world, isRemembered bool, err error) {
	m, rules := l.memory, l.guard.Policy
	key, definitions := worldKey{rules.Stamp, l.guard.Caller.IsLocal()}, l.db.DefinitionsVersion()
	var known *functions
	m.mu.Lock()
	if l.seesKnownCatalog() {
		if w := m.worlds[key]; w != nil && m.version == l.version && m.definitions == definitions {
			m.mu.Unlock()
			return w, true, nil
		}
		if m.definitions == definitions {
			known = m.functions
		}
	}
	m.mu.Unlock()

	if known == nil {
		if known, err = readFunctions(l.guard.Conn); err != nil {
			return nil, false, err
		}
	}
	w, err := readWorld(l.guard, func(name, oid string) bool { return m.isOwn(name, ownTable{rules.Stamp, oid}) })
	if err != nil {
		return nil, false, err
	}
	w.functions = known
	w.apply(rules)

	m.mu.Lock()
	defer m.mu.Unlock()
	if l.seesKnownCatalog() && w.unmatched == nil { // or a later file with the same rules would get these lines
		if m.worlds == nil || m.version != l.version || m.definitions != definitions || len(m.worlds) == maxWorlds {
			m.worlds = map[worldKey]*world{}
		}
		m.version, m.definitions, m.functions, m.worlds[key] = l.version, definitions, known, w
	}
	return w, false, nil
}

func (m *Memory) isOwn(name string, table ownTable) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Contains(m.own[sqltext.Fold(name)], table)
}

// noteOwn is told of a table that the open transaction has just made. No other table ever gets its oid.
func (m *Memory) noteOwn(guard *policy.Guard, path []string) error {
	oids, err := guard.Conn.Texts(`SELECT table_oid::VARCHAR FROM system.main.duckdb_tables()
		WHERE database_name = $1 AND schema_name = $2 AND table_name = $3`,
		duck.Text(path[0]), duck.Text(path[len(path)-2]), duck.Text(path[len(path)-1]))
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.own == nil {
		m.own = map[string][]ownTable{}
	}
	if name := sqltext.Fold(path[len(path)-1]); len(oids) == 1 && len(m.own) < maxOwn {
		earlier := m.own[name][max(len(m.own[name])-maxWorlds, 0):]
		m.own[name] = append(earlier, ownTable{guard.Policy.Stamp, oids[0][0]})
	}
	return err
}

// Disown is told of each statement before it runs, with the stamp of its lens or "". A table that is written under
// other rules may then hold more than its maker sees, and is no longer treated as theirs.
func (m *Memory) Disown(s sqltext.Statement, stamp string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.own) == 0 || s.Is(0, "create") { // a new table has a new oid
		return
	}
	for _, target := range s.Targets() {
		if name := sqltext.Fold(target[len(target)-1]); m.own[name] != nil {
			m.own[name] = slices.DeleteFunc(m.own[name], func(t ownTable) bool { return t.stamp != stamp })
		}
	}
}
