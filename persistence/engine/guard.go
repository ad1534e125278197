package engine

import (
	"fmt"
	"slices"
	"strings"

	bindings "github.com/duckdb/duckdb-go-bindings"
	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/link"
)

// guard decides what one call may run. Transactions keep it from tables (see
// mode); the guard covers what they do not: files, settings and the instance.
type guard struct {
	db    *instance
	conn  conn
	query task.Query
}

// vetted is a statement that may run, rewritten where it had to be.
type vetted struct {
	statement
	// copies counts the COPY … TO targets that were checked.
	copies int
	// irrevocable says that a rollback would not undo it.
	irrevocable bool
	// change is set if the next engine must repeat it.
	change *link.Change
}

func refuse(format string, args ...any) error {
	return &task.Mistake{Type: permissionError, Message: fmt.Sprintf(format, args...)}
}

func (g *guard) needsReadWrite(what string) error {
	switch g.query.Access {
	case task.ReadWrite:
		return nil
	case task.ScratchOnly:
		return refuse("%s is refused because this tool is read-only. It needs `writes: true` in the tools file, and --read-write.", what)
	}
	return refuse("%s is refused because this client is read-only. "+
		"It needs --read-write, on duckherd serve too if that runs the daemon. Tables can always be kept in herd_scratch.", what)
}

// ownsDatabase reports whether the call may write to the daemon's database.
func (g *guard) ownsDatabase() bool {
	return g.query.Access == task.ReadWrite || (g.query.Access == task.ReadOnly && g.db.config.Database == link.InMemory)
}

// vet checks a statement before DuckDB binds it, as binding can already write.
func (g *guard) vet(s statement) (vetted, error) {
	v := vetted{statement: s.clone()}
	if s.tokens == nil {
		return v, nil
	}
	class := s.class()
	if class == unknown || (s.body > 0 && class != read && class != write && class != copying) {
		return v, s.unsupported()
	}
	if err := g.vetFunctions(s); err != nil {
		return v, err
	}
	if err := g.placeFiles(&v); err != nil {
		return v, err
	}
	if class == attach || class == secret {
		if err := g.inlineVariables(&v); err != nil {
			return v, err
		}
	}
	var err error
	switch class {
	case setting, pragma:
		err = g.vetSetting(&v)
	case attach:
		err = g.vetAttach(&v)
	case detach:
		err = g.vetDetach(&v)
	case extension:
		err = g.vetExtension(&v)
	case secret:
		err = g.vetSecret(&v)
	case maintenance:
		err = g.vetMaintenance(&v)
	}
	return v, err
}

func (s statement) unsupported() error {
	opening := s.text(0, min(len(s.tokens), s.body+2))
	if s.tokens == nil {
		opening = strings.Fields(s.plain)[0]
	}
	return refuse("duckherd does not run this kind of statement (%.60s …), because it cannot supervise what it does.", opening)
}

// kindsOf is what DuckDB's parser must make of each class of statement. A
// statement that it reads otherwise than the guard did is refused.
var kindsOf = map[class][]mapping.StatementType{
	read:  dataKinds,
	write: dataKinds,
	copying: {
		mapping.StatementTypeCopy, bindings.StatementTypeCopyDatabase, mapping.StatementTypePragma,
		mapping.StatementTypeExplain, mapping.StatementTypePrepare, mapping.StatementTypeMulti,
	},
	export:      {mapping.StatementTypeExport},
	importing:   {mapping.StatementTypePragma},
	setting:     {mapping.StatementTypeSet, mapping.StatementTypeMulti},
	pragma:      {mapping.StatementTypeSelect, mapping.StatementTypeSet, mapping.StatementTypePragma},
	attach:      {mapping.StatementTypeAttach},
	detach:      {mapping.StatementTypeDetach},
	extension:   {mapping.StatementTypeLoad},
	secret:      {mapping.StatementTypeCreate, mapping.StatementTypeDrop},
	maintenance: {mapping.StatementTypeCall, mapping.StatementTypeVacuum, mapping.StatementTypeAnalyze},
}

var dataKinds = []mapping.StatementType{
	mapping.StatementTypeSelect, mapping.StatementTypeCall, mapping.StatementTypeExplain,
	mapping.StatementTypeInsert, mapping.StatementTypeUpdate, mapping.StatementTypeDelete, bindings.StatementTypeMergeInto,
	mapping.StatementTypeCreate, mapping.StatementTypeAlter, mapping.StatementTypeDrop,
	mapping.StatementTypePrepare, mapping.StatementTypeExecute,
	mapping.StatementTypeMulti, // PIVOT, and some ALTERs
}

// prepare binds a vetted statement, and checks what only binding reveals.
func (g *guard) prepare(v vetted) (_ prepared, err error) {
	params, err := inSessionZone(g.conn, g.query.Params) // now, since the script may have set the zone
	if err != nil {
		return prepared{}, err
	}
	strangers := g.db.strangers.Load()
	p, err := g.conn.prepare(v.sql())
	if err != nil {
		return prepared{}, err
	}
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	if !slices.Contains(kindsOf[v.class()], p.kind()) {
		return prepared{}, v.unsupported()
	}
	if v.tokens == nil {
		if err := p.usesAll(params); err != nil {
			return prepared{}, err
		}
	}
	if err := p.bind(params); err != nil {
		return prepared{}, err
	}
	if g.db.strangerSince(strangers) || p.bindsLate() || v.mayHideWork() {
		return p, g.vetPlan(v)
	}
	return p, nil
}
