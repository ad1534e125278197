package policy

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

const copyTo = "COPY … TO, which writes a file,"

// placeFiles finds the files that a statement writes, checks them, and spells
// each as an absolute path: DuckDB would write a relative one in the engine's
// directory and not the client's.
func (g *Guard) placeFiles(p *Plan) error {
	switch p.Kind {
	case sqltext.Export:
		_, err := g.placeFolder(p, func(name string) (string, error) { return g.placeWrite(p, name) })
		return err
	case sqltext.Import:
		return g.vetImport(p)
	}
	for _, target := range p.CopyTargets() {
		if err := g.placeCopy(p, target); err != nil {
			return err
		}
	}
	return nil
}

func (g *Guard) placeCopy(p *Plan, target sqltext.Span) error {
	if err := g.NeedsReadWrite(copyTo); err != nil {
		return err
	}
	if p.Is(0, "prepare") || p.Is(target.From, "stdout") {
		return refuse("COPY … TO cannot be prepared or sent to STDOUT. " +
			"Run it directly with a file name, or SELECT the rows.")
	}
	for i := target.To; i < p.Len(); i++ {
		if option := p.Name(i); option == "filename_pattern" || option == "file_extension" {
			plain := !strings.ContainsAny(p.Token(i+1), `$\`) && p.Is(i+2, ",", ")")
			if !plain || strings.Contains(p.Token(i+1), "..") || strings.HasPrefix(p.Name(i+1), "/") {
				return refuse("%s must be a plain string that stays inside the target folder.", strings.ToUpper(option))
			}
		}
	}
	text := p.Text(target.From, target.To)
	name := sqltext.Unquote(text)
	if strings.ContainsAny(text, "($?'") {
		var err error
		if name, err = g.evaluate(p.Statement, target.From, target.To); err != nil {
			return err
		}
	}
	path, err := g.placeWrite(p, name)
	// In parentheses, so that no string after it can be joined to it.
	p.Replace(target.From, target.To, "("+sqltext.Literal(path)+")")
	return err
}

// placeFolder makes the folder of an EXPORT or IMPORT DATABASE absolute.
func (g *Guard) placeFolder(p *Plan, place func(string) (string, error)) (string, error) {
	at := 2
	if p.Is(3, "to") {
		at = 4
	}
	if at >= p.Len() || !p.Is(at+1, "", "(") {
		return "", unsupported(p.Statement)
	}
	name, err := g.evaluate(p.Statement, at, at+1)
	if err != nil {
		return "", err
	}
	path, err := place(name)
	p.Replace(at, at+1, sqltext.Literal(path))
	return path, err
}

// placeWrite adds a file to the plan, unless writing it would harm the daemon's own.
func (g *Guard) placeWrite(p *Plan, name string) (string, error) {
	if err := g.NeedsReadWrite("Writing the file " + name); err != nil {
		return "", err
	}
	if err := g.checkWrite(name); err != nil {
		return "", err
	}
	if err := files.CheckName(name); err != nil {
		return "", refuse("%s cannot be written, because %v.", name, err)
	}
	path, local := files.Absolute(name, g.Dir)
	if local && strings.Contains(filepath.ToSlash(path), `\`) {
		return "", refuse("%s cannot be written, because DuckDB takes a backslash in a name for a slash. "+
			"Choose another name.", name)
	}
	if local {
		// DuckDB may write tmp_<name> first, and rename it.
		temporary := filepath.Join(filepath.Dir(path), "tmp_"+filepath.Base(path))
		if err := cmp.Or(g.checkHarm(path), g.checkHarm(temporary)); err != nil {
			return "", err
		}
	}
	p.Files = append(p.Files, path)
	return path, nil
}

// vetImport checks the scripts of an IMPORT DATABASE, which DuckDB runs without asking the guard.
func (g *Guard) vetImport(p *Plan) error {
	folder, err := g.placeFolder(p, func(name string) (string, error) {
		path, _ := files.Absolute(name, g.Dir)
		return path, nil
	})
	if err != nil {
		return err
	}
	scripts, err := g.Conn.Texts("SELECT content FROM system.main.read_text([$1 || '/schema.sql', $1 || '/load.sql'])",
		duck.Text(folder))
	if err != nil {
		return err
	}
	for _, script := range scripts {
		statements, err := sqltext.Split(script[0])
		if err != nil {
			return err
		}
		for _, s := range statements {
			createsOrLoads := s.Kind == sqltext.Write || (s.Kind == sqltext.Copy && s.Writes())
			if s.Body > 0 || !createsOrLoads || s.CopyTargets() != nil || s.Calls("query") {
				return refuse("%s holds a statement that EXPORT DATABASE does not write: %.80s", folder,
					strings.TrimSpace(s.SQL()))
			}
			if err := cmp.Or(g.VetUser(s), g.vetFunctions(s), g.vetShared(s)); err != nil {
				return err
			}
		}
	}
	return nil
}
