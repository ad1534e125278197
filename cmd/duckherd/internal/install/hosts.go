package install

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// mcpHost is a program that starts MCP servers, and how its configuration is written.
type mcpHost struct {
	// id is what the user types, and title what the makers call it.
	id, title string
	// startsInProject says that a server's working folder is the one that the user works in.
	startsInProject bool

	userFile    func(machine) string
	projectFile string
	format      format
	// servers is the key of the table of servers.
	servers string
	// typed says that an entry names its transport.
	typed bool
	// timeoutKey sets how long the host waits for a call, as a number of timeoutUnit.
	timeoutKey  string
	timeoutUnit time.Duration
	// reference is the pattern of a value that the host replaces with a variable of its environment.
	reference string
	// variablesKey lists the variables that the host passes on, if it has no references.
	variablesKey string
}

var hosts = []mcpHost{
	{
		id: "claude-code", title: "Claude Code", userFile: claudeCodeFile, projectFile: ".mcp.json",
		format: jsonFormat{}, servers: "mcpServers", typed: true, startsInProject: true, reference: "${%s:-}",
	},
	{
		id: "claude-desktop", title: "Claude Desktop", userFile: claudeDesktopFile,
		format: jsonFormat{}, servers: "mcpServers",
	},
	{
		id: "cursor", title: "Cursor", userFile: cursorFile, projectFile: ".cursor/mcp.json",
		format: jsonFormat{}, servers: "mcpServers", typed: true, reference: "${env:%s}",
	},
	{
		id: "vscode", title: "VS Code", userFile: vscodeFile, projectFile: ".vscode/mcp.json",
		format: jsonFormat{}, servers: "servers", typed: true, reference: "${env:%s}",
	},
	{
		id: "codex", title: "Codex", userFile: codexFile, projectFile: ".codex/config.toml",
		format: tomlFormat{}, servers: "mcp_servers", startsInProject: true, variablesKey: "env_vars",
		timeoutKey: "tool_timeout_sec", timeoutUnit: time.Second,
	},
	{
		id: "gemini", title: "Gemini CLI", userFile: geminiFile, projectFile: ".gemini/settings.json",
		format: jsonFormat{}, servers: "mcpServers", startsInProject: true, reference: "$%s",
		timeoutKey: "timeout", timeoutUnit: time.Millisecond,
	},
}

// IDs returns the names of the hosts.
func IDs() (ids []string) {
	for _, h := range hosts {
		ids = append(ids, h.id)
	}
	return ids
}

// find returns the host that a command's arguments name.
func find(args []string) (mcpHost, error) {
	for _, h := range hosts {
		if len(args) == 1 && strings.EqualFold(h.id, args[0]) {
			return h, nil
		}
	}
	return mcpHost{}, errors.New("name one host: " + strings.Join(IDs(), ", "))
}

// file returns the path of the configuration to edit.
func (h mcpHost) file(m machine, target Target, dir string) (string, error) {
	switch {
	case m.home == "":
		return "", errors.New("there is no home folder: set HOME")
	case target.File != "":
		return filepath.Abs(target.File)
	case target.Project && h.projectFile == "":
		return "", fmt.Errorf("%s has no configuration for a project: leave out --project", h.title)
	case target.Project:
		return filepath.Join(dir, h.projectFile), nil
	}
	return filepath.Abs(h.userFile(m))
}

// wouldExpand reports whether the host would take a part of an argument for a variable. None of the
// hosts has a way to escape one.
func (h mcpHost) wouldExpand(argument string, m machine) bool {
	expands := h.reference != "" && strings.Contains(argument, "${")
	if h.reference == "$%s" { // this form is left alone unless the variable is set
		os.Expand(argument, func(name string) string {
			expands = expands || m.getenv(name) != ""
			return ""
		})
	}
	return expands
}

// machine is what decides where a host's files are, and what it must start.
type machine struct {
	// os is a value of GOOS.
	os   string
	home string
	// binary is the path of duckherd.
	binary string
	getenv func(string) string
}

// appData is the folder in which Electron's applications keep their settings.
func (m machine) appData() string {
	switch m.os {
	case "windows":
		return cmp.Or(m.getenv("APPDATA"), filepath.Join(m.home, "AppData", "Roaming"))
	case "darwin":
		return filepath.Join(m.home, "Library", "Application Support")
	}
	return cmp.Or(m.getenv("XDG_CONFIG_HOME"), filepath.Join(m.home, ".config"))
}

func claudeCodeFile(m machine) string {
	dir := m.getenv("CLAUDE_CONFIG_DIR")
	// Early versions wrote this file, and later ones still prefer it.
	if early := filepath.Join(cmp.Or(dir, filepath.Join(m.home, ".claude")), ".config.json"); exists(early) {
		return early
	}
	return filepath.Join(cmp.Or(dir, m.home), ".claude.json")
}

func claudeDesktopFile(m machine) string {
	const name = "claude_desktop_config.json"
	plain := filepath.Join(m.appData(), "Claude", name)
	if m.os != "windows" {
		return plain
	}
	// Windows gives the packaged application a private AppData, whose files hide those of the real one.
	private := filepath.Join(cmp.Or(m.getenv("LOCALAPPDATA"), filepath.Join(m.home, "AppData", "Local")),
		"Packages", "Claude_pzs8sxrjxfjjc", "LocalCache", "Roaming", "Claude", name)
	if exists(private) || (exists(filepath.Dir(private)) && !exists(plain)) {
		return private
	}
	return plain
}

func cursorFile(m machine) string { return filepath.Join(m.home, ".cursor", "mcp.json") }

func vscodeFile(m machine) string {
	data := filepath.Join(cmp.Or(m.getenv("VSCODE_APPDATA"), m.appData()), "Code")
	if portable := m.getenv("VSCODE_PORTABLE"); portable != "" {
		data = filepath.Join(portable, "user-data")
	}
	return filepath.Join(data, "User", "mcp.json")
}

func codexFile(m machine) string {
	return filepath.Join(cmp.Or(m.getenv("CODEX_HOME"), filepath.Join(m.home, ".codex")), "config.toml")
}

func geminiFile(m machine) string {
	return filepath.Join(cmp.Or(m.getenv("GEMINI_CLI_HOME"), m.home), ".gemini", "settings.json")
}
