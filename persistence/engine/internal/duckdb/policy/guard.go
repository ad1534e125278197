// Package policy turns a statement and a client's rights into a plan that may
// run, or into a refusal. Transactions keep a client from tables; this package
// covers what they do not: files, settings and the instance.
package policy

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/sandbox"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/setval"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/link"
)

const (
	// Scratch is the database that every client may write.
	Scratch = "herd_scratch"
	// Memory is the catalog name that DuckDB gives to :memory:, and to memory.duckdb.
	Memory = "memory"
)

// Instance is what the guards of all calls know about the open DuckDB.
type Instance struct {
	*duck.Database
	Config link.Config
	// Name is the catalog name of the daemon's database, in lower case.
	Name  string
	Files *files.Open
	// Rules builds the sandbox of each call. It is nil while the instance is being set up.
	Rules     *sandbox.Rules
	Additions Additions
	// HasOwnSandbox says that DuckDB's own sandbox is on, by --init-sql or because the engine is sealed.
	HasOwnSandbox bool
	// ServersScratch lists, in lower case, what --init-sql has made in herd_scratch. A team's users
	// share those objects.
	ServersScratch []string
	// Reopened says that the instance was opened read-only, and its database has since been attached for writing.
	Reopened atomic.Bool
	// SettingsLocked says that --init-sql asked for lock_configuration.
	SettingsLocked bool
	// WritersOwn has the keys of the attachments and secrets that writers made, which readers may
	// not remove.
	WritersOwn    sync.Map
	scratchSchema scratchSchema
	// Setters knows whether a view or a macro can call setval.
	Setters setval.Setters
	// Aside lends a second connection, on which an error cannot abort a call's transaction.
	Aside func(at files.Place, use func(duck.Conn) error) error
}

// IsWritable reports whether the database is open for writing.
func (in *Instance) IsWritable() bool { return in.Config.ReadWrite || in.Reopened.Load() }

// Scope is what a guard knows of the call that it serves.
type Scope struct {
	identity.Rights
	Params []op.Param
	Place  files.Place
	// NotesDir is the client's folder of notes.
	NotesDir string
}

// ScopeOf returns the scope of a request. On a branch, a call writes to nothing but that and herd_scratch.
func ScopeOf(request op.Request) Scope {
	rights := request.Rights
	switch {
	case request.Branch.ID == "":
	case rights.Access == identity.ReadWrite || rights.WritesBranches:
		rights.Access = identity.ReadOnly
	default:
		rights.Access = identity.ScratchOnly
	}
	return Scope{Rights: rights, Params: request.Params(), Place: files.PlaceOf(request), NotesDir: request.Notes.Dir}
}

// Guard decides what one call may run on its connection.
type Guard struct {
	Instance *Instance
	Conn     duck.Conn
	Scope
	// StandIn, if set, lets SQLite files and workbooks be attached. It returns a DuckDB file that shows their
	// tables, or "" for a file that needs none.
	StandIn func(path string) (string, error)
	// Detaches, if set, reports whether the transaction has a DETACH. Listing the catalog in that
	// transaction would make the DETACH fail.
	Detaches func() bool
	// MayHaveTemporary says that the call or its session may have made TEMP objects.
	MayHaveTemporary bool

	box      *sandbox.Sandbox
	releases []func()
}

// Close releases the files that the call reserved in order to attach them.
func (g *Guard) Close() {
	for _, release := range g.releases {
		release()
	}
	g.releases = nil
}

// Plan is a statement that may run, rewritten where it had to be.
type Plan struct {
	sqltext.Statement
	// Files are the files and folders that it writes.
	Files []string
	// Irrevocable is set if a rollback would not undo the statement. Files do not count.
	Irrevocable bool
	// Change is set if the next engine must repeat it.
	Change *link.Change
}

// Vet checks a statement before DuckDB binds it, as binding can already write.
func (g *Guard) Vet(s sqltext.Statement) (Plan, error) {
	p := Plan{Statement: s.Clone()}
	if s.Kind == sqltext.Unknown || (s.Body > 0 && !readsOrWritesData(s)) {
		return p, unsupported(s)
	}
	if err := cmp.Or(g.vetFunctions(s), g.vetShared(s)); err != nil {
		return p, err
	}
	if err := cmp.Or(g.vetOptions(s), g.vetTemporaryUse(s)); err != nil {
		return p, err
	}
	if err := g.placeFiles(&p); err != nil {
		return p, err
	}
	var err error
	switch s.Kind {
	case sqltext.Setting, sqltext.Pragma:
		err = g.vetSetting(&p)
	case sqltext.Attach:
		err = g.vetAttach(&p)
	case sqltext.Detach:
		err = g.vetDetach(&p)
	case sqltext.Extension:
		err = g.vetExtension(&p)
	case sqltext.Secret:
		err = g.vetSecret(&p)
	case sqltext.Maintenance:
		err = g.vetMaintenance(&p)
	}
	if err != nil {
		return p, err
	}
	if err := cmp.Or(g.vetScratchUse(s), g.ownScratch(&p)); err != nil {
		return p, err
	}
	if err := g.vetHiddenSetval(p); err != nil {
		return p, err
	}
	g.qualifyScratch(&p)
	return p, g.keepFileNames(&p)
}

