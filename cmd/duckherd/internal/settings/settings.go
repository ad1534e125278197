// Package settings is the flags: their defaults, their environment variables,
// and whose wins when a client joins a daemon.
package settings

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/duckherd/duckherd/persistence/branches"
	"github.com/duckherd/duckherd/persistence/link"
)

// Settings is every flag's value. Its JSON passes between duckherd's processes.
type Settings struct {
	Database, StateDir, Socket string
	Standalone                 bool

	// These belong to the client that gave them.
	ReadWrite, NoSQL, NoChecks          bool
	QueryTimeout, MaxTimeout, TaskAfter time.Duration
	MaxRows, MaxChars                   int
	Branch                              string
	Tools, Approve                      string
	ApproveTimeout                      time.Duration
	AllowIrreversible, NoApprovalForm   bool
	AllowDirs                           []string
	AllowNetwork, NoSandbox             bool
	// WorkDir is the folder to work in, in the place of the one that the command was started in.
	WorkDir string
	// Notes is the real path of --notes. A client without one has the daemon's.
	Notes string
	// Policy is the file of --policy. ServedPolicy is that of the serve which the client has joined.
	Policy, ServedPolicy string

	// Person says that the client is a person's own command, which needs no sandbox.
	Person bool
	// Listens says that the daemon serves a network, where only AllowDirs are open.
	Listens bool

	// SharesTools says that Tools is the daemon's own file, which may hold
	// writing tools that this client is not shown.
	SharesTools bool

	Daemon
	// Network is nil but for serve --listen.
	Network *Network `json:"-"`

	// Credentials is a digest of a cluster's password or token, if one was given. It is never stored.
	Credentials string
	// Dir is the working directory, and UserHome the home folder.
	Dir, UserHome string
	// Given names the flags that were set, on the command line or in the environment.
	Given []string
}

// Daemon is the settings of whoever started the daemon, which its clients inherit.
type Daemon struct {
	// StartDir is the working directory that the relative paths of InitSQL mean.
	StartDir         string
	InitSQL, HomeDir string
	// InitFile is the file that InitSQL was read from, if any.
	InitFile                           string
	NoAutoinstall                      bool
	MemoryLimit                        int64
	Threads, MaxRunning, MaxQueued     int
	InterruptGrace, RecycleWait, Drain time.Duration
	TaskTTL, ReleaseAfter, IdleExit    time.Duration
	ResultsLimit                       int64
	ExportDir                          string
	SessionIdle, TransactionIdle       time.Duration
	HistoryTTL                         time.Duration
	UndoLimit, BranchLimit             int64
	LogLevel, LogFormat                string
}

// Default returns the settings of someone who gave no flag.
func Default() *Settings {
	return &Settings{
		Database:     link.InMemory,
		QueryTimeout: time.Minute, MaxTimeout: time.Hour, TaskAfter: 2 * time.Second,
		MaxRows: 1024, MaxChars: 50000, Approve: "never", ApproveTimeout: 10 * time.Minute,
		Daemon: Daemon{
			MaxRunning: 32, MaxQueued: 4096, UndoLimit: link.SuitTheDisk, BranchLimit: branches.SuitTheDisk,
			InterruptGrace: 500 * time.Millisecond, RecycleWait: time.Hour, Drain: time.Second,
			TaskTTL: 24 * time.Hour, HistoryTTL: 30 * 24 * time.Hour, ReleaseAfter: 3 * time.Second,
			IdleExit:     10 * time.Minute,
			ResultsLimit: 2 << 30,
			SessionIdle:  30 * time.Minute, TransactionIdle: time.Minute,
			LogLevel: "info", LogFormat: "text",
		},
	}
}

