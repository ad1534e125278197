// Package web serves a daemon over HTTP: MCP's Streamable HTTP with and without sessions, the tools as
// REST, and health probes.
//
// Before the first byte of its answer, a request is checked in this order: Host and Origin
// (origin.go), its token (guard.go), and its user's limits (limits.go). It is then dispatched in the
// MCP session of its caller (callers.go), and its messages wait in an exchange for the handler to
// write them.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/protocol/auth"
	"github.com/duckherd/duckherd/protocol/mcp"
	"github.com/duckherd/duckherd/protocol/serve"
)

const (
	headerWait = 5 * time.Second
	// requestWait bounds the reading of a whole request.
	requestWait = 30 * time.Second
	// writeWait bounds a plain answer, and each step of a long one.
	writeWait = 10 * time.Second
	idleWait  = 2 * time.Minute
	maxHeader = 64 << 10
	// finalFlush is how long a stopping daemon waits for clients to read their answers.
	finalFlush = 300 * time.Millisecond
)

// Config is what a server needs.
type Config struct {
	Daemon serve.Daemon
	// Options has the settings and tools of each role.
	Options map[identity.Role]mcp.Options
	Auth    auth.Authenticator

	// URL is where clients find the server, with no slash at its end.
	URL *url.URL
	// Origins are the web pages that may call the server, each as [ParseOrigin] returns it.
	Origins []string
	// Certificate is nil for plain HTTP.
	Certificate *tls.Certificate
	// RateLimit is the calls a second of each user, or zero for no limit.
	RateLimit int
	Log       *slog.Logger
}

// Server serves one daemon on one listener.
type Server struct {
	Config
	// Refused, if set before Serve, is called for each guarded request that gets an error status.
	Refused func(status int)

	mux     *http.ServeMux
	http    *http.Server
	callers *callers
	limits  limits
}

// New returns a server with its own routes. More may be added before Serve.
func New(config Config) *Server {
	s := &Server{Config: config, mux: http.NewServeMux(), limits: limits{rate: config.RateLimit}}
	s.callers = newCallers(config)
	s.http = &http.Server{
		Handler:           s.refuseForeign(s.mux),
		ReadHeaderTimeout: headerWait, ReadTimeout: requestWait, WriteTimeout: writeWait, IdleTimeout: idleWait,
		MaxHeaderBytes: maxHeader,
		ErrorLog:       slog.NewLogLogger(config.Log.Handler(), slog.LevelDebug),
	}
	s.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	s.mux.HandleFunc("GET /readyz", s.ready)
	s.addSignIn()
	for _, path := range []string{mcpPath, mcpPath + "/{$}"} {
		s.Guard("POST "+path, s.post)
		s.Guard("GET "+path, s.listen)
		s.Guard("DELETE "+path, s.hangUp)
	}
	s.Guard("POST "+restPath+"{name}", s.callTool)
	s.Guard("GET /openapi.json", s.describeAPI)
	return s
}

// Serve serves until Close.
func (s *Server) Serve(listener net.Listener) {
	var err error
	if s.Certificate == nil {
		err = s.http.Serve(listener)
	} else {
		s.http.TLSConfig = &tls.Config{Certificates: []tls.Certificate{*s.Certificate}}
		err = s.http.ServeTLS(listener, "", "")
	}
	if !errors.Is(err, http.ErrServerClosed) {
		s.Log.Error("HTTP is no longer served", "error", err)
	}
}

// Close sends the last answers and closes all connections. Call it only once the daemon has stopped,
// because until then /readyz must keep reporting the shutdown.
func (s *Server) Close() {
	s.callers.close()
	ctx, cancel := context.WithTimeout(context.Background(), finalFlush)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close()
	}
}

// ready tells a load balancer whether to send calls. It needs no token, so it gives no details.
func (s *Server) ready(w http.ResponseWriter, _ *http.Request) {
	switch _, err := s.Daemon.OpenError(); {
	case isClosed(s.Daemon.Draining()):
		http.Error(w, "shutting down", http.StatusServiceUnavailable)
	case !isClosed(s.Daemon.Opened()) || err != nil:
		http.Error(w, "the database is not open", http.StatusServiceUnavailable)
	default:
		_, _ = io.WriteString(w, "ok\n")
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
