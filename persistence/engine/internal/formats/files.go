package formats

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// file is one of the files of a source.
type file struct {
	// name is as the statement would name it, and path where it is.
	name, path string
	version    version
}

// literal names the file to DuckDB's readers on any connection.
func (f file) literal() string { return sqltext.Literal(escapePattern(f.path)) }

// isSmall is false for a compressed file, which may hold far more than its size.
func (f file) isSmall() bool { return f.version.size <= smallFile && !f.isCompressed() }

func (f file) isCompressed() bool {
	return sqltext.Ending(f.path) != strings.ToLower(filepath.Ext(f.path))
}

// filesOf returns a source's files, or none if any is beyond checking: remote, missing, forbidden or a pipe.
func (r *Reader) filesOf(src *source) ([]file, error) {
	names := src.Names
	if names == nil {
		if src.stored || !src.isConstant() {
			return nil, nil
		}
		name, err := r.Guard.Evaluate(src.argument)
		if err != nil {
			return nil, err
		}
		names, src.name = []string{name}, name
	}
	var found []file
	for _, name := range names {
		matches, err := r.expand(name, src.Names == nil)
		if err != nil || matches == nil {
			return nil, r.context().Err()
		}
		found = append(found, matches...)
	}
	return found, nil
}

// isConstant reports whether a source's name is sure to be the same when it is
// asked for twice, as it is made of strings, parameters and variables.
func (src source) isConstant() bool {
	s := src.in
	for i := src.Argument.From; i < src.Argument.To; i++ {
		_, isString := s.String(i)
		isFunction := s.Is(i, "getvariable", "concat", "format", "printf", "lower") && s.Is(i+1, "(")
		if !isString && !isFunction && !s.Is(i, "$", "|", "||", "(", ")", ",") && !s.Is(i-1, "$") && (!s.Is(i, "?") || s.Find(0, "?") != i) {
			return false
		}
	}
	return true
}

func (r *Reader) expand(name string, alwaysPattern bool) ([]file, error) {
	path, v, err := r.locate(name)
	if _, local := files.Absolute(name, ""); !isPattern(name) || !local || (err == nil && !alwaysPattern) {
		return []file{{name, path, v}}, err
	}
	var matches [][]string
	if err := r.Aside(func(c duck.Conn) (err error) {
		matches, err = c.Texts("SELECT file FROM system.main.glob($1) ORDER BY 1", duck.Text(name))
		return err
	}); err != nil {
		return nil, err
	}
	searched, err := files.PlaceOf(r.Guard.Query).SearchPath(r.Guard.Instance.Config)
	found := make([]file, len(matches))
	for i, match := range matches {
		if found[i].name = match[0]; searched != "" && files.IsRelative(name) {
			found[i].name = strings.TrimPrefix(match[0], searched+"/")
		}
		var failure error
		found[i].path, found[i].version, failure = r.locate(found[i].name)
		err = errors.Join(err, failure)
	}
	if len(found) == 0 {
		return nil, err
	}
	return found, err
}

// versionOfAll changes whenever one of the files does.
func versionOfAll(all []file) version {
	v := all[0].version
	for _, f := range all[1:] {
		v.inode, v.size, v.modified = (v.inode*31+f.version.inode)*31+uint64(f.version.modified), v.size+f.version.size, max(v.modified, f.version.modified)
	}
	return v
}
