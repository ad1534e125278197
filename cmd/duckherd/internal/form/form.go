// Package form reads the command line that a host makes from the settings form of an .mcpb bundle.
//
// Such a host cannot leave out or repeat a flag. It replaces each field's placeholder by its value, or by one
// argument for each of several values. For a blank field it gives an empty argument, none, or the placeholder.
package form

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// marker starts the bundle's command line, which is in cmd/release/files/manifest.json.tmpl.
var marker = []string{"mcp", "--form"}

var placeholder = regexp.MustCompile(`^\$\{user_config\.\w+\}$`)

// Translate returns a bundle's arguments as ordinary ones, and any others unchanged.
//
// SQL may reach the working folder, which a bundle's user did not choose. So it is replaced by the first of
// the user's folders, or else the database's. Without either it is the home folder, which SQL may not reach.
func Translate(args []string, home string) []string {
	if len(args) < len(marker) || !slices.Equal(args[:len(marker)], marker) {
		return args
	}
	flags, folders := readFields(args[len(marker):])
	workDir := cmp.Or(home, "/")
	if i := slices.IndexFunc(folders, isFolder); i >= 0 { // a missing one is reported with its own flag
		workDir = folders[i]
	}
	return append([]string{"mcp", "--work-dir=" + workDir}, flags...)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// readFields returns a flag for each value that is not blank, and the folders to work in, best first.
func readFields(fields []string) (flags, folders []string) {
	var flag string
	var ofDatabase []string
	for _, field := range fields {
		switch {
		case strings.HasPrefix(field, "--"):
			flag = field
			continue
		case strings.TrimSpace(field) == "" || placeholder.MatchString(field):
			continue
		case flag == "--allow-dir" && filepath.IsAbs(field):
			folders = append(folders, field)
		case flag == "--db-path" && filepath.IsAbs(field):
			ofDatabase = append(ofDatabase, filepath.Dir(field))
		}
		flags = append(flags, flag+"="+field)
	}
	return flags, append(folders, ofDatabase...)
}
