package console

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/persistence/notes"
	"github.com/duckherd/duckherd/protocol/control"
)

// lookWait is how long a daemon may take to show itself before it counts as frozen.
const lookWait = 5 * time.Second

// Attachment is a connection to a daemon for its control methods, and one for MCP.
type Attachment struct {
	Control, MCP control.Client
	// Notes is the person's folder of notes, Dir their working folder, and Person their name in a note.
	Notes       notes.Folder
	Dir, Person string
	// NoStart says why the console may not start another daemon in this one's place, if it may not.
	NoStart string
}

// Finder finds the daemon of one database. Calls to it do not overlap.
type Finder interface {
	// Attach connects to the daemon that is running.
	Attach(context.Context) (Attachment, error)
	// Start starts one.
	Start(context.Context) error
}

// Local is a console in a process of its own, for the user who runs that. It
// outlives a daemon, and follows the next.
type Local struct {
	console  *Console
	finder   Finder
	listener net.Listener
	// links has the codes of those that have not been used.
	links sync.Map
	calls atomic.Uint64
	// lastNotes is the folder of notes as it was last read.
	lastNotes atomic.Pointer[notes.Contents]
	// noStart is that of the latest attachment.
	noStart atomic.Pointer[string]

	mu       sync.Mutex
	attached *Attachment
}

// NewLocal returns a console for a listener on loopback. Only a link signs in to it.
func NewLocal(listener net.Listener, finder Finder) *Local {
	l := &Local{finder: finder, listener: listener}
	l.noStart.Store(new(""))
	l.console = newConsole(func(context.Context, string) (Visit, error) { return localVisit{l}, nil })
	l.console.mux.HandleFunc("GET /console/link/{code}", l.followLink)
	l.console.mux.Handle("POST /console/api/start", l.console.guard(l.start))
	l.console.mux.Handle("POST /console/api/notes/{verb}", l.console.guard(once(l.askNotes)))
	return l
}

// Serve serves until ctx ends.
func (l *Local) Serve(ctx context.Context) error {
	server := &http.Server{
		Handler:           http.HandlerFunc(l.refuseForeign),
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 30 * time.Second, WriteTimeout: writeWait,
		IdleTimeout: 2 * time.Minute,
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(l.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// refuseForeign keeps out a site that has pointed its own name at loopback.
func (l *Local) refuseForeign(w http.ResponseWriter, r *http.Request) {
	if name, _, _ := net.SplitHostPort(r.Host); name != "localhost" && !net.ParseIP(name).IsLoopback() {
		http.Error(w, "This console answers only at "+l.listener.Addr().String()+".", http.StatusForbidden)
		return
	}
	l.console.ServeHTTP(w, r)
}

// NewLink returns a URL that signs in the first browser to open it.
func (l *Local) NewLink() string {
	code := rand.Text()
	l.links.Store(code, true)
	return "http://" + l.listener.Addr().String() + "/console/link/" + code
}

// followLink hands the session's key to the page in a fragment, which is sent to no server.
func (l *Local) followLink(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet && !isOtherUser(r.RemoteAddr, l.listener.Addr().String()) {
		if _, unused := l.links.LoadAndDelete(r.PathValue("code")); unused {
			http.Redirect(w, r, "/#key="+l.console.sessions.open(w, r, "", ""), http.StatusSeeOther)
			return
		}
	}
	if len(l.console.sessions.ofBrowser(r)) > 0 {
		http.Redirect(w, r, "/", http.StatusSeeOther)
		return
	}
	http.Error(w, "This link has been used, or is not yours. For a new one, press Enter where duckherd console runs.",
		http.StatusForbidden)
}

// Attach connects to the daemon, unless the console is connected. As a client it
// keeps the daemon from exiting, but not from unlocking its database.
func (l *Local) Attach(ctx context.Context) (Attachment, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if a := l.attached; a != nil {
		select {
		case <-a.Control.InputEnded():
		case <-a.MCP.InputEnded():
		default:
			return *a, nil
		}
		a.Control.Close()
		a.MCP.Close()
		l.attached = nil
	}
	a, err := l.finder.Attach(ctx)
	if err != nil {
		return a, &Failure{http.StatusServiceUnavailable, err}
	}
	l.attached = &a
	l.noStart.Store(&a.NoStart)
	return a, nil
}

func (l *Local) start(r *request) (json.RawMessage, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if why := *l.noStart.Load(); why != "" {
		return nil, errors.New(why)
	}
	return []byte("{}"), l.finder.Start(r.Context())
}

type localVisit struct{ *Local }

func (v localVisit) Visitor() Visitor {
	return Visitor{Principal: identity.Principal{Name: ClientName}, Watches: true, NoStart: *v.noStart.Load()}
}
func (localVisit) Close() {}

func (v localVisit) Control(ctx context.Context, name string, params json.RawMessage) (json.RawMessage, error) {
	if name == "live" {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, lookWait)
		defer cancel()
	}
	a, err := v.Attach(ctx)
	if err != nil {
		return nil, err
	}
	result, err := a.Control.Ask(ctx, name, params)
	return result, ofDaemon(err)
}

func (v localVisit) MCP(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	a, err := v.Attach(ctx)
	if err != nil {
		return nil, err
	}
	id := v.calls.Add(1)
	result, err := control.Send[json.RawMessage](a.MCP, method, params, jsonrpc2.PickID(jsonrpc2.ID{Num: id}))(ctx)
	if ctx.Err() != nil {
		a.MCP.Notify("notifications/cancelled", map[string]uint64{"requestId": id})
	}
	return result, ofDaemon(err)
}

// ofDaemon tells a daemon that has refused from one that is not there.
func ofDaemon(err error) error {
	switch _, refused := errors.AsType[*control.Refusal](err); {
	case err == nil || refused:
		return err
	case errors.Is(err, context.DeadlineExceeded):
		return failf(http.StatusGatewayTimeout, "it may be frozen, or the machine overloaded")
	}
	return &Failure{http.StatusBadGateway, err}
}
