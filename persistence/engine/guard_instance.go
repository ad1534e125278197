package engine

import (
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/link"
)

func (g *guard) vetExtension(v *vetted) error {
	if g.db.sandboxed() {
		return refuse("Extensions cannot be installed or loaded under --allow-dir. Load them in --init-sql.")
	}
	v.change = g.instanceChange(v)
	if v.verb() == "install" {
		return g.needsReadWrite("INSTALL, which writes a file,")
	}
	return nil
}

func (g *guard) vetSecret(v *vetted) error {
	v.change = g.instanceChange(v)
	if v.change != nil && (v.verb() == "create" || v.has("temporary")) {
		if v.verb() == "drop" || v.has("replace") {
			return g.mayUndo(v.change.Key)
		}
		return nil
	}
	v.irrevocable = true
	return g.needsReadWrite("Changing a secret that may be stored in a file (one that is not TEMPORARY)")
}

// inlineVariables puts their values in the place of a call's variables, which
// the next engine would lack as it repeats the statement.
func (g *guard) inlineVariables(v *vetted) error {
	for i := len(v.tokens) - 1; i > 0; i-- {
		if v.name(i-1) != "getvariable" || !v.is(i, "(") || v.is(i-2, ".") {
			continue
		}
		end := v.after(i)
		value, err := g.evaluate(v.statement, i-1, end)
		if err != nil {
			return err
		}
		if value != "" { // or it may be NULL
			v.tokens = slices.Replace(v.tokens, i-1, end, token{gap: " ", text: quoteLiteral(value)})
		}
	}
	return nil
}

// mayUndo keeps a reader from taking away what a writer or --init-sql set up.
func (g *guard) mayUndo(key string) error {
	if _, byWriter := g.db.writersOwn.Load(key); byWriter {
		return g.needsReadWrite("Removing or replacing the " + key + ", which others rely on,")
	}
	return nil
}

// instanceChange returns what repeats a statement about an extension or a
// secret, or nil if its effect is on disk.
func (g *guard) instanceChange(v *vetted) *link.Change {
	switch {
	case v.verb() == "install" || v.has("persistent") || v.find(0, "in") >= 0:
		return nil
	case v.verb() == "load":
		return &link.Change{Key: v.sql(), SQL: v.sql(), IfAbsent: true}
	}
	name := v.object() + 1
	for v.is(name, "if", "not", "exists") {
		name++
	}
	key := v.name(name)
	if key == "(" { // DuckDB names an unnamed secret after its type
		key = "__default_" + v.name(v.find(name+1, "type")+1)
	}
	if v.verb() == "drop" {
		return &link.Change{Key: "secret " + key}
	}
	return &link.Change{Key: "secret " + key, SQL: v.sql(), Params: g.query.Params, IfAbsent: v.has("exists")}
}

func (g *guard) vetMaintenance(v *vetted) error {
	if v.is(0, "force") {
		v.tokens = v.tokens[1:] // it would hold up every other client's next transaction
	}
	if g.ownsDatabase() || v.name(1) == scratch {
		return nil
	}
	return g.needsReadWrite(strings.ToUpper(v.verb()))
}
