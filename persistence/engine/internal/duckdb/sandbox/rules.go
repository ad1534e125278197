package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/link"
)

const (
	// stagePrefix starts the name of a folder in which a write's files wait for its commit.
	stagePrefix = ".duckherd-"
	// keyLength is the length of a name from [crypto/rand.Text].
	keyLength = 26
	// spillPrefix starts the names of the files to which any DuckDB spills.
	spillPrefix = "duckdb_temp_"
)

// Rules holds what all the sandboxes of an engine share. Its paths have their links resolved.
type Rules struct {
	stateDir, unlistedDir, emptyDir string
	// workingDir is the engine's own.
	workingDir string
	// readable has the single files that every call may read, and private what none may.
	readable, private []string
	// extensionDirs hold the extensions that are installed, as DuckDB spells them.
	extensionDirs []string
	// hasLake is set if the tables of the daemon's own databases are remote files.
	hasLake bool

	// exportDir holds the exports, and ownersDir says whose each is.
	exportDir, ownersDir string
	databases            *files.Open
	forTeam              bool
}

// SetUp is the state of the instance after --db-path and --init-sql.
type SetUp struct {
	// These are DuckDB's settings of those names.
	AllowedPaths, ExtensionDirs []string
	SecretDir                   string
	// HasLake says that a catalog is attached whose tables DuckDB reads as files, such as Iceberg's.
	HasLake bool
}

// NewRules returns an engine's rules. The process must already be in the engine's working folder.
func NewRules(config link.Config, setUp SetUp, databases *files.Open) *Rules {
	config.WorkDir = layout.RealPath(config.WorkDir)
	r := &Rules{
		stateDir: layout.RealPath(config.StateDir), unlistedDir: config.UnlistedDir(),
		emptyDir:   files.EmptyRoot(config),
		workingDir: layout.RealPath("."), extensionDirs: setUp.ExtensionDirs, hasLake: setUp.HasLake,
		exportDir: config.ExportDir, ownersDir: filepath.Join(config.WorkDir, "exporters"),
		databases: databases, forTeam: config.Team != nil,
	}
	// The database may be a CSV file or a workbook, which DuckDB then reads as any other.
	for _, path := range append(setUp.AllowedPaths, config.Database) {
		if filepath.IsAbs(path) {
			r.readable = append(r.readable, layout.RealPath(path))
		}
	}
	private := []string{setUp.SecretDir}
	if config.Team != nil {
		private = append(private, config.Team.Private...)
	}
	if branch := config.Branch; branch != nil { // these are open in another engine
		open := []string{branch.Of}
		for _, change := range branch.Changes {
			if config.Team != nil {
				open = append(open, change.File)
			}
		}
		for _, path := range slices.DeleteFunc(open, func(path string) bool { return !filepath.IsAbs(path) }) {
			private = append(private, path, path+".wal", path+".wal.checkpoint")
		}
	}
	for _, path := range private {
		r.private = append(r.private, layout.RealPath(path))
	}
	return r
}

// isEmpty reports whether a path lies in the empty working folder of a shared engine.
func (r *Rules) isEmpty(path string) bool { return layout.Holds(r.emptyDir, path) }

// holdsExtension reports whether a path lies in a folder of extensions. The path must be clean, since
// one with ".." could have the same prefix and lead elsewhere.
func (r *Rules) holdsExtension(path string) bool {
	path = strings.TrimSuffix(filepath.FromSlash(path), separator)
	return path == filepath.Clean(path) && slices.ContainsFunc(r.extensionDirs, func(dir string) bool {
		return layout.Holds(dir, path)
	})
}

// isForExtensions is holdsExtension, plus the parent folders, which DuckDB checks and creates.
func (r *Rules) isForExtensions(path string) bool {
	return r.holdsExtension(path) || slices.ContainsFunc(r.extensionDirs, func(dir string) bool {
		return layout.Holds(path, dir)
	})
}

// isOwnFolder reports whether a name in a folder is one that the engine makes for a call.
func (r *Rules) isOwnFolder(folder place, name string) bool {
	if folder.real == r.unlistedDir {
		return len(name) >= keyLength
	}
	return folder.verdict == open && len(name) == len(stagePrefix)+keyLength && strings.HasPrefix(name, stagePrefix)
}

// isPrivate reports whether no call may read a path.
func (r *Rules) isPrivate(path string) bool {
	name := fold(filepath.Base(path))
	ending := filepath.Ext(name)
	isSpill := strings.HasPrefix(name, spillPrefix) && (ending == ".block" || ending == ".tmp")
	return isSpill || slices.ContainsFunc(r.private, func(private string) bool {
		return isSameName(path, private)
	})
}

// hidesDatabase reports whether a place is an open database or its log that the caller may not read,
// since its bytes include deleted rows. A local client may read one within its reach, as it could once
// the daemon has closed it.
func (r *Rules) hidesDatabase(at place) bool {
	return (r.forTeam || at.key != "") && r.databases.Owns(at.real)
}

// belongsToOtherState reports whether a name in a folder is part of any daemon's state folder. State
// folders are recognised by their layout.
func belongsToOtherState(folder, name string) bool {
	if !isSameName(name, layout.Exports) && !isSameName(name, layout.Tokens) {
		return layout.IsHome(folder, name)
	}
	entries, _ := os.ReadDir(folder)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return layout.IsHome(folder, entry.Name()) })
}

// isSameName reports whether a file system may take two names for one. That of macOS ignores letter
// case, ligatures, and how an accent is encoded.
func isSameName(a, b string) bool { return fold(a) == fold(b) }

func fold(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		return strings.ToLower(name)
	}
	return cases.Fold().String(norm.NFD.String(name))
}