// flags returns the flags that write to s.
func (s *Settings) flags() *pflag.FlagSet {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	set.SortFlags = false
	text := func(field *string, name, usage string) { set.StringVar(field, name, *field, usage) }
	toggle := func(field *bool, name, usage string) { set.VarPF(boolean(field), name, "", usage).NoOptDefVal = "true" }

	text(&s.Database, "db-path", "DuckDB `file`, :memory:, a trino:// cluster, or a name such as md: or s3://")
	text(&s.Socket, "socket", "the daemon's socket `path` (default: one per database in the state folder)")
	text(&s.StateDir, "state-dir",
		"`folder` of journals, scratch data, logs and sockets (default ~/.local/state/duckherd)")

	toggle(&s.Standalone, "standalone", "use a private daemon that ends with this command")
	toggle(&s.ReadWrite, "read-write", "allow writes to the database and to files")
	text(&s.Branch, "branch", "run every call on the branch of this `name`, which is made if need be")
	toggle(&s.AllowIrreversible, "allow-irreversible",
		"let a write commit that loses rows, objects or files beyond undo")
	set.Var(choice(&s.Approve, "never", "destructive", "writes"), "approve",
		"which writes a person must approve: never, destructive or writes")
	set.Var(span(&s.ApproveTimeout), "approve-timeout", "how long a write waits for approval before it is rolled back")
	toggle(&s.NoApprovalForm, "no-approval-form",
		"do not ask the host: a write waits for duckherd approve or the console")
	set.Var(wait(&s.QueryTimeout), "query-timeout", "default deadline of a request; 0 leaves only --max-timeout")
	set.Var(span(&s.MaxTimeout), "max-timeout", "ceiling on any deadline, and a task's default")
	set.Var(count(&s.MaxRows, 0), "max-rows", "most rows in a result; 0 for no cap")
	set.Var(count(&s.MaxChars, 0), "max-chars", "most characters in a result; 0 for no cap")
	text(&s.WorkDir, "work-dir", "the working `folder`, which relative paths start from and SQL may reach")
	set.StringArrayVar(&s.AllowDirs, "allow-dir", s.AllowDirs,
		"let SQL reach this `folder`, in the place of the working folder and the database's; repeatable")
	toggle(&s.AllowNetwork, "allow-network", "let SQL use remote files, remote databases and DuckDB's extensions")
	toggle(&s.NoSandbox, "no-sandbox", "let an MCP client's SQL reach every file and host that you can")
	text(&s.Tools, "tools", "YAML `file` of declared tools")
	text(&s.Policy, "policy", "YAML `file` of the tables, columns and rows that may be seen")
	text(&s.Notes, "notes", "`folder` of notes, as Markdown files (default: one for each database in the state folder)")
	toggle(&s.NoSQL, "no-sql", "hide every tool that takes SQL or shows the catalog")
	toggle(&s.NoChecks, "no-checks", "do not look for mistakes in SQL that runs")
	set.Var(wait(&s.TaskAfter), "task-after", "when a call becomes a task, for clients with the tasks extension")

	text(&s.InitSQL, "init-sql", "`SQL`, or a file of it, to run once when the daemon starts")
	text(&s.HomeDir, "home-dir", "the `folder` that ~ means in SQL, and that holds DuckDB's extensions and secrets")
	toggle(&s.NoAutoinstall, "no-autoinstall", "never download a DuckDB extension that a query needs")
	set.Var(memory(&s.MemoryLimit), "memory-limit", "DuckDB's memory limit, such as 4GB (default: half of RAM)")
	set.Var(count(&s.Threads, 1), "threads", "DuckDB's threads (default: all cores)")
	set.Var(count(&s.MaxRunning, 1), "max-running", "calls that run at once")
	set.Var(count(&s.MaxQueued, 0), "max-queued", "calls that may wait for a slot")
	set.Var(wait(&s.InterruptGrace), "interrupt-grace", "how long an interrupted query has to stop")
	set.Var(wait(&s.RecycleWait), "recycle-wait", "how long healthy queries may go on beside a stuck one")
	set.Var(wait(&s.Drain), "drain", "how long running queries may go on at shutdown")
	set.Var(size(&s.UndoLimit), "undo-limit",
		"disk space for what undoes a database's writes (default: a tenth of the disk); "+
			"0 saves nothing, and allows any write")
	set.Var(size(&s.BranchLimit), "branch-limit",
		"disk space for a database's branches (default: a quarter of the disk)")
	set.Var(span(&s.TaskTTL), "task-ttl", "how long a task is kept after it ends")
	set.Var(size(&s.ResultsLimit), "results-limit",
		"disk space for a database's kept results, the oldest dropped first; 0 keeps none")
	text(&s.ExportDir, "export-dir", "`folder` that the export tool writes in (default: exports in the state folder)")
	set.Var(wait(&s.SessionIdle), "session-idle", "idle time after which a session ends; 0 never")
	set.Var(wait(&s.TransactionIdle), "transaction-idle",
		"idle time after which a session with an open transaction ends; 0 as --session-idle")
	set.Var(wait(&s.HistoryTTL), "history-ttl", "how long a call is kept in the history; 0 keeps none")
	set.Var(wait(&s.ReleaseAfter), "release-after", "idle time after which the file is unlocked; 0 keeps it")
	set.Var(wait(&s.IdleExit), "idle-exit", "idle time after which a daemon started by mcp or query exits; 0 never")
	set.Var(choice(&s.LogLevel, "debug", "info", "warn", "error"), "log-level", "debug, info, warn or error")
	set.Var(choice(&s.LogFormat, "text", "json"), "log-format", "text or json")
	return set
}

