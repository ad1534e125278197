package locate

import (
	"context"
	"fmt"
	"net"
	"strings"

	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/serve"
)

// checkVersion keeps a member from lacking in silence what an older daemon does
// not have. It ends such a daemon if nobody else uses it, and returns errLeaving.
func (m *Member) checkVersion(ctx context.Context, conn *net.UnixConn) error {
	unknown := m.own.UnknownTo(m.welcome.Flags)
	if m.welcome.Level >= control.Level && unknown == nil {
		return nil
	}
	pid, _ := serve.Peer(conn)
	socket := conn.RemoteAddr().String()
	older := fmt.Sprintf("the running daemon (pid %d) is of an older version", pid)
	if !m.replaced && !m.welcome.Served && m.Granted().IsShared() && stopIfIdle(ctx, socket, pid) {
		m.replaced = true
		m.warn(older + ", and idle, so it is being replaced. Its herd_scratch and attachments end with it")
		return errLeaving
	}
	remedy := "It is in use, or was not started by a client. To replace it, end it with: duckherd stop --socket " + socket
	if unknown != nil {
		return fmt.Errorf("%s, which has no --%s. %s", older, strings.Join(unknown, " and no --"), remedy)
	}
	m.warn(fmt.Sprintf("warning: %s, so nothing that is new in this one applies. %s", older, remedy))
	return nil
}

// stopIfIdle stops a shared daemon that has no task, and no client but the caller.
func stopIfIdle(ctx context.Context, socket string, pid int) (stopped bool) {
	conn, err := dial(socket)
	if err != nil {
		return false
	}
	d, err := inspect(ctx, conn)
	if err != nil {
		return false
	}
	defer d.Close()
	if d.PID != pid || d.Private || d.Clients > 1 || d.Tasks > 0 {
		return false
	}
	_, _ = d.Client.Stop(ctx) // it may go before it answers
	select {
	case <-d.Client.Broken(): // only its exit closes a control connection
	case <-ctx.Done():
	}
	return true
}
