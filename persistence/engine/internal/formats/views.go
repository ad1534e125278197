package formats

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// views knows the stored views that read files, themselves or through others.
type views struct {
	mu sync.Mutex
	// byName has them by their name in lower case. It is nil while they are not known.
	byName map[string][]*view
	// changes counts the statements that may have changed them.
	changes int
}

// view is the definition of a view that names files.
type view struct {
	definition sqltext.Statement
	sources    []sqltext.FileSource
	// dir is the folder of its database, or "".
	dir string
}

// NoteDefinitions is told of each statement before it runs, and again once it has committed.
func (l *Library) NoteDefinitions(s sqltext.Statement) {
	isView := s.Is(s.Body, "create", "alter", "drop") && s.Is(s.Object(), "view")
	if !isView && s.Kind != sqltext.Attach && s.Kind != sqltext.Detach && s.Kind != sqltext.Import && (s.Kind != sqltext.Copy || !s.Has("database")) {
		return
	}
	v := &l.views
	v.mu.Lock()
	defer v.mu.Unlock()
	if !isView || v.byName == nil || s.FileSources() != nil || mentioned(v.byName, s) != nil {
		v.byName = nil
		v.changes++
	}
}

// mentioned returns the views that a statement may use.
func mentioned(byName map[string][]*view, s sqltext.Statement) (found []*view) {
	for i := 0; i < s.Len() && len(byName) > 0; i++ {
		for _, v := range byName[s.Name(i)] {
			start := i
			for s.Is(start-1, ".") {
				start -= 2
			}
			if (s.StandsAsTable(start) || s.Is(start-1, "view", "exists", "table", "copy")) && !slices.Contains(found, v) {
				found = append(found, v)
			}
		}
	}
	return found
}

func (r *Reader) fileViews() (map[string][]*view, error) {
	v := &r.library.views
	v.mu.Lock()
	byName, changes := v.byName, v.changes
	v.mu.Unlock()
	if byName != nil {
		return byName, nil
	}
	var rows [][]string
	if err := r.Aside(func(c duck.Conn) (err error) {
		rows, err = c.Texts(`SELECT lower(view_name), sql, d.path FROM system.main.duckdb_views() v
			JOIN system.main.duckdb_databases() d USING (database_oid) WHERE NOT v.internal`)
		return err
	}); err != nil {
		return nil, r.context().Err()
	}
	byName, others := map[string][]*view{}, map[int]sqltext.Statement{}
	for i, row := range rows {
		definition := sqltext.One(row[1])
		if sources := definition.FileSources(); sources == nil {
			others[i] = definition
		} else if filepath.IsAbs(row[2]) && !files.Within(r.Guard.Instance.Config.WorkDir, row[2]) {
			byName[row[0]] = append(byName[row[0]], &view{definition, sources, filepath.Dir(row[2])})
		} else {
			byName[row[0]] = append(byName[row[0]], &view{definition, sources, ""})
		}
	}
	for count := 0; count != len(others); {
		count = len(others)
		maps.DeleteFunc(others, func(i int, definition sqltext.Statement) bool {
			used := mentioned(byName, definition)
			if used != nil {
				byName[rows[i][0]] = append(byName[rows[i][0]], used...)
			}
			return used != nil
		})
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.changes == changes {
		v.byName = byName
	}
	return byName, nil
}

// namesRelation reports whether a statement reads anything by name.
func namesRelation(s sqltext.Statement) bool {
	for i := range s.Len() {
		if s.Is(i-1, "from", "join", "summarize", "describe", "pivot", "unpivot") && !s.Is(i, "(") && !strings.HasPrefix(s.Token(i), "'") {
			if _, next := s.QualifiedName(i); !s.Is(next, "(") {
				return true
			}
		}
	}
	return false
}

// checkViews warns of the files that are misread by the views of a statement, and finds those that lie beside their database.
func (r *Reader) checkViews(s sqltext.Statement) error {
	if !namesRelation(s) {
		return nil
	}
	byName, err := r.fileViews()
	for _, v := range mentioned(byName, s) {
		for _, each := range v.sources {
			r.lookBeside(v.dir, each.Names)
			src := r.newSource(v.definition, each, true)
			if _, _, err := r.replacement(&src); err != nil {
				return err
			}
		}
	}
	return err
}

// lookBeside notes the names that are missing in the client's directory, and found in that of a database.
func (r *Reader) lookBeside(dir string, names []string) {
	for _, name := range names {
		if dir == "" || !files.IsRelative(name) {
			continue
		}
		if here, err := r.expand(name, false); here != nil && err == nil {
			continue
		}
		if there, err := r.expand(filepath.Join(dir, name), false); there != nil && err == nil {
			if r.beside == nil {
				r.beside = map[string]string{}
			}
			r.beside[name], r.besideDir = filepath.Join(dir, name), dir
		}
	}
}

// AlsoSearch returns a folder in which DuckDB must look for the relative names of the statement's views, or "".
func (r *Reader) AlsoSearch() string {
	for _, source := range r.written.FileSources() {
		for _, name := range source.Names {
			if r.besideDir == "" || !files.IsRelative(name) {
				continue
			}
			if twin, err := r.expand(filepath.Join(r.besideDir, name), false); twin != nil && err == nil {
				return "" // DuckDB would read both
			}
		}
	}
	return r.besideDir
}
