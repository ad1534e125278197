package install

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/duckherd/duckherd/actors/redact"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/sqltoken"
	"github.com/duckherd/duckherd/persistence/trino"
)

// recorded is a flag's value with the text that it was set from. Printing the value would round a size,
// and turn a share of the memory into one.
type recorded struct {
	pflag.Value
	text string
}

func (r *recorded) Set(text string) error {
	r.text = text
	return r.Value.Set(text)
}

// Record makes flags remember their text, for [NewPlan]. Call it before they are parsed.
func Record(flags *pflag.FlagSet) {
	flags.VisitAll(func(f *pflag.Flag) {
		if _, repeatable := f.Value.(pflag.SliceValue); !repeatable {
			f.Value = &recorded{Value: f.Value}
		}
	})
}

// newEntry returns the entry of a server that has the given settings in whichever folder and environment the host
// starts it.
func newEntry(host mcpHost, s settings.Settings, flags *pflag.FlagSet, target Target) (entry, error) {
	result := entry{
		host: host, name: target.Name, arguments: []string{"mcp"}, variables: credentialVariables(s),
		maxTimeout: s.MaxTimeout, gaveMaxTimeout: s.Gave("max-timeout"),
	}
	for _, name := range s.Given {
		arguments, err := argumentsFor(s, flags.Lookup(name))
		if err != nil {
			return result, err
		}
		result.arguments = append(result.arguments, arguments...)
	}
	if s.Dir = workDir(host, s, target.Project); s.Dir != "" {
		result.arguments = append(result.arguments, "--work-dir", s.Dir)
	}
	result.reach = describeReach(host, s)
	if s.IsFile() && !s.ReadWrite && !exists(s.Database) {
		result.missing = s.Database
	}
	return result, nil
}

func argumentsFor(s settings.Settings, f *pflag.Flag) (arguments []string, _ error) {
	flag, resolved := "--"+f.Name, f.Value.String()
	if list, repeatable := f.Value.(pflag.SliceValue); repeatable {
		for _, value := range list.GetSlice() {
			arguments = append(arguments, flag, value)
		}
		return arguments, nil
	}
	text := f.Value.(*recorded).text
	lake, isLake := strings.CutPrefix(resolved, "ducklake:")
	switch {
	case f.Name == "work-dir":
		return nil, nil
	case f.Value.Type() == "bool" && resolved == "true":
		return []string{flag}, nil
	case f.Value.Type() == "bool":
		return []string{flag + "=false"}, nil
	case f.Name == "init-sql" && s.InitFile != "":
		return []string{flag, absolute(text, s.InitFile)}, nil
	case f.Name != "init-sql" && filepath.IsAbs(resolved):
		return []string{flag, absolute(text, resolved)}, nil
	case f.Name == "db-path" && s.IsCluster():
		text = resolved // without its password
	case f.Name == "db-path" && isLake && lake != "" && layout.Scheme(lake) == "" && !strings.HasPrefix(lake, "~"):
		text = "ducklake:" + absolute(lake, lake)
	}
	if masked := redact.Text(text); masked != text {
		return nil, fmt.Errorf("%s %q holds a credential, which would be written in clear. Put it in a variable "+
			"such as motherduck_token or PGPASSWORD, or in a file that --init-sql names", flag, masked)
	}
	return []string{flag, text}, nil
}

// absolute returns a path as it was typed, but absolute, so that a link in it stays one. If that is
// another file than the settings found, as with ~, it returns theirs.
func absolute(typed, resolved string) string {
	path, _ := filepath.Abs(typed)
	if found, _ := filepath.Abs(resolved); layout.RealPath(path) != layout.RealPath(found) {
		return resolved
	}
	return path
}

// credentialVariables returns the variables that are set, among those in which the database looks for
// credentials. Most hosts keep such variables from a server unless its entry names them.
func credentialVariables(s settings.Settings) []string {
	aws := []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE", "AWS_REGION"}
	var names []string
	switch scheme := layout.Scheme(s.Database); {
	case s.IsCluster():
		names = []string{trino.PasswordVariable, trino.TokenVariable}
	case scheme == "md:" || scheme == "motherduck:":
		names = []string{"motherduck_token", "MOTHERDUCK_TOKEN"}
	case scheme == "s3:":
		names = aws
	case scheme == "ducklake:":
		names = append(aws, "PGPASSWORD")
	}
	return slices.DeleteFunc(names, func(name string) bool { return os.Getenv(name) == "" })
}

// workDir returns the folder that the server must work in, or "" if the host's choice will do. The
// sandbox takes that folder for the project, and a desktop host may start a server in any.
func workDir(host mcpHost, s settings.Settings, forProject bool) string {
	here := layout.RealPath(s.Dir)
	switch {
	case s.Gave("work-dir") || namesRelativeFile(s.InitSQL):
		return s.Dir
	case host.startsInProject || s.IsCluster():
		return ""
	case forProject:
		return s.Dir
	case s.NamesDirs():
		return ""
	case !s.IsFile() || layout.Holds(here, s.Database) && slices.Contains(s.Reach(s.Database, false).Dirs, here):
		return s.Dir
	case exists(filepath.Dir(s.Database)): // the user only happens to be here
		return filepath.Dir(s.Database)
	}
	return s.UserHome // which opens nothing
}

// namesRelativeFile reports whether SQL has a text that is the relative path of a file, which exists or is attached.
func namesRelativeFile(sql string) bool {
	isAttaching := false
	for _, token := range sqltoken.All(sql) {
		isAttaching = strings.EqualFold(token, "attach") || (isAttaching && token != ";")
		if len(token) <= len("''") || token[0] != '\'' {
			continue
		}
		text := strings.ReplaceAll(token[1:len(token)-1], "''", "'")
		matches, _ := filepath.Glob(text)
		isNewDatabase := isAttaching && !strings.ContainsAny(text, ":=~") // as in :memory:, md: and host=
		isAttaching = false
		if !filepath.IsAbs(text) && (matches != nil || exists(text) || isNewDatabase) {
			return true
		}
	}
	return false
}

// describeReach takes settings whose Dir is empty if the host chooses it.
func describeReach(host mcpHost, s settings.Settings) string {
	if s.IsCluster() || s.Policy != "" {
		return ""
	}
	var places []string
	if s.Dir == "" && !s.NamesDirs() {
		places, s.Dir = []string{"the folder that you run " + host.title + " in"}, s.UserHome
	}
	reach := s.Reach(s.Database, false)
	places = append(places, reach.Dirs...)
	switch {
	case reach.Everywhere:
		return "Its SQL may reach every file and host that you can."
	case places == nil:
		return "Its SQL may reach no files. To change that, add --work-dir or --allow-dir."
	}
	return "Its SQL may reach the files in " + strings.Join(places, ", and in ") + "."
}
