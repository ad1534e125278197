package policy

import (
	"cmp"
	"crypto/rand"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/link"
)

// AttachKey starts the key of an ATTACH's change. The database's name follows.
const AttachKey = "database "

// fileSchemes name a kind of database and are followed by a path.
var fileSchemes = []string{"duckdb:", "ducklake:", "sqlite:"}

// attachment is the parts of ATTACH [OR REPLACE] [IF NOT EXISTS] [DATABASE] path [AS alias] [(options)].
type attachment struct {
	path    sqltext.Span
	name    string
	alias   string
	options int
}

func (g *Guard) readAttach(p *Plan) (a attachment, err error) {
	if err := g.inlineVariables(p); err != nil {
		return a, err
	}
	from := p.Skip(1, "or", "replace", "if", "not", "exists", "database")
	to := p.After(from)
	// A parenthesis after a value opens the options. After a name it opens a function's arguments.
	endsValue := func(i int) bool {
		return p.Is(i, ")", "?") || p.Is(i-1, "$") || strings.ContainsAny(p.Token(i), "'$")
	}
	for to < p.Len() && !p.Is(to, "as") && (!p.Is(to, "(") || !endsValue(to-1)) {
		to = p.After(to)
	}
	a.path, a.options = sqltext.Span{From: from, To: to}, to
	if p.Is(to, "as") {
		a.alias, a.options = p.Name(to+1), to+2
	}
	a.name, err = g.evaluate(p.Statement, from, to)
	return a, err
}

// vetAttach refuses an attachment that would change what other clients' names mean. It makes the
// attachments of a read-only client read-only.
func (g *Guard) vetAttach(p *Plan) error {
	a, err := g.readAttach(p)
	if err != nil {
		return err
	}
	schema, err := g.Conn.Text(`SELECT schema_name FROM system.main.duckdb_schemas()
		WHERE lower(schema_name) = lower($1) AND NOT internal AND parent_schema IS NULL
			AND lower(database_name) IN ($2, lower(system.main.current_database()))`,
		duck.Text(cmp.Or(a.alias, defaultAlias(a.name))), duck.Text(g.Instance.Name))
	if err != nil {
		return err
	}
	if schema != "" {
		return refuse("A database cannot be attached as %s, because a schema has that name, "+
			"and its tables' names would become ambiguous for every client. Choose another: ATTACH … AS %s.",
			sqltext.Identifier(schema), sqltext.Identifier(schema+"_db"))
	}
	return g.planAttach(p, a)
}

// defaultAlias returns the name that DuckDB gives to a database: that of its file, up to the first dot.
func defaultAlias(path string) string {
	stem, _, _ := strings.Cut(strings.TrimLeft(filepath.Base(withoutFileSchemes(path)), "."), ".")
	return stem
}

func (g *Guard) planAttach(p *Plan, a attachment) error {
	if p.Is(1, "or") {
		if a.alias == "" {
			return refuse("ATTACH OR REPLACE needs AS and the name of the database to replace.")
		}
		if err := g.mayDetach(a.alias); err != nil {
			return err
		}
		p.Irrevocable = true
	}
	p.Change = &link.Change{Params: g.Params, IfAbsent: p.Has("exists")}
	if a.alias != "" {
		p.Change.Key = AttachKey + a.alias
	}
	name, err := g.placeAttachment(p, a)
	if err != nil {
		return err
	}
	done, err := g.attachStandIn(p, a)
	// Reserve the file only now, since the check above skips files that count as open.
	if p.Change.File != "" {
		g.releases = append(g.releases, g.Instance.Files.Reserve(p.Change.File))
	}
	if done || err != nil {
		return err
	}
	if err := g.vetStorage(p, a); err != nil {
		return err
	}
	p.Replace(a.path.From, a.path.To, sqltext.Literal(name))
	if g.Access != identity.ReadWrite {
		if err := g.attachReadOnly(p, a.options); err != nil {
			return err
		}
	} else if g.Instance.Reopened.Load() && !strings.Contains(name, "://") { // DuckDB only reads a remote file
		p.Statement = AttachForWriting(p.Reread())
	}
	if a.isInMemory() {
		setFileOptions(p, a)
	}
	p.Change.SQL = p.SQL()
	return nil
}

func (a attachment) isInMemory() bool {
	return a.name == "" || strings.HasPrefix(a.name, link.InMemory)
}

// listOptions returns the tokens of each option: its name, and then its value.
func (a attachment) listOptions(p *Plan) (options []sqltext.Span) {
	for from, end := a.options+1, p.Len()-1; from < end; {
		to := p.Find(from, ",")
		if to < 0 {
			to = end
		}
		options, from = append(options, sqltext.Span{From: from, To: to}), to+1
	}
	return options
}

// setOptions puts some options in the place of those that the statement has.
func (a attachment) setOptions(p *Plan, options ...string) {
	if a.options < p.Len() {
		p.Replace(a.options, p.Len(), "")
	}
	p.Append("(" + strings.Join(options, ", ") + ")")
}

// safeOptions are the options of a DuckDB file under which a commit is recorded and survives a
// killed engine.
var safeOptions = []string{
	"block_size", "compress", "default_table", "encryption_cipher", "encryption_key", "encryption_version",
	"read_only", "read_write", "readonly", "readwrite", "row_group_size", "storage_version", "type",
}

