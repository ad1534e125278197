package history

import (
	"bytes"
	"errors"
	"flag"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

func init() {
	_, _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "20"), flag.Set("rapid.nofailfile", "true")
}

func open(dir string, change ...func(*Options)) *Store {
	options := Options{
		TTL: time.Hour, MaxBytes: 1 << 30,
		Undoable: func(_, _ op.ID) bool { return true },
	}
	for _, apply := range change {
		apply(&options)
	}
	return Open(dir, options, slog.New(slog.DiscardHandler))
}

// call returns a call that has just ended, having deleted from tables.
func call(client identity.Principal, tables ...string) task.CallEnded {
	record := task.Record{
		ID: op.NewID(), Principal: client, SQL: "SELECT 1", Created: time.Now(), Updated: time.Now(),
		End: &task.End{Effects: op.Effects{Outcome: op.Committed}},
	}
	for _, table := range tables {
		if record.Write == nil {
			record.Write = &op.Write{ID: record.ID, Undoable: true}
		}
		record.Write.Changes = append(record.Write.Changes, op.Change{Table: table, Action: op.Delete, Rows: 1})
	}
	return task.CallEnded{Record: record}
}

func add(s *Store, calls ...task.CallEnded) (newestFirst []op.ID) {
	for _, c := range calls {
		s.Observe(c)
		newestFirst = slices.Insert(newestFirst, 0, c.Record.ID)
	}
	s.flush()
	return newestFirst
}

func expect(t rapid.TB, s *Store, filter task.HistoryFilter, want ...op.ID) []task.Entry {
	t.Helper()
	if filter.Limit == 0 {
		filter.Limit = task.MaxEntries
	}
	entries, err := s.List(filter)
	var got []op.ID
	for _, e := range entries {
		got = append(got, e.ID)
	}
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("%+v gave %v and %v, want %v", filter, got, err, want)
	}
	return entries
}

func files(t *testing.T, dir, pattern string) []string {
	t.Helper()
	found, err := filepath.Glob(filepath.Join(dir, pattern))
	must(t, err)
	return found
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var (
	local = identity.Principal{Name: "Cursor", ID: "0123456789abcdef"}
	ana   = identity.Principal{Name: "cursor", ID: "fedcba9876543210", User: "ana", Role: identity.Writer}
	bo    = identity.Principal{Name: "codex", ID: "aaaaaaaabbbbbbbb", User: "bo", Role: identity.Admin}
)

func TestTheIndexRulesOutNothingThatAFilterSelects(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		var (
			dir = filepath.Join(root, string(op.NewID()))
			// Their TTLs differ, so each turn that they take starts a segment.
			daemons = []*Store{open(dir), open(dir, func(o *Options) { o.TTL *= 2 })}
			clients = rapid.SampledFrom([]identity.Principal{local, ana, bo})
			names   = rapid.SampledFrom([]string{
				"orders", "Orders", `"my.table"`, "shop.orders", "herd_scratch.t", "t",
			})
			all []task.Entry
		)
		defer daemons[0].Close()
		defer daemons[1].Close()
		for range rapid.IntRange(1, 20).Draw(t, "calls") {
			c := call(clients.Draw(t, "client"), rapid.SliceOfN(names, 0, 2).Draw(t, "tables")...)
			add(rapid.SampledFrom(daemons).Draw(t, "daemon"), c)
			all = slices.Insert(all, 0, task.NewEntry(c.Record, c.Request))
		}
		daemons[0].tidy()
		for range 20 {
			filter := task.HistoryFilter{
				Writes: rapid.Bool().Draw(t, "writes"), Table: rapid.OneOf(rapid.Just(""), names).Draw(t, "table"),
				Client: rapid.SampledFrom([]string{"", "", "CURSOR", "ana", "aaaaaaaab", "nobody"}).Draw(t, "client"),
				Limit:  rapid.IntRange(1, 40).Draw(t, "limit"), Caller: clients.Draw(t, "caller"),
			}
			older := all
			if at := rapid.IntRange(-len(all), len(all)-1).Draw(t, "before"); at >= 0 &&
				filter.Caller.MayTouch(all[at].Client) {
				filter.Before, older = string(all[at].ID[:rapid.SampledFrom([]int{12, 32}).Draw(t, "length")]),
					all[at+1:]
			}
			var want []op.ID
			for _, e := range older {
				if (!filter.Writes || e.ChangeID != "") && newSieve(filter).matches(&e) && len(want) < filter.Limit {
					want = append(want, e.ID)
				}
			}
			expect(t, daemons[0], filter, want...)
		}
	})
}

func TestAUserFindsOnlyTheirOwnCalls(t *testing.T) {
	s := open(t.TempDir())
	defer s.Close()
	ids := add(s, call(local), call(ana, "t"), call(bo))
	expect(t, s, task.HistoryFilter{Caller: ana}, ids[1])
	expect(t, s, task.HistoryFilter{Caller: bo}, ids...)
	_, findErr := s.Find(string(ids[0]), ana)
	_, listErr := s.List(task.HistoryFilter{Caller: ana, Before: string(ids[0]), Limit: 1})
	if !errors.Is(findErr, task.ErrNoEntry) || !errors.Is(listErr, task.ErrNoEntry) {
		t.Fatalf("another's id gave %v and %v", findErr, listErr)
	}
}

