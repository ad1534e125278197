package control

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/wire"
)

var (
	local = identity.Principal{Name: "shell"}
	ana   = identity.Principal{User: "ana", Role: identity.Writer}
	bo    = identity.Principal{User: "bo", Role: identity.Writer}
	admin = identity.Principal{User: "root", Role: identity.Admin}
)

// fakeDaemon has some live calls, and records what is done to them.
type fakeDaemon struct {
	Daemon
	calls     []task.Record
	cancelled []op.ID
	decisions []task.Decided
	stopped   bool
}

// newFakeDaemon has a call of each user, and each call waits for approval.
func newFakeDaemon() *fakeDaemon {
	d := new(fakeDaemon)
	for _, owner := range []identity.Principal{ana, bo, admin} {
		d.calls = append(d.calls, task.Record{
			ID: op.ID("call-" + owner.User), Principal: owner, SQL: "DELETE FROM t",
			Question: &task.Question{Number: 2, Write: &op.Write{Undoable: true}},
		})
	}
	return d
}

func (d *fakeDaemon) Live() []task.Record                  { return d.calls }
func (d *fakeDaemon) List(task.Listing) (task.Page, error) { return task.Page{}, nil }
func (d *fakeDaemon) Pulse(int64) task.Pulse               { return task.Pulse{} }
func (d *fakeDaemon) Shutdown()                            { d.stopped = true }

func (d *fakeDaemon) Tree() task.Node {
	tasks := task.Node{Name: "tasks"}
	for _, call := range d.calls {
		node := task.Node{CallNode: &task.CallNode{ID: call.ID, SQL: call.SQL}}
		tasks.Children = append(tasks.Children, node.OwnedBy(call.Principal))
	}
	return task.Node{Children: []task.Node{tasks}}
}

func (d *fakeDaemon) Resolve(prefix string) (op.ID, error) {
	if _, err := d.Task(op.ID(prefix)); err != nil {
		return "", errors.New("ambiguous: call-ana or call-bo")
	}
	return op.ID(prefix), nil
}

func (d *fakeDaemon) Task(id op.ID) (task.Record, error) {
	if at := slices.IndexFunc(d.calls, func(call task.Record) bool { return call.ID == id }); at >= 0 {
		return d.calls[at], nil
	}
	return task.Record{}, task.ErrNotFound
}

func (d *fakeDaemon) Cancel(_ context.Context, id op.ID) (task.Record, error) {
	d.cancelled = append(d.cancelled, id)
	return d.Task(id)
}

func (d *fakeDaemon) Decide(_ context.Context, id op.ID, decision task.Decided) (task.Record, error) {
	d.decisions = append(d.decisions, decision)
	return d.Task(id)
}

func (d *fakeDaemon) Status() Status { return Status{Database: "shop.duckdb"} }

func (d *fakeDaemon) as(caller identity.Principal) Service {
	return Service{Daemon: d, Caller: caller}
}

func TestEachListShowsAUserOnlyTheirOwnCalls(t *testing.T) {
	for caller, want := range map[identity.Principal]int{ana: 1, admin: 3, local: 3} {
		service := newFakeDaemon().as(caller)
		page, err := service.Tasks(t.Context(), task.Listing{})
		if err != nil {
			t.Fatal(err)
		}
		live, _ := service.Live(t.Context(), Look{})
		for list, got := range map[string]int{
			"tasks": len(page.Tasks), "waiting writes": len(service.Waiting().Writes), "questions": len(live.Questions),
			"tree": len(service.Tree().Root.Children[0].Children), "live tree": len(live.Root.Children[0].Children),
		} {
			if got != want {
				t.Errorf("%+v sees %d calls in the %s, want %d", caller, got, list, want)
			}
		}
	}
}

func TestAnotherUsersCallLooksLikeOneThatDoesNotExist(t *testing.T) {
	d := newFakeDaemon()
	for _, prefix := range []string{"call-bo", "task/call-bo", "call-"} {
		_, lookErr := d.as(ana).Task(t.Context(), byPrefix{prefix})
		_, cancelErr := d.as(ana).Cancel(t.Context(), byPrefix{prefix})
		if !errors.Is(lookErr, task.ErrNotFound) || !errors.Is(cancelErr, task.ErrNotFound) {
			t.Errorf("%s gave %v and %v", prefix, lookErr, cancelErr)
		}
	}
	_, err := d.as(ana).Cancel(t.Context(), byPrefix{"task/call-ana"})
	if err != nil || !slices.Equal(d.cancelled, []op.ID{"call-ana"}) {
		t.Errorf("cancelled %v, with the error %v", d.cancelled, err)
	}
}