// vetStorage refuses options that are not in safeOptions, and records the key of an encrypted file.
func (g *Guard) vetStorage(p *Plan, a attachment) (err error) {
	scheme, kind := layout.Scheme(a.name), p.Find(a.options+1, "type")
	if p.Change.File == "" || (scheme != "duckdb:" && slices.Contains(fileSchemes, scheme)) ||
		(kind > 0 && p.Name(kind+1) != "duckdb") {
		return nil
	}
	for _, option := range a.listOptions(p) {
		name := p.Name(option.From)
		if !slices.Contains(safeOptions, name) {
			return refuse("The option %s of ATTACH is refused, because duckherd could not promise that a "+
				"write which it reports as committed is kept and recorded. The options are: %s.",
				strings.ToUpper(name),
				strings.ToUpper(strings.Join(safeOptions, ", ")))
		}
		if name == "encryption_key" && option.To > option.From+1 {
			if p.Change.EncryptionKey, err = g.evaluate(p.Statement, option.From+1, option.To); err != nil {
				return err
			}
		}
	}
	return nil
}

// setFileOptions gives an in-memory database the options of the file that stands for it.
func setFileOptions(p *Plan, a attachment) {
	options := map[string]string{"read_write": "READ_WRITE", "storage_version": "STORAGE_VERSION 'latest'"}
	for _, option := range a.listOptions(p) {
		options[p.Name(option.From)] = p.Text(option.From, option.To)
	}
	delete(options, "compress") // a file is always compressed
	a.setOptions(p, slices.Sorted(maps.Values(options))...)
}

func withoutFileSchemes(name string) string {
	for slices.Contains(fileSchemes, layout.Scheme(name)) {
		name = name[len(layout.Scheme(name)):]
	}
	return name
}

func (g *Guard) placeAttachment(p *Plan, a attachment) (string, error) {
	if a.isInMemory() {
		return g.placeInMemory(p)
	}
	rest := withoutFileSchemes(a.name)
	if scheme := layout.Scheme(rest); scheme != "" && scheme != "file:" {
		return a.name, g.checkScheme(a.name, scheme)
	}
	if kind := p.Find(a.options+1, "type"); kind > 0 && !slices.Contains(fileSchemes, p.Name(kind+1)+":") {
		return a.name, g.checkRemote(a.name) // a connection string
	}
	if err := g.checkAttachment(rest); err != nil {
		return "", err
	}
	if err := files.CheckName(rest); err != nil {
		return "", refuse("%s cannot be attached, because %v.", rest, err)
	}
	path, _ := files.Absolute(rest, g.Dir)
	// DuckDB itself refuses or ignores a second ATTACH of an open database.
	if owner := g.Instance.Files.Threatened(path); owner != "" && !g.Instance.Files.Has(path) {
		return "", refuse("Attaching %s is refused, because it could destroy %s.", path, owner)
	}
	p.Change.File = path
	return strings.TrimSuffix(a.name, rest) + path, nil
}

// placeInMemory puts an in-memory database in a file, so that it outlives a
// killed engine as :memory: itself does.
func (g *Guard) placeInMemory(p *Plan) (string, error) {
	if err := g.NeedsReadWrite("Attaching another in-memory database"); err != nil {
		return "", err
	}
	p.Change.File = filepath.Join(files.AttachedRoot(g.Instance.Config), rand.Text(), Memory+".duckdb")
	return p.Change.File, os.MkdirAll(filepath.Dir(p.Change.File), 0o700)
}

func (g *Guard) attachReadOnly(p *Plan, options int) error {
	if options >= p.Len() {
		p.Append("(READ_ONLY)")
		return nil
	}
	saysReadOnly := false
	for i := options; i < p.Len(); i++ {
		option := strings.ReplaceAll(p.Name(i), "_", "")
		isOn := p.Is(p.Skip(i+1, "true", "1"), ",", ")")
		if option == "readwrite" || (option == "readonly" && !isOn) {
			return g.NeedsReadWrite("Attaching a database for writing")
		}
		saysReadOnly = saysReadOnly || option == "readonly"
	}
	if !saysReadOnly {
		p.Replace(options, options+1, "(READ_ONLY,")
	}
	return nil
}

// Complete fills in what is known about a change only after it has run: who made it, and the name
// that DuckDB gave to a database attached without one.
func (g *Guard) Complete(change *link.Change) error {
	change.ByWriter = g.Access == identity.ReadWrite
	if change.Key != "" {
		return nil
	}
	name, err := g.Conn.Text(`SELECT lower(database_name) FROM system.main.duckdb_databases()
		ORDER BY path IS NOT DISTINCT FROM $1 DESC, database_oid DESC`, duck.Text(layout.RealPath(change.File)))
	change.Key = AttachKey + name
	return err
}

func (g *Guard) vetDetach(p *Plan) error {
	name := p.Name(p.Len() - 1)
	p.Change, p.Irrevocable = &link.Change{Key: AttachKey + name}, true
	return g.mayDetach(name)
}

func (g *Guard) mayDetach(name string) error {
	if err := g.checkAttached(name); err != nil {
		return err
	}
	if g.Instance.isFixed(name) {
		return refuse("The database %s cannot be detached or replaced: every client of the daemon relies on it.", name)
	}
	return g.mayRemove(AttachKey + name)
}

// attachStandIn rewrites the ATTACH of a SQLite file or a workbook to attach its stand-in,
// read-only.
func (g *Guard) attachStandIn(p *Plan, a attachment) (done bool, err error) {
	if g.StandIn == nil || p.Change.File == "" {
		return false, nil
	}
	standIn, err := g.StandIn(p.Change.File)
	if standIn == "" || err != nil {
		return false, err
	}
	p.Replace(a.path.From, a.path.To, sqltext.Literal(standIn))
	a.setOptions(p, "READ_ONLY")
	p.Change.File, p.Change.SQL = standIn, p.SQL()
	return true, nil
}
