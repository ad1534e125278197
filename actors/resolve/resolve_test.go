package resolve

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// pastWrites is a history, with the oldest first.
type pastWrites []task.Entry

func (p pastWrites) List(filter task.HistoryFilter) (entries []task.Entry, _ error) {
	for _, e := range slices.Backward(p) {
		if !e.Time.Before(filter.Since) && (filter.Client == "" || filter.Client == e.Client.Name) {
			entries = append(entries, e)
		}
	}
	return entries, nil
}

func (p pastWrites) Find(prefix string, _ identity.Principal) (task.Entry, error) {
	if at := slices.IndexFunc(p, func(e task.Entry) bool { return string(e.ID) == prefix }); at >= 0 {
		return p[at], nil
	}
	return task.Entry{}, task.ErrNoEntry
}

func (p pastWrites) Began() time.Time { return p[0].Time }

// idleHerd has no call that is still running.
type idleHerd struct{ Herd }

func (idleHerd) Watch(op.ID) (*task.Watch, bool) { return nil, false }

func TestARewindTakesTheChangesThatStillStand(t *testing.T) {
	// All have ended within one millisecond, so only their order tells them apart.
	now := time.Now().Add(-time.Minute)
	write := func(id op.ID, client string, undoes op.ID) task.Entry {
		return task.Entry{
			ID: id, ChangeID: id, Time: now, Client: identity.Principal{Name: client}, Undoable: new(true),
			Undoes:  undoes,
			Changes: []op.Change{{Table: "t", Action: op.Insert}},
		}
	}
	r := &Resolver{Herd: idleHerd{}, HistoryTTL: 24 * time.Hour, History: pastWrites{
		write("aaaa", "agent", ""), write("bbbb", "agent", ""), write("cccc", "person", ""),
		write("dddd", "agent", ""), write("eeee", "person", "bbbb"),
	}}
	for _, test := range []struct {
		asked op.Undo
		want  string
	}{
		{op.Undo{Since: "1h"}, "[aaaa cccc dddd]"},
		{op.Undo{Since: "aaaa"}, "[cccc dddd]"},
		{op.Undo{Since: "cccc"}, "[dddd eeee]"},
		{op.Undo{Since: "1h", Client: "agent"}, "[aaaa dddd]"},
		{op.Undo{Changes: []op.ID{"dddd", "aaaa", "dddd"}}, "[aaaa dddd]"},
	} {
		resolution := r.Resolve(t.Context(), op.Request{Op: test.asked})
		if resolution.End != nil {
			t.Fatalf("%+v: %v", test.asked, resolution.End.QueryError)
		}
		if got := fmt.Sprint(resolution.Request.Op.(op.Undo).Changes); got != test.want {
			t.Errorf("%+v: got %s, want %s", test.asked, got, test.want)
		}
	}
}
