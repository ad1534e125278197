// Package settings is the flags: their defaults, their environment variables,
// and whose wins when a client joins a daemon.
package settings

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/duckherd/duckherd/persistence/link"
)

// Settings is every flag's value. Its JSON passes between duckherd's processes.
type Settings struct {
	Database, StateDir, Socket string
	Standalone                 bool

	// These belong to the client that gave them.
	ReadWrite, NoSQL                    bool
	QueryTimeout, MaxTimeout, TaskAfter time.Duration
	MaxRows, MaxChars                   int
	Tools                               string

	// SharesTools says that Tools is the daemon's own file, which may hold
	// writing tools that this client is not shown.
	SharesTools bool

	Daemon

	// Dir is the working directory.
	Dir string
	// Given names the flags that were set, on the command line or in the environment.
	Given []string
}

// Daemon is the settings of whoever started the daemon, which its clients inherit.
type Daemon struct {
	// StartDir is the working directory that the relative paths of InitSQL mean.
	StartDir                           string
	InitSQL                            string
	AllowDirs                          []string
	NoAutoinstall                      bool
	MemoryLimit                        int64
	Threads, MaxRunning, MaxQueued     int
	InterruptGrace, RecycleWait, Drain time.Duration
	TaskTTL, ReleaseAfter, IdleExit    time.Duration
	LogLevel, LogFormat                string
}

// Default returns the settings of someone who gave no flag.
func Default() *Settings {
	return &Settings{
		Database:     link.InMemory,
		QueryTimeout: time.Minute, MaxTimeout: time.Hour, TaskAfter: 2 * time.Second,
		MaxRows: 1024, MaxChars: 50000,
		Daemon: Daemon{
			MaxRunning: 32, MaxQueued: 4096,
			InterruptGrace: 500 * time.Millisecond, RecycleWait: 10 * time.Second, Drain: time.Second,
			TaskTTL: 24 * time.Hour, ReleaseAfter: 3 * time.Second, IdleExit: 10 * time.Minute,
			LogLevel: "info", LogFormat: "text",
		},
	}
}

type flag struct {
	name  string
	value pflag.Value
	usage string
}

func (s *Settings) flags() []flag {
	return []flag{
		{"db-path", text{&s.Database}, "DuckDB `file`, :memory:, or a name such as md:, ducklake: or s3://"},
		{"socket", text{&s.Socket}, "the daemon's socket `path` (default: one per database in the state folder)"},
		{"state-dir", text{&s.StateDir}, "`folder` of journals, scratch data, logs and sockets (default ~/.local/state/duckherd)"},

		{"standalone", toggle{&s.Standalone}, "use a private daemon that ends with this command"},
		{"read-write", toggle{&s.ReadWrite}, "allow writes to the database and to files"},
		{"query-timeout", duration{&s.QueryTimeout, true}, "default deadline of a request; 0 leaves only --max-timeout"},
		{"max-timeout", duration{&s.MaxTimeout, false}, "ceiling on any deadline, and a task's default"},
		{"max-rows", count{&s.MaxRows, 0}, "most rows in a result; 0 for no cap"},
		{"max-chars", count{&s.MaxChars, 0}, "most characters in a result; 0 for no cap"},
		{"tools", text{&s.Tools}, "YAML `file` of declared tools"},
		{"no-sql", toggle{&s.NoSQL}, "hide execute_query and the list_ tools"},
		{"task-after", duration{&s.TaskAfter, true}, "when a call becomes a task, for clients with the tasks extension"},

		{"init-sql", text{&s.InitSQL}, "`SQL`, or a file of it, to run once when the daemon starts"},
		{"allow-dir", texts{&s.AllowDirs}, "sandbox SQL to this `folder`; repeatable"},
		{"no-autoinstall", toggle{&s.NoAutoinstall}, "never download a DuckDB extension that a query needs"},
		{"memory-limit", size{&s.MemoryLimit}, "DuckDB's memory limit, such as 4GB (default: half of RAM)"},
		{"threads", count{&s.Threads, 1}, "DuckDB's threads (default: all cores)"},
		{"max-running", count{&s.MaxRunning, 1}, "calls that run at once"},
		{"max-queued", count{&s.MaxQueued, 0}, "calls that may wait for a slot"},
		{"interrupt-grace", duration{&s.InterruptGrace, true}, "how long an interrupted query has to stop"},
		{"recycle-wait", duration{&s.RecycleWait, true}, "how long healthy queries may go on beside a stuck one"},
		{"drain", duration{&s.Drain, true}, "how long running queries may go on at shutdown"},
		{"task-ttl", duration{&s.TaskTTL, false}, "how long a task is kept after it ends"},
		{"release-after", duration{&s.ReleaseAfter, true}, "idle time after which the file is unlocked; 0 keeps it"},
		{"idle-exit", duration{&s.IdleExit, true}, "idle time after which a daemon started by mcp or query exits; 0 never"},
		{"log-level", choice{&s.LogLevel, []string{"debug", "info", "warn", "error"}}, "debug, info, warn or error"},
		{"log-format", choice{&s.LogFormat, []string{"text", "json"}}, "text or json"},
	}
}

// Register adds every flag to a set. A command that only talks to a daemon
// takes them all too, so one list of flags serves every command, but shows
// only those that say which daemon.
func (s *Settings) Register(set *pflag.FlagSet, showAll bool) {
	set.SortFlags = false
	for _, f := range s.flags() {
		added := set.VarPF(f.value, f.name, "", f.usage)
		added.Hidden = !showAll && !slices.Contains([]string{"db-path", "socket", "state-dir"}, f.name)
		if _, isToggle := f.value.(toggle); isToggle {
			added.NoOptDefVal = "true"
		}
	}
}

// Complete takes from the environment what the command line left out, and
// resolves paths. Its error names the flag or variable at fault.
func (s *Settings) Complete(set *pflag.FlagSet) error {
	for _, f := range s.flags() {
		variable := "DUCKHERD_" + strings.ToUpper(strings.ReplaceAll(f.name, "-", "_"))
		value := os.Getenv(variable)
		if !set.Changed(f.name) && value != "" {
			values := []string{value}
			if _, repeatable := f.value.(texts); repeatable {
				values = strings.Split(value, string(os.PathListSeparator))
			}
			for _, value := range values {
				if err := f.value.Set(value); err != nil {
					return fmt.Errorf("invalid value %q for %s (--%s): %w", value, variable, f.name, err)
				}
			}
		}
		if set.Changed(f.name) || value != "" {
			s.Given = append(s.Given, f.name)
		}
	}
	return s.resolvePaths()
}

// Gave reports whether the user set a flag.
func (s *Settings) Gave(name string) bool { return slices.Contains(s.Given, name) }
