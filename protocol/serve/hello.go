package serve

import (
	"encoding/json"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/wire"
)

var errDraining = &jsonrpc2.Error{Code: control.CodeDraining, Message: "the daemon is shutting down"}

// hello opens a session with the forwarder's settings, and sends the welcome. The forwarder runs as
// the same OS user, so what it says about its client is trusted.
func (c *socketClient) hello(conn *wire.Conn, message wire.Message) error {
	if c.server.isLeaving() {
		return errDraining
	}
	var hello control.Hello
	if json.Unmarshal(message.Params, &hello) != nil {
		hello = control.Hello{} // an unknown protocol, which Welcome refuses
	}
	grant, welcome, err := c.server.Daemon.Welcome(hello)
	if err != nil {
		return err
	}
	grant.Options.Forwarded = true
	caller := identity.Principal{ID: hello.ClientID, PID: hello.ClientPID, Cwd: grant.Options.Tools.Dir}
	s := c.server.open(conn, caller, grant)
	if !s.joined {
		s.release()
		return errDraining
	}
	welcome.ToolsVersion = grant.Options.Tools.Version()
	conn.Reply(message.ID, wire.Marshal(welcome), nil)
	if hello.Initialize != nil {
		s.Resume(hello.Initialize)
		if hello.ToolsVersion != welcome.ToolsVersion {
			s.AnnounceTools()
		}
	}
	c.noticed = make(chan struct{})
	c.open(s)
	go c.noticeOpening(conn)
	return nil
}

// noticeOpening tells the client's user if the database does not open.
func (c *socketClient) noticeOpening(conn *wire.Conn) {
	defer close(c.noticed)
	select {
	case <-c.server.Daemon.Opened():
		if locked, err := c.server.Daemon.OpenError(); err != nil {
			conn.Notify(control.NoticeMethod, control.Notice{Message: err.Error(), Broken: !locked})
		}
	case <-conn.Broken():
	}
}

// isLeaving reports whether the daemon is shutting down, or is about to because its database never
// opened and its last client has gone. A new client may have corrected the settings, so it must start
// a new daemon and not join this one.
func (s *Server) isLeaving() bool {
	select {
	case <-s.Daemon.Draining():
		return true
	default:
	}
	locked, err := s.Daemon.OpenError()
	return s.ExitsWhenIdle && err != nil && !locked && s.peersAreGone()
}

// peersAreGone reports whether there have been peers and all have hung up. It asks the kernel, because the
// goroutines that read the sockets may not have noticed yet.
func (s *Server) peersAreGone() bool {
	gone := s.hadPeers.Load()
	for peer := range s.peers.Range {
		gone = gone && peer.(*socketClient).socket.IsGone()
	}
	return gone
}
