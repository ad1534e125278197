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

// Apply returns a bundle's arguments as ordinary ones, and any others unchanged.
//
// For a bundle it also changes the working folder, which SQL may reach but the user did not choose, to the
// first folder that the user did choose, or else the database's. Without either it takes the home folder,
// which SQL may not reach.
func Apply(args []string, home string) ([]string, error) {
	if len(args) < len(marker) || !slices.Equal(args[:len(marker)], marker) {
		return args, nil
	}
	flags, folders := translate(args[len(marker):])
	var err error
	for _, folder := range append(folders, cmp.Or(home, "/")) {
		if err = os.Chdir(folder); err == nil { // a missing one is reported with its flag
			break
		}
	}
	return append([]string{"mcp"}, flags...), err
}

// translate returns a flag for each value that is not blank, and the folders to work in, best first.
func translate(fields []string) (flags, folders []string) {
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
