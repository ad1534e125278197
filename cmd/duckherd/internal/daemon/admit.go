package daemon

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"

	"github.com/duckherd/duckherd/actors"
	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/host"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/locate"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/self"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/persistence/link"
	"github.com/duckherd/duckherd/persistence/notes"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/mcp"
	"github.com/duckherd/duckherd/protocol/serve"
	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/wire"
)

// ServeStdio serves a private daemon's own client, and returns when the daemon
// has stopped.
func (d *Daemon) ServeStdio() error {
	grant, err := d.grant("", d.settings)
	if err != nil {
		d.Shutdown()
		return err
	}
	d.server.ServeStdio(serve.Host{
		PID: os.Getppid(), In: os.Stdin, Out: os.Stdout, Gone: host.Gone(), Signalled: d.signalled,
	}, grant)
	return nil
}

// Admit returns the grant of a client that speaks MCP directly on the socket, without a hello.
func (d *Daemon) Admit(caller identity.Principal) (serve.Grant, error) {
	if d.kind == Served {
		return d.grant("", d.settings)
	}
	s := settings.Default()
	s.Dir = cmp.Or(caller.Cwd, "/")
	return d.grant("", s)
}

// Welcome returns the grant of a client that sends a hello, such as mcp or query. If the client's last
// daemon was a serve, the client keeps that serve's limits until another serve sets new ones.
func (d *Daemon) Welcome(hello control.Hello) (serve.Grant, control.Welcome, error) {
	if !locate.IsOwnVersion(hello.Protocol, hello.Version) {
		return serve.Grant{}, control.Welcome{}, fmt.Errorf("this client is of another version than the running "+
			"daemon (pid %d, version %s). Run the duckherd that started it, or restart the MCP host", os.Getpid(),
			self.Version())
	}
	asked := hello.Settings
	if hello.Granted != nil && d.kind != Served {
		asked = hello.Granted
	}
	var joining settings.Settings
	if err := json.Unmarshal(asked, &joining); err != nil {
		return serve.Grant{}, control.Welcome{}, err
	}
	granted, warnings, err := d.settings.Join(joining, d.kind == Served)
	if err != nil {
		return serve.Grant{}, control.Welcome{}, err
	}
	if granted.ReadWrite {
		d.launcher.AllowCreation(d.settings.Database)
	}
	grant, err := d.grant("", &granted)
	return grant, control.Welcome{Settings: wire.Marshal(granted), Served: d.kind == Served, Warnings: warnings}, err
}

// grant returns the grant for a client's settings. role is empty except for a caller over HTTP.
func (d *Daemon) grant(role identity.Role, client *settings.Settings) (serve.Grant, error) {
	notesDir, err := d.openNotes(client)
	if err != nil {
		return serve.Grant{}, err
	}
	policies, err := d.openPolicies(role, client)
	if err != nil {
		return serve.Grant{}, err
	}
	file, release, err := d.openTools(client)
	if err != nil {
		return serve.Grant{}, err
	}
	return serve.Grant{Release: release, Options: mcp.Options{
		DefaultMaxChars: !client.Gave("max-chars"),
		Tools: tools.NewBox(tools.Settings{
			ReadWrite: client.ReadWrite, InMemory: d.settings.Database == link.InMemory, NoSQL: client.NoSQL,
			Branch: client.Branch, NoChecks: client.NoChecks,
			Role: role, Backend: d.settings.Backend(), Policies: policies,
			MaxRows: client.MaxRows, MaxChars: client.MaxChars, Dir: client.Dir,
			KeepsNothing: d.settings.ResultsLimit == 0, NotesDir: notesDir, Person: client.Person,
			Reach: client.Reach(d.settings.Database, d.isSealed()), InitFile: d.settings.InitFile,
		}, file),
		Timeout: client.QueryTimeout, TimeoutGiven: client.Gave("query-timeout"), MaxTimeout: client.MaxTimeout,
		Approval: task.Approval{
			Policy: task.Policy(client.Approve), Wait: client.ApproveTimeout,
			AllowIrreversible: client.AllowIrreversible,
		},
		NoApprovalForm: client.NoApprovalForm, Brief: client.WantsBrevity(), WarnOnce: !client.Person,
		TaskAfter: client.TaskAfter, TaskTTL: d.settings.TaskTTL, Version: self.Version(), Log: d.log,
	}}, nil
}

// openTools returns a client's tools file, or nil if it has none.
func (d *Daemon) openTools(client *settings.Settings) (_ tools.Source, release func(), err error) {
	if client.Tools == "" {
		return nil, func() {}, nil
	}
	// A serve's tools file is checked against the serve's mode and not the client's, even on a daemon that
	// a client has started to replace that serve.
	mayWrite := client.ReadWrite || (client.SharesTools && (d.kind != Served || d.settings.ReadWrite))
	// If an edit has broken the daemon's own file, clients get the last good version and are not refused.
	asIs := client.SharesTools || client == d.settings
	return d.library.Open(client.Tools, mayWrite, asIs)
}

// openNotes returns a client's folder of notes. One that --notes names may be
// within the reach of SQL, so it is made and closed to that at once.
func (d *Daemon) openNotes(client *settings.Settings) (string, error) {
	if named := cmp.Or(client.Notes, d.settings.Notes); named != "" {
		if err := notes.Folder(named).Create(); err != nil {
			return "", fmt.Errorf("--notes: %w", err)
		}
		return named, nil
	}
	return d.notesDir(), nil
}

// Connect adds a caller to the tree.
func (d *Daemon) Connect(caller identity.Principal) (serve.Client, bool) {
	handle, joined := d.Herd.Connect(caller)
	return client{d, handle}, joined
}

// client submits calls through its own actor, and asks the daemon about all else.
type client struct {
	*Daemon
	*actors.Client
}

func (c client) FindLost(lost task.Record) *task.Watch { return c.Recover(lost, c.lookUp) }
