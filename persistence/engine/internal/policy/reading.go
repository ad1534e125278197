package policy

import (
	"io/fs"
	"os"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/files"
	"github.com/duckherd/duckherd/persistence/link"
)

// Readable returns the real path of a file or folder that the call names, and
// what it is, unless the call may not read it. All that the engine reads for a
// call without DuckDB's readers is asked for here.
func (g *Guard) Readable(name string) (path string, info fs.FileInfo, err error) {
	path, local := files.Absolute(name, g.Query.Dir)
	if !local {
		return "", nil, refuse("%s is not on this machine. Download it, or install DuckDB's extension for its format.", name)
	}
	path = link.RealPath(path)
	info, err = os.Stat(path)
	probe := path
	if err != nil || !info.Mode().IsRegular() {
		probe += "/-" // to open a pipe would block
	}
	if path != link.RealPath(g.Instance.Config.Database) && g.Conn.Forbids(probe) {
		if dirs := g.Instance.Config.AllowDirs; len(dirs) > 0 {
			return "", nil, refuse("%s cannot be read. Under --allow-dir, SQL reaches only these folders: %s.", name, strings.Join(dirs, ", "))
		}
		return "", nil, refuse("%s cannot be read, because DuckDB's settings keep SQL from it.", name)
	}
	if files.Within(link.RealPath(g.Instance.Config.StateDir), path) {
		return "", nil, refuse("%s cannot be read, because it is in duckherd's state folder.", name)
	}
	if g.Instance.Private.Has(path) {
		return "", nil, refuse("%s cannot be read, because the server keeps it from its users.", name)
	}
	if g.Instance.Files.Has(path) {
		return "", nil, refuse("%s is an open database: query its tables.", name)
	}
	return path, info, err
}

// Evaluate returns the string that an expression of a statement stands for.
func (g *Guard) Evaluate(expression string) (string, error) { return g.evaluateText(expression) }
