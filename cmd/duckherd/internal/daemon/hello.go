package daemon

import (
	"encoding/json"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/locate"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/wire"
)

var errDraining = &jsonrpc2.Error{Code: control.CodeDraining, Message: "the daemon is shutting down"}

// hello gives mcp or query a session with its own settings, and welcomes it.
func (c *socketClient) hello(conn *wire.Conn, message wire.Message) error {
	d := c.daemon
	var hello control.Hello
	if json.Unmarshal(message.Params, &hello) != nil || hello.Protocol != control.Protocol {
		return locate.Incompatible(d.status())
	}
	granted, warnings, err := d.grant(hello)
	if err != nil {
		return err
	}
	s, err := d.openSession(conn, &granted, true)
	if err != nil {
		return err
	}
	if !s.joined {
		s.leave()
		return errDraining
	}
	welcome := control.Welcome{Settings: wire.Marshal(granted), Served: d.kind == Served, Warnings: warnings}
	conn.Reply(message.ID, wire.Marshal(welcome), nil)
	if hello.Initialize != nil {
		s.Resume(hello.Initialize)
	}
	c.noticed = make(chan struct{})
	c.open(s)
	go c.noticeOpening(conn)
	return nil
}

// grant settles a client's settings. It stays under the ceiling of a serve
// that has gone, until another serve sets a new one.
func (d *Daemon) grant(hello control.Hello) (granted settings.Settings, warnings []string, err error) {
	asked := hello.Settings
	if hello.Granted != nil && d.kind != Served {
		asked = hello.Granted
	}
	var joining settings.Settings
	if json.Unmarshal(asked, &joining) != nil {
		return granted, nil, locate.Incompatible(d.status())
	}
	return d.settings.Join(joining, d.kind == Served)
}

// noticeOpening tells the client's user if the database does not open.
func (c *socketClient) noticeOpening(conn *wire.Conn) {
	defer close(c.noticed)
	select {
	case <-c.daemon.Opened():
		if locked, err := c.daemon.OpenError(); err != nil {
			conn.Notify(control.NoticeMethod, control.Notice{Message: err.Error(), Broken: !locked})
		}
	case <-conn.Broken():
	}
}
