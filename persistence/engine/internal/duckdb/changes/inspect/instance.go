// Package inspect asks DuckDB what a database holds: its catalog, the columns and
// keys of its tables, and whether some SQL binds. Finding a change and undoing one both need that.
package inspect

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/link"
)

// Instance is what the connections to one instance of DuckDB share. It is safe for concurrent use.
type Instance struct {
	db *duck.Database
	// fixed names the databases that stay attached as long as the instance lasts.
	fixed []string
	// home is the database and schema in which a client's plain names are found.
	home stored.Path

	listeners sync.Map // int64 → duck.Scalar
	// defining guards valueFunctions, which has the name of each function from [Instance.ValueFunction] by its type.
	defining       sync.Mutex
	valueFunctions map[string]string

	described cache[xxh3.Uint128, stored.Table]
	sizes     cache[string, Size]

	// Learn must come before the first write.
	Learn    func() error
	keywords []string
	// Few databases have triggers, macros or unstable checks, and listing them takes longer than a
	// small write. Each flag is set once a fixed database may have one.
	hasTriggers, hasMacros, hasUnstableChecks atomic.Bool
	// stableFunctions returns the built-in functions whose result depends only on their arguments.
	stableFunctions func() map[string]bool
	learnMacros     sync.Once
}

// NewInstance defines duckherd's functions in an instance.
func NewInstance(db *duck.Database, fixed []string, home stored.Path) (*Instance, error) {
	in := &Instance{db: db, fixed: fixed, home: home, valueFunctions: map[string]string{}}
	in.Learn, in.stableFunctions = sync.OnceValue(in.learn), sync.OnceValue(in.readStableFunctions)
	return in, in.defineFunctions()
}

// Connect opens a connection of duckherd's own, which sees only what has been committed. The caller closes it.
func (in *Instance) Connect() Conn { return Conn{Conn: in.db.Connect(), Instance: in} }

// learn asks on a connection of its own, since listing triggers makes a
// transaction use every attached database, and then none can be detached in it.
func (in *Instance) learn() error {
	c := in.Connect()
	defer c.Close()
	words, wordsErr := c.Table("SELECT keyword_name FROM system.main.duckdb_keywords() WHERE keyword_category <> " +
		"'unreserved'")
	in.keywords = slices.Concat(words...)
	if trigger, err := c.Text("SELECT trigger_name FROM system.main.duckdb_triggers()"); err != nil || trigger != "" {
		in.hasTriggers.Store(true)
	}
	checks, err := c.listChecks()
	if len(checks) > 0 {
		in.hasUnstableChecks.Store(true)
	}
	return errors.Join(wordsErr, err)
}

// Expect must be given each statement that may create an object, before it runs.
func (in *Instance) Expect(s sqltext.Statement) {
	unseen := s.Kind == sqltext.Import || s.Kind == sqltext.Copy
	if unseen || s.Has("trigger") {
		in.hasTriggers.Store(true)
	}
	if unseen || s.Has("macro", "function") {
		in.hasMacros.Store(true)
	}
	if unseen || (s.Has("check") && in.callsUnstable(s)) {
		in.hasUnstableChecks.Store(true)
	}
}

// MayHaveTriggers is false if a database is sure to have none.
func (in *Instance) MayHaveTriggers(database string) bool {
	return in.hasTriggers.Load() || !in.IsFixed(database)
}

// MayHaveMacros is false if a database is sure to have none.
func (in *Instance) MayHaveMacros(database string) bool {
	in.learnMacros.Do(func() {
		c := in.Connect()
		defer c.Close()
		macro, err := c.Text("SELECT function_name FROM system.main.duckdb_functions() WHERE NOT internal AND " +
			"database_name <> 'system'")
		if err != nil || macro != "" {
			in.hasMacros.Store(true)
		}
	})
	return in.hasMacros.Load() || !in.IsFixed(database)
}

// IsFixed reports whether a database stays attached as long as the instance lasts.
func (in *Instance) IsFixed(database string) bool {
	return slices.ContainsFunc(in.fixed, func(name string) bool { return strings.EqualFold(name, database) })
}

var plainName = regexp.MustCompile(`^[\pL_][\pL\d_]*$`)

// Name returns the shortest name by which a client can refer to a path.
func (in *Instance) Name(p stored.Path) string {
	if len(p) > 1 && link.IsUsersScratch(p[0]) { // its real name is secret
		p = append(stored.Path{"herd_scratch"}, p[1:]...)
	}
	switch {
	case len(p) == 3 && p[:2].Key() == in.home.Key():
		p = p[2:]
	case len(p) == 3 && p[1] == "main" && p[:1].Key() != in.home[:1].Key():
		p = stored.Path{p[0], p[2]}
	case len(p) > 1 && p[:1].Key() == in.home[:1].Key() && !in.IsFixed(p[1]):
		p = p[1:]
	}
	parts := slices.Clone(p)
	for i, part := range parts {
		if !plainName.MatchString(part) || slices.Contains(in.keywords, strings.ToLower(part)) {
			parts[i] = sqltext.Identifier(part)
		}
	}
	return strings.Join(parts, ".")
}

// cache forgets everything when it is full. Its zero value is ready for concurrent use.
type cache[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

func (c *cache[K, V]) get(key K) (value V, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	value, known = c.values[key]
	return value, known
}

func (c *cache[K, V]) put(key K, value V) {
	const most = 256
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.values == nil || len(c.values) == most {
		c.values = map[K]V{}
	}
	c.values[key] = value
}

func (c *cache[K, V]) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.values = nil
}
