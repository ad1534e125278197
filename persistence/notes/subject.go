package notes

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/system"
)

var (
	dataEnding = regexp.MustCompile(`(?i)\.(csv|tsv|txt|json|jsonl|ndjson|parquet|xlsx|sqlite3?|db|duckdb|gz|zst)$`)
	plainName  = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
)

// NamesFile reports whether a subject is a file or a folder, and not a table or a column.
func NamesFile(about string) bool {
	if filepath.IsAbs(about) || strings.HasPrefix(about, "./") {
		return true
	}
	return !strings.Contains(about, `"`) &&
		(strings.ContainsAny(about, system.Separators) || dataEnding.MatchString(about))
}

// File returns the real path of the file or folder that a note of a folder is about, or "".
// A relative name starts from the folder above the notes, so that a project can move with them.
func (n *Note) File(folder Folder) string {
	switch {
	case !NamesFile(n.About):
		return ""
	case filepath.IsAbs(n.About):
		return layout.RealUnlessFar(n.About, string(folder))
	}
	return layout.RealPath(filepath.Join(filepath.Dir(string(folder)), n.About))
}

// AboutFile returns the subject that stands for a real path in the folder's notes.
func (f Folder) AboutFile(path string) string {
	relative, isBelow := layout.Below(filepath.Dir(string(f)), path)
	relative = filepath.ToSlash(relative) // the notes may be shared with another system
	switch {
	case !isBelow:
		return path
	case NamesFile(relative):
		return relative
	}
	return "./" + relative
}

// SplitName returns the parts of a name such as mart."order lines".status. It needs quotes only around a dot.
func SplitName(name string) (parts []string) {
	var part strings.Builder
	quoted := false
	for i := 0; i < len(name); i++ {
		switch {
		case quoted && strings.HasPrefix(name[i:], `""`):
			part.WriteByte('"')
			i++
		case name[i] == '"':
			quoted = !quoted
		case name[i] == '.' && !quoted:
			parts = append(parts, part.String())
			part.Reset()
		default:
			part.WriteByte(name[i])
		}
	}
	return append(parts, part.String())
}

// AboutName returns the subject that stands for a table or a column. It undoes [SplitName].
func AboutName(parts ...string) string {
	spelled := make([]string, len(parts))
	for i, part := range parts {
		spelled[i] = part
		looksLikeEnding := i > 0 && i == len(parts)-1 && dataEnding.MatchString("."+part)
		if !plainName.MatchString(part) || looksLikeEnding {
			spelled[i] = `"` + strings.ReplaceAll(part, `"`, `""`) + `"`
		}
	}
	return strings.Join(spelled, ".")
}
