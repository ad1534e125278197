package install

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/duckherd/duckherd/actors/redact"
)

// Change is one key of the server's entry that is added or gets another value. Values are as the file
// writes them, and credentials in the old one are masked.
type Change struct {
	Key string `json:"key"`
	Old string `json:"old,omitempty"`
	New string `json:"new"`
}

// entry is what a host's configuration should say about duckherd.
type entry struct {
	host    mcpHost
	command string
	// name is the key of its entry. If it is empty, one is chosen.
	name string
	// arguments start with mcp. They hold no relative path and no credential.
	arguments []string
	// variables are those that hold its credentials. Only their names are written.
	variables []string
	// maxTimeout is the longest that a call may take, and gaveMaxTimeout says that the user chose it.
	maxTimeout     time.Duration
	gaveMaxTimeout bool
	// reach says in a sentence what its SQL may reach.
	reach string
	// missing is its database, if that does not exist and it may not create it.
	missing string
}

// edit is a configuration with the entry in it.
type edit struct {
	document *document
	name     string
	isNew    bool
	changes  []Change
}

// into puts the entry into a configuration. Keys that the user added to it stay, and so do their values
// for its timeout and its variables.
func (e entry) into(content string) (edit, error) {
	d, err := parse(e.host.format, content)
	if err != nil {
		return edit{}, err
	}
	name, err := e.chooseName(d)
	if err != nil {
		return edit{}, err
	}
	result := edit{document: d, name: name, isNew: d.get(e.host.servers, name) == nil}
	set := func(value any, keys ...string) {
		full := append([]string{e.host.servers, name}, keys...)
		old := d.get(full...)
		if err != nil || encode(old) == encode(value) {
			return
		}
		change := Change{Key: strings.Join(keys, "."), New: encode(value)}
		if old != nil {
			change.Old = encode(masked(old))
		}
		result.changes = append(result.changes, change)
		err = d.set(full, value)
	}

	if e.host.typed {
		set("stdio", "type")
	}
	set(e.command, "command")
	set(listOf(e.arguments), "args")
	if key := e.host.timeoutKey; key != "" {
		// The host must wait longer than duckherd does, so that the model learns how a call ended.
		wanted := int64((min(e.maxTimeout, maxHostTimeout) + time.Minute) / e.host.timeoutUnit)
		current, unset := strconv.ParseFloat(encode(d.get(e.host.servers, name, key)), 64)
		if unset != nil || (e.gaveMaxTimeout && current < float64(wanted)) {
			set(wanted, key)
		}
	}
	for _, variable := range e.variables {
		passed, _ := d.get(e.host.servers, name, e.host.variablesKey).([]any)
		switch {
		case d.get(e.host.servers, name, "env", variable) != nil:
		case e.host.reference != "":
			set(fmt.Sprintf(e.host.reference, variable), "env", variable)
		case e.host.variablesKey != "" && !slices.ContainsFunc(passed, func(v any) bool { return v == variable }):
			set(append(slices.Clone(passed), variable), e.host.variablesKey)
		}
	}
	return result, err
}

// maxHostTimeout is within what a timer of JavaScript can wait. A longer one fires at once.
const maxHostTimeout = 24 * 24 * time.Hour

// chooseName returns the name of duckherd's entry, or else a name that no other server has.
func (e entry) chooseName(d *document) (string, error) {
	names := []string{"duckdb", "duckherd"}
	if e.name != "" {
		names = []string{e.name}
	}
	var free []string
	for _, name := range names {
		if err := d.checkTables([]string{e.host.servers, name}); err != nil {
			return "", err
		}
		existing, _ := d.get(e.host.servers, name).(table)
		if e.startsDuckherd(existing) {
			return name, nil
		}
		isSet := func(key string) bool { return existing[key] != nil }
		if !slices.ContainsFunc([]string{"command", "url", "httpUrl", "serverUrl"}, isSet) {
			free = append(free, name)
		}
	}
	if len(free) == 0 {
		return "", d.errorAt([]string{e.host.servers, names[0]}, "is another server: choose a name with --name")
	}
	return free[0], nil
}

// startsDuckherd reports whether an entry runs duckherd on this machine. One that runs it by ssh or in a
// container is another server.
func (e entry) startsDuckherd(existing table) bool {
	arguments, _ := existing["args"].([]any)
	at := slices.IndexFunc(arguments, func(v any) bool { return v == "mcp" })
	command := programName(existing["command"])
	isLauncher := slices.Contains([]string{"npx", "bunx", "pnpm", "go", "cmd", "env"}, command)
	return existing["command"] == e.command || command == "duckherd" ||
		(isLauncher && at > 0 && programName(arguments[at-1]) == "duckherd")
}

// programName is a program or a package without its folder, its version and its ending.
func programName(program any) string {
	text, _ := program.(string)
	name, _, _ := strings.Cut(path.Base(strings.ReplaceAll(strings.ToLower(text), `\`, "/")), "@")
	return strings.TrimSuffix(strings.TrimSuffix(name, ".exe"), ".cmd")
}

func listOf(texts []string) (list []any) {
	for _, text := range texts {
		list = append(list, text)
	}
	return list
}

// masked returns an old value without its credentials.
func masked(value any) any {
	switch value := value.(type) {
	case string:
		return redact.Text(value)
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = masked(item)
			if i > 0 && value[i-1] == "--motherduck-token" {
				list[i] = redact.Mask
			}
		}
		return list
	}
	return value
}
