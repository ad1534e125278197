package policy

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/sandbox"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/link"
	"github.com/duckherd/duckherd/persistence/system"
)

// DuckDB's readers and writers ask the sandbox themselves. This file asks it
// about the files that the engine opens, and the databases that DuckDB attaches.

// Serve gives the guard of a session's open transaction the scope of the next call.
func (g *Guard) Serve(scope Scope) { g.Scope, g.box = scope, nil }

// sandbox is nil for a call that has none.
func (g *Guard) sandbox() *sandbox.Sandbox {
	if g.box == nil {
		g.box = g.Instance.Rules.For(g.Reach, g.Dir)
	}
	return g.box
}

// resolve returns the real path of a local name, unless the sandbox refuses it.
func (g *Guard) resolve(name string) (string, error) {
	box := g.sandbox()
	if box == nil {
		path, _ := files.Absolute(name, g.Dir)
		return layout.RealPath(path), nil
	}
	path, err := box.Resolve(name)
	return path, asRefusal(err)
}

func asRefusal(err error) error {
	if err == nil {
		return nil
	}
	return Refusal(err.Error())
}

// Readable checks that the call may read a file or folder, and returns its real path and
// information. Every file that the engine reads for a call without DuckDB's readers must pass
// through here.
func (g *Guard) Readable(name string) (path string, info fs.FileInfo, err error) {
	if _, local := files.Absolute(name, g.Dir); !local {
		if err := g.checkRemote(name); err != nil {
			return "", nil, err
		}
		return "", nil, refuse("%s is not on this machine. Download it, or install DuckDB's extension for its format.",
			name)
	}
	if path, err = g.resolve(name); err != nil {
		return "", nil, err
	}
	info, err = os.Stat(path)
	if system.ImpossibleName.Caused(err) {
		err = &fs.PathError{Op: "stat", Path: path, Err: fs.ErrNotExist}
	}
	if g.duckDBForbids(path, err == nil && info.Mode().IsRegular()) {
		if g.Instance.Config.Sealed {
			return "", nil, refuse("%s cannot be read. %s", name, SealedReach(g.Instance.Config))
		}
		return "", nil, refuse("%s cannot be read, because DuckDB's settings keep SQL from it.", name)
	}
	if g.Instance.Files.Has(path) {
		return "", nil, refuse("%s is an open database: query its tables.", name)
	}
	return path, info, err
}

// duckDBForbids reports whether DuckDB's own sandbox is on and forbids a real path.
func (g *Guard) duckDBForbids(path string, isFile bool) bool {
	if !g.Instance.HasOwnSandbox || path == layout.RealPath(g.Instance.Config.Database) {
		return false
	}
	if !isFile {
		path += "/-" // to open a pipe would block
	}
	return g.Conn.Forbids(path)
}

// SealedReach says in a sentence what SQL reaches on an engine that is sealed.
func SealedReach(config link.Config) string {
	if len(config.AllowDirs) == 0 {
		return "This server lets SQL reach no file and no network. Whoever runs it can open folders with --allow-dir."
	}
	return "Under --allow-dir, SQL reaches only these folders: " + strings.Join(config.AllowDirs, ", ") + "."
}

func (g *Guard) checkRemote(name string) error {
	if box := g.sandbox(); box != nil {
		return asRefusal(box.CheckRemote(name))
	}
	return nil
}

// checkWrite asks the sandbox about a name that the call is to write.
func (g *Guard) checkWrite(name string) error {
	box := g.sandbox()
	if box == nil {
		return nil
	}
	err := box.CheckWrite(name)
	if refusal, ok := errors.AsType[*sandbox.Refusal](err); ok && refusal.InState {
		return refuse("Writing to %s is refused, because it could destroy duckherd's state folder. "+
			"Neither --allow-dir nor --no-sandbox allows that.", name)
	}
	return asRefusal(err)
}

// MayWrite checks an absolute path that the engine is to write itself, where DuckDB does not see it.
func (g *Guard) MayWrite(path string) error {
	if err := g.checkWrite(path); err != nil {
		return err
	}
	if err := g.Instance.CheckSeal(path); err != nil {
		return err
	}
	return g.checkHarm(path)
}

// CheckSeal refuses a path that a sealed engine lets no call write.
func (in *Instance) CheckSeal(path string) error {
	if !in.Config.Sealed {
		return nil
	}
	folder, name := layout.Split(path)
	// For a symbolic link, check both the link and its target.
	for _, end := range []string{layout.RealPath(path), filepath.Join(layout.RealPath(folder), name)} {
		if !files.WithinAny(in.Config.AllowDirs, end) {
			return refuse("%s cannot be written. %s", path, SealedReach(in.Config))
		}
	}
	return nil
}

// checkHarm refuses a write that could destroy a file on which the daemon relies.
func (g *Guard) checkHarm(path string) error {
	owner := g.Instance.Files.Threatened(path)
	if owner == "" {
		owner = cmp.Or(g.notesAt(path), g.setUpAt(path))
	}
	if owner != "" {
		return refuse("Writing to %s is refused, because it could destroy %s. "+
			"Choose another name, or a folder of its own.", path, owner)
	}
	return nil
}

// notesAt names the folders of notes that are in use, which stay closed even if they have lost their marker.
func (g *Guard) notesAt(path string) string {
	path = layout.RealPath(path)
	for _, dir := range []string{g.NotesDir, g.Instance.Config.NotesDir} {
		if dir != "" && (files.Within(path, dir) || files.Within(dir, path)) {
			return "the folder of notes"
		}
	}
	return ""
}

// setUpAt names the configuration file that a sandboxed client's write to path could replace, or
// returns "". Such files are read outside the sandbox.
func (g *Guard) setUpAt(path string) string {
	if g.sandbox() == nil {
		return ""
	}
	for _, file := range g.SetUpFiles {
		if files.Within(path, layout.RealPath(file)) {
			return "the tools file or another part of the server's set-up, " + file
		}
	}
	if team := g.Instance.Config.Team; team != nil {
		for _, private := range team.Private {
			if files.Within(path, layout.RealPath(private)) {
				return "what the server keeps from its users"
			}
		}
	}
	return ""
}

// checkAttachment asks the sandbox about a file that the call is to attach.
func (g *Guard) checkAttachment(name string) error {
	if g.Access == identity.ReadWrite {
		return g.checkWrite(name)
	}
	_, err := g.resolve(name)
	return err
}

// checkScheme asks the sandbox about a database whose name starts with a scheme. A scheme that is
// neither a URL's nor an extension's is left for DuckDB to report as an error.
func (g *Guard) checkScheme(name, scheme string) error {
	refusal := g.checkRemote(name)
	if refusal == nil || strings.Contains(name, "://") {
		return refusal
	}
	extension, err := g.Conn.Text(`SELECT extension_name FROM system.main.duckdb_extensions()
		WHERE extension_name = $1 OR list_contains(aliases, $1)`,
		duck.Text(strings.ToLower(strings.TrimSuffix(scheme, ":"))))
	if err != nil || extension == "" {
		return err
	}
	return refusal
}