// Register adds every flag to a set. A command that only talks to a daemon
// takes them all too, so one list of flags serves every command, but shows
// only those that say which daemon.
func (s *Settings) Register(set *pflag.FlagSet, showAll bool) {
	set.SortFlags = false
	s.flags().VisitAll(func(f *pflag.Flag) {
		f.Hidden = !showAll && !slices.Contains([]string{"db-path", "socket", "state-dir"}, f.Name)
		set.AddFlag(f)
	})
}

// Complete takes from the environment what the command line left out, and
// resolves paths. Its error names the flag or variable at fault.
func (s *Settings) Complete(set *pflag.FlagSet) (err error) {
	if s.Given, err = fromEnvironment(set, namesIn(Default().flags())); err != nil {
		return err
	}
	if s.UndoLimit == 0 && !s.Gave("allow-irreversible") {
		s.AllowIrreversible = true
	}
	if s.Gave("policy") && s.Policy == "" { // as from a variable of the shell that is not set
		return errors.New("--policy needs the name of a file")
	}
	return s.resolvePaths()
}

// fromEnvironment returns the flags that were given in either way.
func fromEnvironment(set *pflag.FlagSet, names []string) (given []string, _ error) {
	for _, name := range names {
		f := set.Lookup(name)
		variable := variableOf(name)
		value := os.Getenv(variable)
		if !f.Changed && value != "" {
			if err := setFromVariable(f, value); err != nil {
				return nil, fmt.Errorf("invalid value %q for %s (--%s): %w", value, variable, name, err)
			}
		}
		if f.Changed || value != "" {
			given = append(given, name)
		}
	}
	return given, nil
}

func namesIn(set *pflag.FlagSet) (names []string) {
	set.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	return names
}

func variableOf(flag string) string {
	return "DUCKHERD_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

func setFromVariable(f *pflag.Flag, value string) error {
	list, repeatable := f.Value.(pflag.SliceValue)
	switch {
	case !repeatable:
		return f.Value.Set(value)
	case strings.HasPrefix(f.Name, "oidc-") || f.Name == "allow-origin": // their values may hold colons and commas
		return list.Replace(strings.Split(value, ";"))
	}
	return list.Replace(filepath.SplitList(value))
}

// Gave reports whether the user set a flag.
func (s *Settings) Gave(name string) bool { return slices.Contains(s.Given, name) }

// DefaultCaps sets the caps on a result that the user did not give. Zero is no cap.
func (s *Settings) DefaultCaps(rows, chars int) {
	if !s.Gave("max-rows") {
		s.MaxRows = rows
	}
	if !s.Gave("max-chars") {
		s.MaxChars = chars
	}
}

// WantsBrevity reports whether the client is taken for a model whose user has left the size of results to us.
func (s *Settings) WantsBrevity() bool {
	return !s.Person && !s.Gave("max-rows") && !s.Gave("max-chars")
}
