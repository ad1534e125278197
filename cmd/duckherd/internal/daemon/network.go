package daemon

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net"
	"slices"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/redact"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/link"
	"github.com/duckherd/duckherd/protocol/auth"
	"github.com/duckherd/duckherd/protocol/mcp"
	"github.com/duckherd/duckherd/protocol/web"
)

// port is the listener of --listen.
type port struct {
	*settings.Network
	listener net.Listener
	config   web.Config
}

// openPort binds the port and loads the certificate, which may fail, before the actors start. It
// returns nil without --listen.
func (d *Daemon) openPort(n *settings.Network) (*port, error) {
	if n == nil {
		return nil, nil
	}
	config := web.Config{
		Origins: n.Origins, RateLimit: n.RateLimit, Log: d.log, Options: map[identity.Role]mcp.Options{},
	}
	if n.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(n.TLSCert, n.TLSKey)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config.Certificate = &certificate
	}
	listener, err := net.Listen("tcp", n.Listen)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	d.cleanUps = append(d.cleanUps, func() { _ = listener.Close() })
	config.URL = n.URL(listener.Addr().(*net.TCPAddr))
	return &port{n, listener, config}, nil
}

// servePort serves HTTP for a daemon whose tree is running.
func (d *Daemon) servePort() error {
	p := d.port
	if p == nil {
		return nil
	}
	config := p.config
	config.Daemon = d
	for _, role := range identity.Roles() {
		grant, err := d.grant(role, d.settingsFor(role))
		if err != nil {
			return err
		}
		config.Options[role], d.cleanUps = grant.Options, append(d.cleanUps, grant.Release)
	}
	config.Auth = auth.Authenticator{Open: p.NoAuth, Tokens: &auth.Keyring{
		Store: d.settings.Tokens(), Database: redact.Text(d.settings.Database), Revoked: d.cancelWorkOf, Log: d.log,
	}}
	go config.Auth.Tokens.Follow(d.Stopped())
	switch issuer := p.OIDC; {
	case issuer.URL != "":
		if len(issuer.Audiences) == 0 {
			issuer.Audiences = []string{web.Resource(config.URL), web.Resource(config.URL) + "/"}
		}
		if issuer.DefaultRole != "" {
			d.log.Warn("everyone whom the provider signs in can call, because of --oidc-default-role",
				"role", issuer.DefaultRole)
		}
		config.Auth.Issuer = auth.NewIssuer(issuer, d.log)
	case p.NoAuth:
		d.log.Warn("every user of this machine can call as an admin, because of --no-auth")
	case config.Auth.Tokens.IsEmpty():
		d.log.Warn("nobody can call over HTTP yet: make a token with duckherd token create NAME --role reader")
	}
	server := web.New(config)
	d.serveMetrics(server)
	server.AddConsole(len(d.settings.AllowDirs) == 0)
	d.cleanUps = append(d.cleanUps, server.Close)
	d.log.Info("serving HTTP", "url", web.Resource(config.URL), "address", p.listener.Addr())
	go server.Serve(p.listener)
	return nil
}

// cancelWorkOf cancels all of a user's calls and tasks.
func (d *Daemon) cancelWorkOf(user identity.Principal) {
	for _, record := range d.Live() {
		if record.Principal.Account() == user.Account() {
			go func() { _, _ = d.Cancel(context.Background(), record.ID) }() // its record says what became of it
		}
	}
}

// team returns the engine's settings for keeping the users of --listen apart, or nil without --listen.
func (d *Daemon) team() *link.Team {
	s := d.settings
	if s.Network == nil {
		return nil
	}
	team := &link.Team{Secret: rand.Text(), Private: []string{s.StateDir, d.notesDir()}}
	if s.Network.TLSKey != "" {
		team.Private = append(team.Private, s.Network.TLSKey)
	}
	// If --export-dir covers an allowed folder, SQL is meant to read there, so it is not private.
	if s.ExportDir != "" &&
		!slices.ContainsFunc(s.AllowDirs,
			func(allowed string) bool { return layout.Holds(layout.RealPath(s.ExportDir), allowed) }) {
		team.Private = append(team.Private, s.ExportDir)
	}
	return team
}

// settingsFor narrows the settings of serve to what a role may do.
func (d *Daemon) settingsFor(role identity.Role) *settings.Settings {
	s := *d.settings
	s.SharesTools = s.Tools != ""
	s.ReadWrite, s.NoSQL = s.ReadWrite && role != identity.Reader, s.NoSQL || role == identity.ToolsOnly
	// Relative paths are resolved in an allowed folder, or none of them could be read.
	holdsDir := func(allowed string) bool { return layout.Holds(allowed, layout.RealPath(s.Dir)) }
	if len(s.AllowDirs) > 0 && !slices.ContainsFunc(s.AllowDirs, holdsDir) {
		s.Dir = s.AllowDirs[0]
	}
	return &s
}
