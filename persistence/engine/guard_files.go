package engine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/link"
)

// placeFiles finds the files that a statement writes, checks them, and spells
// each as an absolute path: DuckDB would write a relative one in the engine's
// directory and not the client's.
func (g *guard) placeFiles(v *vetted) error {
	switch v.class() {
	case export:
		v.irrevocable = true
		_, err := g.placeFolder(v, g.placeWrite)
		return err
	case importing:
		return g.vetImport(v)
	}
	for i := range v.tokens {
		if from, to := v.copyTarget(i); from > 0 {
			if err := g.placeCopy(v, from, to); err != nil {
				return err
			}
		}
	}
	return nil
}

// copyTarget returns the tokens that name the file of a COPY … TO that starts
// at the i-th token, or zeros. COPY may also be the body of a WITH clause.
func (s statement) copyTarget(i int) (from, to int) {
	inWith := s.is(i-1, "(") && s.is(i-2, "as", "materialized")
	if !s.is(i, "copy") || (i != s.body && !inWith) {
		return 0, 0
	}
	direction := s.find(i+1, "to", "from", "similar")
	if !s.is(direction, "to") {
		return 0, 0
	}
	from = direction + 1
	to = s.after(from)
	if s.is(from, "$") {
		to++
	}
	for s.is(to, ".") { // TO out.csv.gz
		to += 2
	}
	return from, min(to, len(s.tokens))
}

func (g *guard) placeCopy(v *vetted, from, to int) error {
	if err := g.needsReadWrite("COPY … TO, which writes a file,"); err != nil {
		return err
	}
	if v.word(0) == "prepare" || v.is(from, "stdout") {
		return refuse("COPY … TO cannot be prepared or sent to STDOUT. Run it directly with a file name, or SELECT the rows.")
	}
	for i := to; i < len(v.tokens); i++ {
		if option := v.name(i); option == "filename_pattern" || option == "file_extension" {
			plain := !strings.ContainsAny(v.word(i+1), `$\`) && v.is(i+2, ",", ")")
			if !plain || strings.Contains(v.word(i+1), "..") || strings.HasPrefix(v.name(i+1), "/") {
				return refuse("%s must be a plain string that stays inside the target folder.", strings.ToUpper(option))
			}
		}
	}
	name := unquote(v.text(from, to))
	if strings.ContainsAny(v.text(from, to), "($?'") {
		var err error
		if name, err = g.evaluate(v.statement, from, to); err != nil {
			return err
		}
	}
	path, err := g.placeWrite(name)
	if err != nil {
		return err
	}
	// In parentheses, so that no string after it can be joined to it.
	v.replace(from, to, "("+quoteLiteral(path)+")")
	v.copies++
	v.irrevocable = true
	return nil
}

// placeFolder places the folder of an EXPORT or IMPORT DATABASE.
func (g *guard) placeFolder(v *vetted, place func(string) (string, error)) (string, error) {
	at := 2
	if v.is(3, "to") {
		at = 4
	}
	if at >= len(v.tokens) || !v.is(at+1, "", "(") {
		return "", v.unsupported()
	}
	name, err := g.evaluate(v.statement, at, at+1)
	if err != nil {
		return "", err
	}
	path, err := place(name)
	v.replace(at, at+1, quoteLiteral(path))
	return path, err
}

// vetImport checks the scripts that IMPORT DATABASE runs out of the guard's sight.
func (g *guard) vetImport(v *vetted) error {
	folder, err := g.placeFolder(v, func(name string) (string, error) {
		path, _ := g.absolute(name)
		return path, nil
	})
	if err != nil {
		return err
	}
	scripts, err := g.conn.texts("SELECT content FROM system.main.read_text([$1 || '/schema.sql', $1 || '/load.sql'])", varchar(folder))
	if err != nil {
		return err
	}
	for _, script := range scripts {
		statements, err := split(g.conn, script[0])
		if err != nil {
			return err
		}
		for _, s := range statements {
			loads := s.class() == copying && s.expectsToWrite()
			if s.body > 0 || (!loads && (s.class() != write || s.has("with") && s.has("copy") || s.calls("query"))) {
				return refuse("%s holds a statement that EXPORT DATABASE does not write: %.80s", folder, s.sql())
			}
			if err := g.vetFunctions(s); err != nil {
				return err
			}
		}
	}
	return nil
}

// evaluate returns the string that some tokens of a statement stand for.
func (g *guard) evaluate(s statement, from, to int) (string, error) {
	if to == from+1 && isLiteral(s.word(from)) {
		return unquote(s.tokens[from].text), nil
	}
	tokens := slices.Concat([]token{{text: "SELECT"}, {text: "("}}, s.tokens[from:to], []token{{text: ")"}, {text: "::VARCHAR"}})
	p, err := g.prepare(vetted{statement: statement{tokens: tokens}})
	if err != nil {
		return "", err
	}
	defer p.close()
	value, err := p.texts()
	if err != nil {
		return "", err
	}
	return value[0][0], nil
}

// absolute returns a name as the calling client means it.
func (g *guard) absolute(name string) (path string, local bool) {
	for _, prefix := range []string{"file://localhost/", "file:///", "file:/"} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			return "/" + rest, true
		}
	}
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(name, "~") {
		return home + name[1:], true
	}
	if strings.Contains(name, "://") && link.Scheme(name) != "" {
		return name, false
	}
	if filepath.IsAbs(name) {
		return name, true
	}
	// Not filepath.Join, which would resolve ".." across a symbolic link wrongly.
	return strings.TrimSuffix(g.query.Dir, "/") + "/" + name, true
}

// placeWrite returns the path to write, unless that would harm the daemon's files.
func (g *guard) placeWrite(name string) (string, error) {
	if err := g.needsReadWrite("Writing the file " + name); err != nil {
		return "", err
	}
	path, local := g.absolute(name)
	if !local {
		return path, nil
	}
	// DuckDB may write tmp_<name> first, and rename it.
	for _, written := range []string{path, filepath.Join(filepath.Dir(path), "tmp_"+filepath.Base(path))} {
		if owner := g.db.protects(written); owner != "" {
			return "", refuse("Writing to %s is refused, because it could destroy %s. "+
				"Choose another name, or a folder of its own.", path, owner)
		}
	}
	return path, nil
}
