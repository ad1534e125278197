package engine

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/link"
)

// attachKey starts the key of an ATTACH's change. The database's name follows.
const attachKey = "database "

// fileSchemes name a kind of database and are followed by a path.
var fileSchemes = []string{"duckdb:", "ducklake:", "sqlite:"}

// vetAttach places the file of ATTACH [OR REPLACE] [IF NOT EXISTS] [DATABASE]
// path [AS alias] [(options)], and keeps it read-only for a read-only client.
func (g *guard) vetAttach(v *vetted) error {
	from := 1
	for v.is(from, "or", "replace", "if", "not", "exists", "database") {
		from++
	}
	to := v.after(from)
	for to < len(v.tokens) && !v.is(to, "as") && (!v.is(to, "(") || !v.endsValue(to-1)) {
		to = v.after(to)
	}
	name, err := g.evaluate(v.statement, from, to)
	if err != nil {
		return err
	}
	alias, options := "", to
	if v.is(to, "as") {
		alias, options = v.name(to+1), to+2
	}
	if v.is(1, "or") {
		if alias == "" {
			return refuse("ATTACH OR REPLACE needs AS and the name of the database to replace.")
		}
		if err := g.mayDetach(alias); err != nil {
			return err
		}
		v.irrevocable = true
	}
	v.change = &link.Change{Params: g.query.Params, IfAbsent: v.has("exists")}
	if alias != "" {
		v.change.Key = attachKey + alias
	}
	if name, err = g.placeAttachment(v, name, options); err != nil {
		return err
	}
	v.replace(from, to, quoteLiteral(name))
	if g.query.Access != task.ReadWrite {
		if err := g.attachReadOnly(v, options); err != nil {
			return err
		}
	}
	v.change.SQL = v.sql()
	return nil
}

// endsValue reports whether a parenthesis after the i-th token opens options,
// and not a function's arguments.
func (s statement) endsValue(i int) bool {
	return s.is(i, ")", "?") || s.is(i-1, "$") || strings.ContainsAny(s.word(i), "'$")
}

func (g *guard) placeAttachment(v *vetted, name string, options int) (string, error) {
	if name == "" || strings.HasPrefix(name, link.InMemory) {
		return g.placeInMemory(v, name, options)
	}
	rest := name
	for slices.Contains(fileSchemes, link.Scheme(rest)) {
		rest = rest[len(link.Scheme(rest)):]
	}
	if scheme := link.Scheme(rest); scheme != "" && scheme != "file:" {
		return name, nil
	}
	if kind := v.find(options+1, "type"); kind > 0 && !slices.Contains(fileSchemes, v.name(kind+1)+":") {
		return name, nil // a connection string
	}
	path, _ := g.absolute(rest)
	// The open database itself is left for DuckDB to refuse, or to let be.
	if owner := g.db.protects(path); owner != "" && !slices.Contains(g.db.files.paths(), link.RealPath(path)) {
		return "", refuse("Attaching %s is refused, because it could destroy %s.", path, owner)
	}
	v.change.File = path
	g.db.files.reserve(g, path)
	return strings.TrimSuffix(name, rest) + path, nil
}

// placeInMemory puts an in-memory database in a file, so that it outlives a
// killed engine as :memory: itself does. Most options may not apply to a file.
func (g *guard) placeInMemory(v *vetted, name string, options int) (string, error) {
	if err := g.needsReadWrite("Attaching another in-memory database"); err != nil {
		return "", err
	}
	if v.is(options+1, "compress") && v.find(options+1, ",") < 0 { // as a file is in any case
		v.tokens = v.tokens[:options]
	}
	if options < len(v.tokens) {
		v.change.Volatile = true
		return name, nil
	}
	v.tokens = append(v.tokens, token{gap: " ", text: "(READ_WRITE, STORAGE_VERSION 'latest')"})
	v.change.File = filepath.Join(attachedRoot(g.db.config), rand.Text(), memory+".duckdb")
	return v.change.File, os.MkdirAll(filepath.Dir(v.change.File), 0o700)
}

func attachedRoot(config link.Config) string { return filepath.Join(config.WorkDir, "attached") }

func (g *guard) attachReadOnly(v *vetted, options int) error {
	if options >= len(v.tokens) {
		v.tokens = append(v.tokens, token{gap: " ", text: "(READ_ONLY)"})
		return nil
	}
	saysReadOnly := false
	for i := options; i < len(v.tokens); i++ {
		option := strings.ReplaceAll(v.name(i), "_", "")
		isOn := v.is(i+1, ",", ")") || (v.is(i+1, "true", "1") && v.is(i+2, ",", ")"))
		if option == "readwrite" || (option == "readonly" && !isOn) {
			return g.needsReadWrite("Attaching a database for writing")
		}
		saysReadOnly = saysReadOnly || option == "readonly"
	}
	if !saysReadOnly {
		v.tokens[options].text = "(READ_ONLY, "
	}
	return nil
}

// complete fills in a change that has happened: who made it, and the name that
// DuckDB gave to a database attached without one.
func (g *guard) complete(change *link.Change) error {
	change.ByWriter = g.query.Access == task.ReadWrite
	if change.Key != "" {
		return nil
	}
	names, err := g.conn.texts(`SELECT lower(database_name) FROM system.main.duckdb_databases()
		ORDER BY path IS NOT DISTINCT FROM $1 DESC, database_oid DESC`, varchar(link.RealPath(change.File)))
	if err != nil {
		return err
	}
	change.Key = attachKey + names[0][0]
	return nil
}

func (g *guard) vetDetach(v *vetted) error {
	name := v.name(len(v.tokens) - 1)
	v.change, v.irrevocable = &link.Change{Key: attachKey + name}, true
	return g.mayDetach(name)
}

func (g *guard) mayDetach(name string) error {
	if name == scratch || name == g.db.name {
		return refuse("The database %s cannot be detached or replaced: every client of the daemon relies on it.", name)
	}
	return g.mayUndo(attachKey + name)
}
