package policy

import (
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/link"
)

func (g *Guard) vetExtension(p *Plan) error {
	if g.Instance.Sandboxed() {
		return refuse("Extensions cannot be installed or loaded under --allow-dir. Load them in --init-sql.")
	}
	p.Change = g.instanceChange(p)
	if p.Verb() == "install" {
		return g.NeedsReadWrite("INSTALL, which writes a file,")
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
	return g.NeedsReadWrite("Changing a secret that may be stored in a file (one that is not TEMPORARY)")
}

// inlineVariables puts their values in the place of a call's variables, which
// the next engine would lack as it repeats the statement.
func (g *Guard) inlineVariables(p *Plan) error {
	for call := range p.CallsOf(func(name string) bool { return name == "getvariable" }) {
		value, err := g.evaluate(p.Statement, call.From, call.To)
		if err != nil {
			return err
		}
		if value != "" { // or it may be NULL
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

// instanceChange returns what repeats a statement about an extension or a
// secret, or nil if its effect is on disk.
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
	return &link.Change{Key: "secret " + key, SQL: sql, Params: g.Query.Params, IfAbsent: p.Has("exists")}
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
