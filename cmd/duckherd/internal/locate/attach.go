package locate

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/user"
	"path/filepath"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/persistence/notes"
	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/protocol/console"
	"github.com/duckherd/duckherd/protocol/control"
)

// consoleHandshake gives the console its name in the tree before its first call.
const consoleHandshake = `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"` +
	console.ClientName + `","version":"1"}}`

// Follower is a [console.Finder]. After the first daemon that it finds, it looks only for daemons of the same database.
type Follower struct {
	Settings *settings.Settings
	Warn     func(string)

	database string
	// member is the client of the latest daemon. It can start a new daemon with the same settings.
	member *Member
}

// Attach connects to the daemon that is running, and starts none.
func (f *Follower) Attach(ctx context.Context) (none console.Attachment, err error) {
	d, err := f.find(ctx)
	if err != nil {
		return none, err
	}
	own := *f.Settings
	if filepath.IsAbs(d.Database) { // the settings may not name the database, and Start needs it
		own.Database = d.Database
	}
	member := NewMember(&own, os.Getpid(), f.Warn)
	var conn system.Conn
	if err = d.Client.Introduce(ctx, console.ClientName); err == nil {
		conn, err = dial(d.Socket)
	}
	if err == nil {
		if err = member.enter(ctx, conn, []byte(consoleHandshake)); err != nil {
			_ = conn.Close()
		}
	}
	if err != nil {
		d.Close()
		return none, err
	}
	f.database, f.member = d.Database, member
	return console.Attachment{
		Control: d.Client, MCP: control.NewClient(conn), NoStart: whyNoStart(member),
		Notes: notes.Folder(cmp.Or(own.Notes, d.NotesDir)), Dir: own.Dir, Person: PersonsName(),
	}, nil
}

// whyNoStart says why the console may not start a daemon in the place of a member's, if it may not.
func whyNoStart(member *Member) string {
	switch {
	case member.welcome.Served:
		return "It ran as duckherd serve, so start that again. A daemon started from here would keep it out."
	case !member.Granted().IsShared():
		return "The console starts a daemon only for a file, or for a cluster that --db-path names."
	}
	return ""
}

func (f *Follower) find(ctx context.Context) (Daemon, error) {
	if f.database == "" || f.Settings.Socket != "" {
		return Pick(ctx, f.Settings)
	}
	daemons, _ := All(ctx, f.Settings.StateDir) // one that does not answer is of no use
	found, err := Daemon{}, fmt.Errorf("%w for %s", ErrNoDaemon, f.database)
	for _, d := range daemons {
		if err != nil && d.Database == f.database {
			found, err = d, nil
		} else {
			d.Close()
		}
	}
	return found, err
}

// Start starts the database's daemon, unless it has one.
func (f *Follower) Start(ctx context.Context) error {
	if f.member == nil {
		f.member = NewMember(f.Settings, os.Getpid(), func(string) {}) // Attach gives the same warnings
	}
	conn, err := f.member.Join(ctx, nil)
	if err != nil {
		return err
	}
	return conn.Close()
}

// PersonsName is how a note names the user who runs this command.
func PersonsName() string {
	if current, err := user.Current(); err == nil && current.Username != "" {
		return current.Username
	}
	return "a person"
}