func readsOrWritesData(s sqltext.Statement) bool {
	return s.Kind == sqltext.Query || s.Kind == sqltext.Write || s.Kind == sqltext.Copy
}

func unsupported(s sqltext.Statement) error {
	return refuse("duckherd does not run this kind of statement (%.60s …), because it cannot supervise what it does.",
		s.Text(0, s.Body+2))
}

// typesOf lists the types that DuckDB's parser may give to each kind of statement. If DuckDB and
// the guard disagree about what a statement is, it is refused.
var typesOf = map[sqltext.Kind][]duck.StatementType{
	sqltext.Query: dataTypes,
	sqltext.Write: dataTypes,
	sqltext.Copy: {
		duck.CopyStatement, duck.CopyDatabaseStatement, duck.PragmaStatement,
		duck.ExplainStatement, duck.PrepareStatement, duck.MultiStatement,
	},
	sqltext.Export:      {duck.ExportStatement},
	sqltext.Import:      {duck.PragmaStatement, duck.CreateStatement},
	sqltext.Setting:     {duck.SetStatement, duck.MultiStatement},
	sqltext.Pragma:      {duck.SelectStatement, duck.SetStatement, duck.PragmaStatement},
	sqltext.Attach:      {duck.AttachStatement},
	sqltext.Detach:      {duck.DetachStatement},
	sqltext.Extension:   {duck.LoadStatement},
	sqltext.Secret:      {duck.CreateStatement, duck.DropStatement},
	sqltext.Maintenance: {duck.CallStatement, duck.VacuumStatement, duck.AnalyzeStatement},
}

var dataTypes = []duck.StatementType{
	duck.SelectStatement, duck.CallStatement, duck.ExplainStatement,
	duck.InsertStatement, duck.UpdateStatement, duck.DeleteStatement, duck.MergeStatement,
	duck.CreateStatement, duck.AlterStatement, duck.DropStatement, duck.PrepareStatement, duck.ExecuteStatement,
	duck.MultiStatement, // PIVOT, and some ALTERs
}

// Prepare binds a plan and its parameters, and checks what only binding reveals.
func (g *Guard) Prepare(p Plan) (duck.Prepared, error) {
	prepared, err := g.Conn.Prepare(p.SQL())
	if err != nil {
		return duck.Prepared{}, err
	}
	if err := g.Bind(prepared, p); err != nil {
		prepared.Close()
		return duck.Prepared{}, err
	}
	return prepared, nil
}

// Bind is [Guard.Prepare] for a plan that DuckDB has prepared already.
func (g *Guard) Bind(prepared duck.Prepared, p Plan) error {
	if !slices.Contains(typesOf[p.Kind], prepared.Type()) {
		return unsupported(p.Statement)
	}
	params, err := inSessionZone(g.Conn, g.Params) // now, since the script may have set the zone
	if err != nil {
		return err
	}
	if err := prepared.Bind(params); err != nil || (!prepared.BindsLate() && !g.mayHideWork(p)) {
		return err
	}
	return g.vetOperators(p)
}

// evaluate returns the string that some tokens of a statement stand for.
func (g *Guard) evaluate(s sqltext.Statement, from, to int) (string, error) {
	if literal, ok := s.String(from); ok && to == from+1 {
		return literal, nil
	}
	return g.Evaluate(s.Text(from, to))
}

// Evaluate returns the string that an expression stands for.
func (g *Guard) Evaluate(expression string) (string, error) {
	if err := g.refuseSetval(expression); err != nil {
		return "", err
	}
	return g.compute(expression)
}

// compute is [Guard.Evaluate] for an expression that is known not to call setval.
func (g *Guard) compute(expression string) (string, error) {
	p := Plan{Statement: sqltext.One("SELECT (" + expression + ")::VARCHAR")}
	if err := g.ownScratch(&p); err != nil {
		return "", err
	}
	prepared, err := g.Prepare(p)
	if err != nil {
		return "", err
	}
	defer prepared.Close()
	value, err := prepared.Texts()
	if err != nil {
		return "", err
	}
	return value[0][0], nil
}

// computeAside is [Guard.compute] on a second connection, where an error cannot abort the call's transaction.
func (g *Guard) computeAside(expression string) (value string, err error) {
	err = g.Instance.Aside(g.Place, func(c duck.Conn) (err error) {
		value, err = (&Guard{Instance: g.Instance, Conn: c, Scope: g.Scope}).compute(expression)
		return err
	})
	return value, err
}
