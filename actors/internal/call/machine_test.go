package call

import (
	"context"
	"errors"
	"flag"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

func init() { _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "3000") }

var (
	selectOne = op.Request{Op: op.SQL{Text: "SELECT 1"}}

	cancel = task.Cancel{Reason: task.Cancelled}
	rows   = task.Finished{Result: []byte("{}")}
	keep   = task.Keep{TTL: time.Hour, Timeout: time.Hour}
	full   = task.Saved{Err: errors.New("disk full")}
)

// This is the table in the package's comment.
func TestWhoWinsEachRace(t *testing.T) {
	for name, race := range map[string]struct {
		events       []task.Event
		reason       task.Reason
		outcome      op.Outcome
		runs, grants int
	}{
		"cancel, then a slot": {[]task.Event{cancel, task.Admitted{}}, task.Cancelled, op.RolledBack, 0, 0},
		"cancel, then the gate": {
			[]task.Event{task.Admitted{}, cancel, task.CommitAsked{}, task.Finished{}}, task.Cancelled, op.RolledBack,
			1, 0,
		},
		"cancel, then rows": {
			[]task.Event{task.Admitted{}, cancel, rows}, task.Cancelled, op.RolledBack, 1, 0,
		},
		"unrecorded gate, cancel": {[]task.Event{
			task.Admitted{}, keep, task.Saved{}, task.CommitAsked{}, cancel, task.Saved{}, task.Saved{},
			task.Finished{},
		}, task.Cancelled, op.RolledBack, 1, 0},
		"the last grant, cancel": {
			[]task.Event{task.Admitted{}, task.CommitAsked{}, cancel, rows}, "", op.Committed, 1, 1,
		},
		"a script's grant, cancel": {[]task.Event{
			task.Admitted{}, task.CommitAsked{}, cancel, task.CommitDone{Statements: 2}, task.CommitAsked{},
			task.Finished{},
		}, task.Cancelled, op.PartlyCommitted, 1, 1},
		"a grant, death in commit": {[]task.Event{
			task.Admitted{}, task.CommitAsked{}, task.Lost{Reason: task.EngineCrashed, InCommit: true},
		}, task.EngineCrashed, op.Unknown, 1, 1},
		"a grant that never arrived": {[]task.Event{
			task.Admitted{}, task.CommitAsked{}, task.Lost{Reason: task.EngineRecycled}, task.CommitAsked{}, rows,
		}, "", op.Committed, 2, 2},
		"a bystander": {
			[]task.Event{task.Admitted{}, task.Lost{Reason: task.EngineRecycled}, rows}, "", op.Committed, 2, 0,
		},
		"a file, then a recycle": {[]task.Event{
			task.Admitted{}, task.Irrevocable{}, task.Lost{Reason: task.EngineRecycled},
		}, task.EngineRecycled, op.RolledBack, 1, 0},
		"a commit, then a recycle": {[]task.Event{
			task.Admitted{}, task.CommitAsked{}, task.CommitDone{Statements: 2}, task.Lost{Reason: task.EngineRecycled},
		}, task.EngineRecycled, op.PartlyCommitted, 1, 1},
		"a recall": {[]task.Event{
			task.Admitted{}, task.Recalled{}, task.CommitAsked{}, task.Finished{}, task.Admitted{}, task.CommitAsked{},
			rows,
		}, "", op.Committed, 2, 1},
		"a grant, a recall": {
			[]task.Event{task.Admitted{}, task.CommitAsked{}, task.Recalled{}, rows}, "", op.Committed, 1, 1,
		},
		"a recall, then a file": {[]task.Event{
			task.Admitted{}, task.Recalled{}, task.Irrevocable{}, task.Finished{},
		}, task.Overloaded, op.RolledBack, 1, 0},
		"the culprit": {
			[]task.Event{task.Admitted{}, task.Lost{Reason: task.MemoryLimit, Final: true}}, task.MemoryLimit,
			op.RolledBack, 1, 0,
		},
		"a grant that cannot be kept": {
			[]task.Event{task.Admitted{}, keep, task.Saved{}, task.CommitAsked{}, full, task.Saved{}, task.Finished{}},
			"", op.RolledBack, 1, 0,
		},
	} {
		t.Run(name, func(t *testing.T) {
			m, count := NewMachine(op.NewID(), task.Call{Request: selectOne}), map[Action]int{}
			for _, event := range race.events {
				for _, action := range m.Step(time.Now(), event) {
					count[action]++
				}
			}
			if end := m.Visible().End; !m.Over() || end.Reason != race.reason || end.Outcome != race.outcome ||
				count[Run] != race.runs || count[Grant] != race.grants {
				t.Errorf("ended as %+v after %d runs and %d grants", end, count[Run], count[Grant])
			}
		})
	}
}

