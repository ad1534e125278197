package actors

import (
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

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
	herd    *Herd
	waiting []save
	writing bool
	failing bool

	nextSweep  time.Time
	sweepTimer *time.Timer
}

func (j *journal) Receive(ctx actor.Context) {
	h := j.herd
	switch message := ctx.Message().(type) {
	case begin, sweepDue:
		j.nextSweep = time.Time{}
		go func() {
			next, err := h.config.Journal.Expire(time.Now())
			h.send(h.journal, swept{next, err})
		}()
	case swept:
		if message.err != nil {
			h.log.Error("the task journal cannot be used", "error", message.err)
		}
		j.sweepBy(message.next)
	case save:
		j.waiting = append(j.waiting, message)
		j.commit()
	case committed:
		j.writing = false
		j.answer(message)
		j.commit()
	case *actor.Stopped:
		stop(j.sweepTimer)
	}
}

func (j *journal) commit() {
	h := j.herd
	if j.writing {
		return
	}
	switch j.writing = len(j.waiting) > 0; {
	case j.writing:
		h.journal.state.Store("writing")
	case j.failing:
		h.journal.state.Store("failing")
		return
	default:
		h.journal.state.Store("running")
		return
	}
	saves := j.waiting
	j.waiting = nil
	go func() {
		records := make([]task.Record, len(saves))
		for i, save := range saves {
			records[i] = save.record.Shown()
		}
		h.send(h.journal, committed{saves, h.config.Journal.Save(records)})
	}()
}

func (j *journal) answer(commit committed) {
	failure := slices.IndexFunc(commit.errs, func(err error) bool { return err != nil })
	if failure >= 0 && !j.failing {
		j.herd.log.Error("the task journal cannot be written", "error", commit.errs[failure])
	}
	j.failing = failure >= 0
	for i, save := range commit.saves {
		saved := task.Saved{Err: commit.errs[i]}
		if phase := save.record.Phase; saved.Err != nil && phase != task.Queued && phase != task.AtGate {
			j.herd.sendAfter(retrySaveAfter, save.owner, saved) // its owner tries again on hearing
			continue
		}
		j.herd.system.Root.Send(save.owner, saved)
		if save.record.End != nil {
			j.sweepBy(save.record.Updated.Add(save.record.TTL))
		}
	}
}

// sweepBy makes sure of a sweep soon after due. Nothing ticks while idle.
func (j *journal) sweepBy(due time.Time) {
	if due.IsZero() || (!j.nextSweep.IsZero() && j.nextSweep.Before(due)) {
		return
	}
	stop(j.sweepTimer)
	j.nextSweep = due
	j.sweepTimer = j.herd.sendAfter(time.Until(due)+sweepSlack, j.herd.journal.pid, sweepDue{})
}
