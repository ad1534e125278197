package actors

import (
	"cmp"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/duckherd/duckherd/actors/internal/conceal"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

const (
	// retrySaveAfter spaces the attempts to record news on a full disk.
	retrySaveAfter = 250 * time.Millisecond
	// sweepSlack lets one sweep take many tasks that expire close together.
	sweepSlack = time.Second
)

type (
	// save asks that a record be stored, and its owner sent [task.Saved].
	save struct {
		record task.Record
		owner  *actor.PID
	}
	// committed reports a group commit.
	committed struct {
		saves []save
		errs  []error
	}
	sweepDue struct{}
	swept    struct {
		next time.Time
		err  error
	}
)

// journal writes all the records that gathered during one commit in the next.
type journal struct {
	tree      *tree
	store     Journal
	scratchID op.ID
	concealer conceal.Concealer

	waiting []save
	writing bool
	failing bool

	nextSweep time.Time
	sweep     alarm
}

func (j *journal) Receive(ctx actor.Context) {
	t := j.tree
	switch message := ctx.Message().(type) {
	case begin, sweepDue:
		j.nextSweep = time.Time{}
		go func() {
			next, err := j.store.Expire(time.Now())
			t.send(t.journal, swept{next, err})
		}()
	case swept:
		if message.err != nil {
			t.announce(task.JournalUnusable{Err: message.err})
		}
		j.sweepBy(ctx, message.next)
	case save:
		j.waiting = append(j.waiting, message)
		j.commit()
	case committed:
		j.writing = false
		j.answer(ctx, message)
		j.commit()
	case *actor.Stopped:
		j.sweep.stop()
	}
}

// commit starts the next group commit, unless one is under way.
func (j *journal) commit() {
	if j.writing || len(j.waiting) == 0 {
		return
	}
	t, saves := j.tree, j.waiting
	j.waiting, j.writing = nil, true
	t.journal.state.Store("writing")
	go func() {
		records := make([]task.Record, len(saves))
		for i, save := range saves {
			records[i] = j.concealer.ForJournal(save.record).Shown().NotingScratch(j.scratchID)
		}
		t.send(t.journal, committed{saves, j.store.Save(records)})
	}()
}

func (j *journal) answer(ctx actor.Context, commit committed) {
	t := j.tree
	j.noteHealth(cmp.Or(commit.errs...))
	for i, save := range commit.saves {
		saved, phase := task.Saved{Err: commit.errs[i]}, save.record.Phase
		if saved.Err != nil && phase != task.Queued && phase != task.AtGate {
			time.AfterFunc(retrySaveAfter, func() { t.tell(save.owner, saved) }) // its owner tries again on hearing
			continue
		}
		t.tell(save.owner, saved)
		if save.record.End != nil {
			j.sweepBy(ctx, save.record.Expires())
		}
	}
}

// noteHealth shows how the last commit went, and announces the first of a run of failures.
func (j *journal) noteHealth(failure error) {
	state := "running"
	if failure != nil {
		state = "failing"
		if !j.failing {
			j.tree.announce(task.JournalFailing{Err: failure})
		}
	}
	j.failing = failure != nil
	j.tree.journal.state.Store(state)
}

// sweepBy makes sure of a sweep soon after due. Nothing ticks while idle.
func (j *journal) sweepBy(ctx actor.Context, due time.Time) {
	if due.IsZero() || (!j.nextSweep.IsZero() && j.nextSweep.Before(due)) {
		return
	}
	j.nextSweep = due
	j.sweep.set(ctx, time.Until(due)+sweepSlack, sweepDue{})
}