func TestAChangeKnowsItsUndoOnAnyPage(t *testing.T) {
	dir := t.TempDir()
	s, other := open(dir), open(dir, func(o *Options) { o.TTL *= 2 })
	defer s.Close()
	defer other.Close()
	change, undo := call(local, "t"), call(local, "t")
	undo.Record.Write.Undoes = change.Record.ID
	ids := add(s, change, call(local))
	ids = append(add(other, undo), ids...)
	add(s, call(local))
	s.tidy() // the change and its undo are in full segments
	listed := expect(t, s, task.HistoryFilter{Before: string(ids[1])}, ids[2])[0]
	found, err := s.Find(string(ids[2][:10]), local)
	if err != nil || listed.UndoneBy != ids[0] || found.UndoneBy != ids[0] || found.CanUndo() {
		t.Fatalf("listed as %+v, found as %+v, %v", listed, found, err)
	}
}

// die leaves a store's files as kill -9 would.
func die(s *Store) {
	s.flushing.Lock()
	s.closed = true
	s.flushing.Unlock()
	_ = s.intents.current.Close()
}

func TestAWriteWhoseDaemonDiedIsSettledOnce(t *testing.T) {
	dir := t.TempDir()
	s := open(dir)
	ended, landed, lost := call(local, "a"), call(local, "b"), call(local, "c")
	landed.Record.SQL = strings.Repeat("x", 60<<10)
	lost.Record.Updated = lost.Record.Updated.Add(time.Second)
	// More than one file holds.
	for _, c := range []task.CallEnded{ended, landed, landed, landed, landed, landed, landed, lost} {
		must(t, s.Intend(c.Record, c.Request)())
	}
	add(s, ended)

	neighbour := open(dir)
	expect(t, neighbour, task.HistoryFilter{}, ended.Record.ID) // the others are a live daemon's
	neighbour.Close()

	for _, f := range s.intents.open[landed.Record.ID] {
		_ = f.Close() // it may be there twice
	}
	die(s)
	for range 2 {
		next := open(dir, func(o *Options) {
			o.Lookup = func(id op.ID, _ time.Time) task.Landing {
				if id == lost.Record.ID {
					return task.Landing{Effects: op.NothingWritten}
				}
				return task.Landing{Effects: op.Effects{Outcome: op.Committed}, Write: landed.Record.Write}
			}
		})
		expect(t, next, task.HistoryFilter{}, lost.Record.ID, landed.Record.ID, ended.Record.ID)
		expect(t, next, task.HistoryFilter{Writes: true}, landed.Record.ID, ended.Record.ID)
		next.Close()
	}
	if left := files(t, dir, "*"+intentsExtension); left != nil {
		t.Fatalf("%v are left", left)
	}
}

func TestDamageCostsOnlyTheEntriesThatItHits(t *testing.T) {
	for name, damage := range map[string]struct {
		extension string
		edit      func([]byte) []byte
		left      []int
		setAside  bool
	}{
		"a flipped bit": {callsExtension, func(b []byte) []byte { b[len(b)/2] ^= 1; return b }, []int{0, 2}, true},
		"all garbage": {
			callsExtension, func(b []byte) []byte { return bytes.Repeat([]byte("?"), len(b)) }, nil, true,
		},
		"a torn line": {callsExtension, func(b []byte) []byte { return b[:len(b)-20] }, []int{1, 2}, false},
		"a torn row":  {indexExtension, func(b []byte) []byte { return b[:len(b)-5] }, []int{0, 1, 2}, false},
		"a lost page": {
			indexExtension, func(b []byte) []byte { clear(b[:rowSize]); return b }, []int{0, 1, 2}, false,
		},
		"no index": {indexExtension, func([]byte) []byte { return nil }, []int{0, 1, 2}, false},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			s := open(dir)
			ids := add(s, call(local), call(local), call(local))
			s.Close()
			path := files(t, dir, "*"+damage.extension)[0]
			content, err := os.ReadFile(path)
			must(t, err)
			must(t, os.WriteFile(path, damage.edit(content), 0o600))

			s = open(dir)
			defer s.Close()
			want := add(s, call(local))
			for _, i := range damage.left {
				want = append(want, ids[i])
			}
			expect(t, s, task.HistoryFilter{}, want...)
			if aside := files(t, dir, "*.damaged-*"); (aside != nil) != damage.setAside {
				t.Fatalf("set aside: %v", aside)
			}
		})
	}
}

func TestACallExpiresByTheTTLThatItWasStoredWith(t *testing.T) {
	dir := t.TempDir()
	long := open(dir)
	kept := add(long, call(local))
	long.Close()
	short, old := open(dir, func(o *Options) { o.TTL = time.Minute }), call(local)
	old.Record.Updated = time.Now().Add(-2 * time.Minute)
	add(short, old)
	expect(t, short, task.HistoryFilter{}, kept...)
	short.Close()

	for _, path := range files(t, dir, "*"+callsExtension) {
		must(t, os.Chtimes(path, time.Time{}, old.Record.Updated))
	}
	off := open(dir, func(o *Options) { o.TTL = 0 })
	defer off.Close()
	add(off, call(local))
	expect(t, off, task.HistoryFilter{}, kept...)
	if left := files(t, dir, "*"+callsExtension); len(left) != 1 {
		t.Fatalf("%v are left", left)
	}
}

func TestAFullHistoryDropsReadsBeforeWrites(t *testing.T) {
	dir := t.TempDir()
	first := open(dir)
	old := add(first, call(local, "t"), call(local), call(local), call(local))
	first.Close()
	s := open(dir, func(o *Options) { o.TTL, o.MaxBytes = 2*time.Hour, 1000 }) // another TTL starts a segment
	defer s.Close()
	latest := add(s, call(local))
	s.tidy()
	expect(t, s, task.HistoryFilter{}, latest[0], old[3])
}
