package web

import (
	"context"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/protocol/auth"
	"github.com/duckherd/duckherd/protocol/serve"
	"github.com/duckherd/duckherd/protocol/wire"
)

// idleDaemon is a tree in which nothing happens until it stops.
type idleDaemon struct {
	serve.Daemon
	stopped   chan struct{}
	connected *int
}

func (d idleDaemon) Stopped() <-chan struct{} { return d.stopped }

func (d idleDaemon) Connect(p identity.Principal) (serve.Client, bool) {
	*d.connected++
	return countedClient{principal: p, connected: d.connected}, true
}

type countedClient struct {
	serve.Client
	principal identity.Principal
	connected *int
}

func (c countedClient) Principal() identity.Principal { return c.principal }
func (c countedClient) SetName(string)                {}
func (c countedClient) Leave()                        { *c.connected-- }

func TestOnlyASessionWithNothingOpenExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		connected := 0
		daemon := idleDaemon{stopped: make(chan struct{}), connected: &connected}
		defer close(daemon.stopped)
		cs := newCallers(Config{Daemon: daemon})
		ana := auth.Identity{
			Principal: identity.Principal{User: "ana", Role: identity.Reader}, Unrevoked: context.Background(),
		}
		listening, _ := cs.start(ana)
		abandoned, _ := cs.start(ana)
		cs.release(abandoned, true)

		time.Sleep(idleLimit + 2*time.Minute)
		synctest.Wait()
		_, kept := cs.session(ana, listening.key.session)
		_, expired := cs.session(ana, abandoned.key.session)
		if kept != nil || expired == nil || statusOf(expired) != http.StatusNotFound || connected != 1 {
			t.Fatalf("the session in use gave %v, the abandoned one %v, and %d are connected", kept, expired, connected)
		}
	})
}

func TestAUserIsSentOnlyAFewResourcesAtOnce(t *testing.T) {
	var l limits
	gone, cancel := context.WithCancel(t.Context())
	read := func(ctx context.Context, account string, n int) (*Request, error) {
		r := &Request{Request: new(http.Request).WithContext(ctx), user: l.enter(account)}
		return r, r.awaitReads(slices.Repeat([]wire.Message{{Method: "resources/read"}}, n))
	}
	first, err := read(t.Context(), "ana", maxReads)
	if _, others := read(t.Context(), "bo", 1); err != nil || others != nil {
		t.Fatal(err, others)
	}
	time.AfterFunc(10*time.Millisecond, cancel)
	if _, err := read(gone, "ana", 1); statusOf(err) != http.StatusTooManyRequests {
		t.Fatalf("one more gave %v", err)
	}
	l.leave(first)
	if _, err := read(t.Context(), "ana", 1); err != nil {
		t.Fatal(err)
	}
}
