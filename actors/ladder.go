package actors

import (
	"fmt"
	"slices"
	"time"

	"github.com/duckherd/duckherd/actors/task"
)

// The ladder, from the top. The task actor has already answered its client.
//
//  1. interrupt: the engine interrupts the query until it stops.
//  2. reportStuck: the grace has passed, and the engine is doomed.
//  3. climb: the kill falls due when no healthy query is left, or RecycleWait ends.
//  4. kill: as soon as no commit is under way.
//  5. loseRunning: on the observed exit, each query's owner is told.

const memoryEvery = 20 * time.Millisecond

// ladder is the fate of the present engine.
type ladder struct {
	// reason is set once the engine is doomed, and cause says why in words.
	reason task.Reason
	cause  string
	// forStuck says that the doom is lifted if the stuck queries stop after all.
	forStuck bool
	// due says that only commits under way hold the kill back. Nothing new
	// starts or is granted meanwhile, so they cannot do so for ever.
	due bool
	// crowded says that several queries were running when memory ran over.
	crowded bool

	wait, memoryCheck alarm
}

// reset gives the next engine a clean slate.
func (l *ladder) reset() {
	l.wait.stop()
	l.memoryCheck.stop()
	*l = ladder{}
}

func (e *engine) interrupt(id task.ID) {
	if e.running[id] != nil {
		e.process.Interrupt(id)
		return
	}
	if at := indexOf(e.waiting, id); at >= 0 {
		e.herd.tell(e.waiting[at].owner, task.Finished{})
		e.waiting = slices.Delete(e.waiting, at, at+1)
	}
	e.suspects.forget(id)
}

func (e *engine) reportStuck(id task.ID) {
	j := e.running[id]
	if j == nil {
		return
	}
	e.herd.log.Warn("query ignores its interrupt", "task", id)
	j.stuck = true
	if e.ladder.reason == "" {
		e.doom(task.EngineRecycled, "a query ignored its interrupt", e.herd.config.RecycleWait)
		e.ladder.forStuck = true
	}
}

// doom has the engine killed when its healthy queries end, or after wait. An
// earlier doom stands unless this one cannot wait.
func (e *engine) doom(reason task.Reason, cause string, wait time.Duration) {
	l := &e.ladder
	if e.state != ready || l.due || (l.reason != "" && !l.forStuck && wait > 0) {
		return
	}
	l.reason, l.cause, l.forStuck, l.due = reason, cause, false, wait == 0
	if !l.due {
		l.wait.set(e.ctx, wait, killDue{})
	}
}

func (e *engine) climb() {
	l := &e.ladder
	if l.reason == "" {
		return
	}
	var healthy, anyStuck, committing bool
	for _, j := range e.running {
		healthy = healthy || !j.stuck
		anyStuck = anyStuck || j.stuck
		committing = committing || j.committing
	}
	switch {
	case l.forStuck && !anyStuck:
		e.reprieve()
	case (l.due || !healthy) && !committing:
		e.kill(l.reason, l.cause)
	}
}

// reprieve lets an engine live whose stuck queries have stopped after all.
func (e *engine) reprieve() {
	e.ladder.wait.stop()
	e.ladder.reason, e.ladder.due = "", false
	for _, j := range e.running {
		if j.askHeld {
			j.askHeld = false
			e.herd.tell(j.owner, task.CommitAsked{})
		}
	}
	e.dispatch()
}

func (e *engine) kill(reason task.Reason, cause string) {
	if e.state != ready {
		return
	}
	e.stateEnd.stop()
	e.state, e.ladder.reason, e.ladder.cause = killed, reason, cause
	e.process.Kill()
}

// watchMemory checks the engine's size for as long as it has work. DuckDB's own
// limit does not count everything that a query allocates.
func (e *engine) watchMemory() {
	if e.state == ready && len(e.running) > 0 && !e.ladder.memoryCheck.isSet() {
		e.ladder.memoryCheck.set(e.ctx, memoryEvery, memoryCheckDue{})
	}
}

func (e *engine) checkMemory() {
	if e.state != ready || len(e.running) == 0 {
		return
	}
	rss, ceiling := e.process.RSS(), e.herd.config.MemoryCeiling
	if rss <= ceiling {
		return
	}
	e.ladder.crowded = e.ladder.crowded || len(e.running) > 1
	cause := fmt.Sprintf("it used %d MiB, and the ceiling is %d MiB", rss>>20, ceiling>>20)
	if rss > 2*ceiling { // not even a commit is worth the machine
		e.kill(task.MemoryLimit, cause)
	} else {
		e.doom(task.MemoryLimit, cause, 0)
	}
}

// loseRunning tells the owner of each query that the engine died under it.
func (e *engine) loseRunning(was engineState, exit task.EngineExited) {
	lost := task.Lost{Reason: task.EngineCrashed, Detail: exit.How}
	switch {
	case was == killed:
		lost = task.Lost{Reason: e.ladder.reason, Detail: e.ladder.cause}
	case exit.Invalidated:
		lost.Reason = task.EngineRecycled
	}
	unexplained := lost.Reason == task.EngineCrashed || lost.Reason == task.MemoryLimit
	alone := len(e.running) == 1 && !e.ladder.crowded
	lost.Final = lost.Reason == task.ServerShutdown || (unexplained && alone)
	for _, j := range e.running {
		news := lost
		news.InCommit = j.committing
		if unexplained && !alone {
			// Whoever cannot be run again is not known to be the culprit.
			news.Reason, news.Final = task.EngineRecycled, !e.suspects.accuse(j)
		}
		if j.committing && lost.Reason != task.ServerShutdown {
			news.Reason = task.EngineCrashed
		}
		e.herd.tell(j.owner, news)
	}
	clear(e.running)
	e.suspects.afterExit(unexplained && alone)
}

// explain says how an engine ended, for the log and the tree.
func (l *ladder) explain(was engineState, exit task.EngineExited) string {
	switch {
	case exit.OpenError != nil:
		return "failed to open: " + exit.OpenError.Message
	case was == closing:
		return "released"
	case was == killed:
		return "killed: " + l.cause
	case exit.Invalidated:
		return "invalidated: " + exit.How
	}
	return "crashed: " + exit.How
}