var anyEvent = rapid.SampledFrom([]task.Event{
	task.Admitted{}, task.Admitted{}, cancel, task.Cancel{Reason: task.Timeout}, task.GraceExpired{}, keep,
	task.Saved{}, task.Saved{}, full, task.CallerWarned{}, task.CallerWarned{},
	task.Recalled{}, task.Held{For: task.ForEngine}, task.Held{}, task.SaveOverdue{},
	task.Settled{End: &task.End{QueryError: &op.QueryError{}}},
	task.Progressed{Percent: 50}, task.Irrevocable{}, task.CommitAsked{},
	task.CommitAsked{}, task.CommitDone{Statements: 2}, rows, task.Finished{},
	task.Finished{QueryError: &op.QueryError{}},
	task.Lost{Reason: task.EngineRecycled}, task.Lost{Reason: task.EngineCrashed, Final: true},
	task.Lost{Reason: task.EngineCrashed, InCommit: true},
})

func TestAnyOrderOfEventsKeepsThePromises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		call := task.Call{Request: selectOne}
		events := rapid.SliceOfN(anyEvent, 0, 40).Draw(t, "events")
		if rapid.Bool().Draw(t, "witness") {
			call.OnCommit = func(op.Effects) func(context.Context) bool { return nil }
		}
		if rapid.Bool().Draw(t, "background") {
			call.Background, events = &keep, append([]task.Event{keep}, events...)
		}
		// Whatever came before, the engine and the disk answer in the end.
		events = append(events, cancel, task.Lost{Reason: task.EngineRecycled}, task.Saved{}, task.Saved{})

		var (
			m              = NewMachine(op.NewID(), call)
			count          = map[Action]int{}
			saving, onDisk task.Record
			told           *task.End
			stopped        bool
		)
		for _, event := range events {
			if saved, ok := event.(task.Saved); ok && saved.Err == nil && saving.ID != "" {
				onDisk = saving
			}
			if _, isSaved := event.(task.Saved); isSaved {
				saving = task.Record{}
			}
			_, isCancel := event.(task.Cancel)
			stopped = stopped || isCancel
			actions := m.Step(time.Now(), event)
			for _, action := range actions {
				count[action]++
			}
			stored := count[Stored] > 0
			switch {
			case stopped && (slices.Contains(actions, Grant) || slices.Contains(actions, Run)):
				t.Fatal("a grant or a run after a stop")
			case slices.Contains(actions, Grant) && stored && onDisk.IfLost.Outcome != op.Unknown:
				t.Fatal("a grant that the journal does not know of")
			case slices.Contains(actions, Run) && call.Background != nil && !stored:
				t.Fatal("a task ran before it was on disk")
			case slices.Contains(actions, Answer) && stored && onDisk.End == nil:
				t.Fatal("an end was told before it was on disk")
			case told != nil && m.Visible().End != told:
				t.Fatal("the end changed")
			}
			told = m.Visible().End
			if slices.Contains(actions, Save) {
				saving = m.Record()
			}
		}
		if !m.Over() || count[Answer] != 1 || count[Release] != 1 || count[Stored] > 1 {
			t.Fatalf("over: %v, after %d answers and %d releases", m.Over(), count[Answer], count[Release])
		}
	})
}