func TestWhoMayDecideOnAWrite(t *testing.T) {
	for _, c := range []struct {
		caller  identity.Principal
		write   string
		allowed bool
	}{
		{ana, "call-ana", false}, {ana, "call-bo", false}, {admin, "call-root", false},
		{admin, "call-ana", true}, {local, "call-root", true}, {local, "call-", false}, {local, "", false},
	} {
		d := newFakeDaemon()
		_, err := d.as(c.caller).Decide(t.Context(), Decision{Prefix: c.write, Approve: true})
		if (err == nil) != c.allowed || (len(d.decisions) == 1) != c.allowed {
			t.Errorf("%+v on %q: decided %v, with the error %v", c.caller, c.write, d.decisions, err)
		}
	}
}

func TestADecisionNamesTheQuestionThatWasShown(t *testing.T) {
	for shown, want := range map[int]int{0: 2, 1: 1} {
		d := newFakeDaemon()
		if _, err := d.as(admin).Decide(t.Context(), Decision{Prefix: "call-ana", Question: shown}); err != nil {
			t.Fatal(err)
		}
		if got := d.decisions[0]; got.Number != want || got.By != "root" || got.Approved {
			t.Errorf("a rejection of question %d reached the daemon as %+v", shown, got)
		}
	}
}

func TestOnlyAnAdminOrALocalUserStopsTheDaemon(t *testing.T) {
	for caller, want := range map[identity.Principal]bool{ana: false, admin: true, local: true} {
		d := newFakeDaemon()
		d.as(caller).Stop()
		if d.stopped != want {
			t.Errorf("%+v: stopped is %t", caller, d.stopped)
		}
	}
}

func TestTheLiveViewOfABusyDaemonIsBounded(t *testing.T) {
	d := new(fakeDaemon)
	for range maxChildren + 7 {
		d.calls = append(d.calls, task.Record{ID: op.NewID(), SQL: "x" + strings.Repeat("é", maxLiveSQL)})
	}
	live, _ := d.as(local).Live(t.Context(), Look{})
	shown := live.Root.Children[0].Children
	if len(shown) != maxChildren || live.Omitted["tasks"] != 7 {
		t.Fatalf("%d calls are shown, and %v omitted", len(shown), live.Omitted)
	}
	if want := "x" + strings.Repeat("é", maxLiveSQL/2-1) + "…"; shown[0].SQL != want {
		t.Errorf("the SQL was not cut between two characters: it has %d bytes", len(shown[0].SQL))
	}
}

func TestAnUnknownKeyIsRefusedAndNotLeftOut(t *testing.T) {
	service := Service{Daemon: newFakeDaemon(), Caller: local} // which can neither undo nor merge
	for method, key := range map[string]string{"undo": "change_id", "merge": "dryRun"} {
		_, err := service.Ask(t.Context(), method, []byte(`{"`+key+`":"a"}`))
		if err == nil || !strings.Contains(err.Error(), `unknown field "`+key) {
			t.Errorf("%s gave %v", method, err)
		}
	}
}

func TestAClientTellsARefusalFromADaemonThatHasGone(t *testing.T) {
	near, far := net.Pipe()
	server := &Server{Service: newFakeDaemon().as(local)}
	daemon, client := wire.NewConn(far, wire.MaxRequest, server.Handle), NewClient(near)
	defer client.Close()

	if got, err := client.Task(t.Context(), "call-bo"); err != nil || got.Caller != bo {
		t.Errorf("got %+v and %v", got, err)
	}
	for method, want := range map[string]string{"nothing": "Method not found", "task": "Invalid params"} {
		_, err := client.Ask(t.Context(), method, []byte(`{"prefix":1}`))
		if _, refused := errors.AsType[*Refusal](err); !refused || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", method, err, want)
		}
	}
	daemon.Close()
	if _, err := client.Status(t.Context()); !errors.Is(err, ErrGone) {
		t.Errorf("got %v, want ErrGone", err)
	}
}
