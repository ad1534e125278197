package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/pflag"

	"github.com/duckherd/duckherd/persistence/system"
)

// variable matches ${NAME}, {{name}}, and $NAME or %NAME% at the start of a
// file's or folder's name.
var variable = regexp.MustCompile(`\$\{[^}]*\}|\{\{[^}]*\}\}|(?:^|/)(?:\$[A-Za-z_]\w*|%[A-Za-z_]\w*%)`)

// refuseUnexpanded refuses a variable that a host has passed on without expanding it. It would
// otherwise become the name of a new database or folder.
func refuseUnexpanded(set *pflag.FlagSet, absolute func(string) string) (err error) {
	set.VisitAll(func(f *pflag.Flag) {
		values := []string{f.Value.String()}
		if list, repeatable := f.Value.(pflag.SliceValue); repeatable {
			values = list.GetSlice()
		}
		for _, value := range values {
			at := variable.FindStringIndex(filepath.ToSlash(value))
			// SQL has its own uses for $.
			if at == nil || (f.Name == "init-sql" && strings.ContainsAny(value, " \t\n")) {
				continue
			}
			rest, _, _ := strings.Cut(filepath.ToSlash(value[at[1]:]), "/")
			// If a file of that very name exists, it is no variable.
			if _, missing := os.Lstat(absolute(value[:at[1]] + rest)); missing != nil {
				err = fmt.Errorf("--%s holds %s, a variable that the host did not expand: "+
					"set that variable where the host runs, or write its value in its place", f.Name,
					strings.TrimLeft(value[at[0]:at[1]], system.Separators))
			}
		}
	})
	return err
}
