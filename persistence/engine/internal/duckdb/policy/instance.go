package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/sandbox"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/link"
	"github.com/duckherd/duckherd/persistence/system"
)

func (g *Guard) vetExtension(p *Plan) error {
	if g.Instance.Config.Sealed {
		return refuse("Extensions cannot be installed or loaded under --allow-dir or --listen. %s", NeedsExtension)
	}
	p.Change = g.instanceChange(p)
	refusal := g.checkExtension(p.Statement)
	if p.Verb() == "install" {
		return both(g.NeedsReadWrite("INSTALL, which writes a file,"), refusal)
	}
	return refusal
}

// checkExtension keeps a sandboxed call to the extensions that it already has, or
// with the network to files that are within its reach.
func (g *Guard) checkExtension(s sqltext.Statement) error {
	switch {
	case g.sandbox() == nil:
		return nil
	case g.Reach.Network:
		return g.checkExtensionFiles(s)
	}
	if s.Verb() == "load" && s.Len() == 2 {
		name, err := g.Conn.Text(`SELECT extension_name FROM system.main.duckdb_extensions()
			WHERE extension_name = $1 AND install_mode = 'STATICALLY_LINKED'`, duck.Text(s.Name(1)))
		if err != nil || name != "" || slices.Contains(g.Instance.Additions.SetUpExtensions, s.Name(1)) {
			return err
		}
	}
	return refuse("This client may not install or load an extension, and CSV, JSON, Parquet, "+
		"xlsx and SQLite are read without an extension. %s",
		NeedsExtension)
}

func (g *Guard) checkExtensionFiles(s sqltext.Statement) error {
	for i := 1; i < s.Len(); i++ {
		name, isString := s.String(i)
		if !isString {
			name = sqltext.Unquote(s.Token(i))
		}
		if _, local := files.Absolute(name, ""); local && strings.ContainsAny(name, system.Separators+"~") {
			if _, err := g.resolve(name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *Guard) vetSecret(p *Plan) error {
	if err := g.inlineVariables(p); err != nil {
		return err
	}
	p.Change = g.instanceChange(p)
	if p.Change != nil && (p.Verb() == "create" || p.Has("temporary")) {
		if p.Verb() == "drop" || p.Has("replace") {
			return g.mayRemove(p.Change.Key)
		}
		return nil
	}
	p.Irrevocable = true
	return both(g.NeedsReadWrite("Changing a secret that may be stored in a file (one that is not TEMPORARY)"),
		g.checkStoredSecret(p.Statement))
}

// checkStoredSecret keeps a call without the network from the secrets that DuckDB stores.
func (g *Guard) checkStoredSecret(s sqltext.Statement) error {
	if g.Reach.HasNetwork() || (s.Verb() == "drop" && !g.hasClosedSecrets()) {
		return nil
	}
	return refuse("DuckDB stores its secrets outside this client's reach, and they are for the network. %s",
		sandbox.NeedsNetwork)
}

// both joins two refusals, so that the person learns of both missing flags at once.
func both(first, second error) error {
	if first == nil || second == nil {
		return cmp.Or(first, second)
	}
	return refuse("%v %v", first, second)
}

// inlineVariables replaces each getvariable() with its value. The next engine repeats the
// statement, and will not have the variable.
func (g *Guard) inlineVariables(p *Plan) error {
	for call := range p.CallsOf(func(name string) bool { return name == "getvariable" }) {
		value, err := g.evaluate(p.Statement, call.From, call.To)
		if err != nil {
			return err
		}
		if value != "" { // an empty value may be NULL
			p.Replace(call.From, call.To, sqltext.Literal(value))
		}
	}
	p.Statement = p.Reread()
	return nil
}

// mayRemove keeps a reader from taking away what a writer or --init-sql set up.
func (g *Guard) mayRemove(key string) error {
	if _, byWriter := g.Instance.WritersOwn.Load(key); byWriter {
		return g.NeedsReadWrite("Removing or replacing the " + key + ", which others rely on,")
	}
	return nil
}

// instanceChange returns the change by which the next engine repeats a statement about an extension
// or a secret. It returns nil if the statement's effect is on disk.
func (g *Guard) instanceChange(p *Plan) *link.Change {
	sql := p.Text(0, p.Len())
	switch {
	case p.Verb() == "install" || p.Has("persistent") || p.Find(0, "in") >= 0:
		return nil
	case p.Verb() == "load":
		return &link.Change{Key: sql, SQL: sql, IfAbsent: true}
	}
	name := p.Skip(p.Object()+1, "if", "not", "exists")
	key := p.Name(name)
	if key == "(" { // DuckDB names an unnamed secret after its type
		key = "__default_" + p.Name(p.Find(name+1, "type")+1)
	}
	if p.Verb() == "drop" {
		return &link.Change{Key: "secret " + key}
	}
	return &link.Change{Key: "secret " + key, SQL: sql, Params: g.Params, IfAbsent: p.Has("exists")}
}

func (g *Guard) vetMaintenance(p *Plan) error {
	verb, database := p.Verb(), p.Name(p.Skip(0, "force")+1)
	if p.Is(0, "force") {
		p.Replace(0, 1, "") // it would hold up every other client's next transaction
	}
	if g.OwnsDatabase() || database == Scratch {
		return nil
	}
	return g.NeedsReadWrite(strings.ToUpper(verb))
}
