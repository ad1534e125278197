package recovery

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

func init() { _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "300") }

// besideStuck returns a daemon on which a slow query runs beside a stuck one.
func besideStuck(t *testing.T, config Config) *daemon {
	d := newDaemon(t, config)
	d.submit("ann", "slow")
	d.submit("bob", "stuck")
	d.after(time.Second, "run slow", "run stuck")
	d.stick("stuck")
	d.after(0, "demote stuck")
	return d
}

func TestTheKillOfAStuckQueryWaitsForEveryHealthyOne(t *testing.T) {
	d := besideStuck(t, settings)
	d.submit("cy", "later")
	d.after(time.Minute, "run later")
	d.say("slow", rows)
	d.after(time.Minute)
	d.say("later", rows)
	d.after(0, "kill")
}

func TestThatWaitHasBounds(t *testing.T) {
	t.Run("time", func(t *testing.T) {
		d := besideStuck(t, settings)
		d.after(settings.RecycleWait - time.Millisecond)
		d.after(time.Millisecond, "kill", "run slow")
	})
	t.Run("a wait for approval", func(t *testing.T) {
		d := besideStuck(t, Config{MemoryCeiling: ceiling, RecycleWait: time.Hour})
		d.step(Parked{"slow"})
		d.after(sessionInUse - time.Millisecond)
		d.after(time.Millisecond, "kill", "run slow")
	})
	t.Run("memory", func(t *testing.T) {
		d := besideStuck(t, settings)
		d.size.Memory = ceiling + 1
		d.after(measureEvery, "kill", "run slow")
	})
	t.Run("the log's growth", func(t *testing.T) {
		d := besideStuck(t, settings)
		d.size.WAL = new(int64(5 * maxWALGrowth))
		d.after(time.Second)
		d.size.WAL = new(int64(6*maxWALGrowth + 1))
		d.after(measureEvery, "kill", "run slow")
	})
	t.Run("stuck queries", func(t *testing.T) {
		d := besideStuck(t, settings)
		for n := range maxStuck - 1 {
			id := op.ID(fmt.Sprint(n))
			d.submit(string(id), id)
			d.stick(id)
		}
		if !slices.Contains(d.orders, "kill") {
			t.Error("no kill")
		}
	})
}

func TestAStreamOfQuickQueriesIsPausedForTheKill(t *testing.T) {
	d := besideStuck(t, settings)
	d.submit("cy", "first")
	d.say("slow", rows)
	d.submit("cy", "second")
	d.after(pauseFor/2, "run first")
	d.say("first", rows)
	d.after(0, "kill", "run second")
}

func TestAClientWithTwoStuckQueriesRunsOnlyAlone(t *testing.T) {
	d := besideStuck(t, settings)
	d.submit("bob", "other")
	d.stick("other")
	d.submit("bob", "third")
	d.after(2*isolationPeriod, "run other", "demote other")
	if held := d.last("third"); held != (task.Held{For: task.ForIdleEngine}) {
		t.Errorf("it was told %#v", held)
	}
	d.say("slow", rows)
	d.after(0, "kill", "run third")
}

func TestAQueryThatHadNoChanceToStopIsWaitedForAndNotBlamed(t *testing.T) {
	d := newDaemon(t, settings)
	for _, id := range []op.ID{"first", "second"} {
		d.submit("bob", id)
		d.outlastGrace(id)
		d.after(settings.RecycleWait-time.Millisecond, "run "+string(id))
		d.after(time.Millisecond, "kill")
	}
	d.submit("ann", "slow")
	d.submit("bob", "second#again")
	d.after(0, "run slow", "run second#again")
}

func TestAStuckQueryKeepsItsCPUUntilItHasHadAChanceToStop(t *testing.T) {
	d := newDaemon(t, settings)
	d.submit("ann", "slow")
	d.submit("bob", "starved")
	d.outlastGrace("starved")
	d.after(time.Minute, "run slow", "run starved")
	d.say("starved", task.Defied{})
	d.after(0, "demote starved")
}

func TestTwoRestartsForAClientsStuckQueriesIsolateIt(t *testing.T) {
	d := newDaemon(t, settings)
	for _, id := range []op.ID{"first", "second"} {
		d.submit("bob", id)
		d.stick(id)
	}
	d.submit("ann", "slow")
	d.submit("bob", "third")
	d.after(time.Second, "run first", "kill", "run second", "kill", "run slow")
}

func TestAStuckQueryIsNotBlamedForAnEngineThatDiedOfSomethingElse(t *testing.T) {
	d := newDaemon(t, settings)
	for _, id := range []op.ID{"first", "second"} {
		d.submit("ann", "slow"+id)
		d.submit("bob", id)
		d.stick(id)
		d.rerun["slow"+id] = false
		d.step(d.die(task.EngineExited{Killed: true}))
		d.after(time.Minute, "run slow"+string(id), "run "+string(id), "demote "+string(id))
	}
	d.submit("ann", "slow")
	d.submit("bob", "first")
	d.after(0, "run slow", "run first")
}

// afterCrash returns a daemon on which agent/1 has crashed the engine under a slow query.
func afterCrash(t *testing.T) *daemon {
	d := newDaemon(t, settings)
	d.submit("ann", "slow")
	d.after(time.Second, "run slow")
	d.submit("agent/1", "crash")
	d.crash()
	d.after(0, "run crash", "run crash")
	d.crash()
	d.after(time.Second, "run slow")
	if lost := d.last("crash").(task.Lost); lost.Reason != task.EngineCrashed ||
		!strings.Contains(lost.Detail, "keeps killing") {
		t.Errorf("the culprit was told %+v", lost)
	}
	return d
}

func TestWhoIsIsolatedAfterACrash(t *testing.T) {
	d := afterCrash(t)
	d.submit("agent/1", "other SQL")
	d.submit("stranger", "crash#2")
	d.submitJoined("agent/2", "a namesake", d.now)
	d.after(time.Second, "run a namesake")

	d.step(ClientLeft{"agent/1"})
	d.submitJoined("agent/3", "its successor", d.now)
	d.submitJoined("other/1", "a newcomer", d.now)
	d.after(time.Second, "run a newcomer")
}

func TestOthersWaitOnlyBrieflyForAnIsolatedQuery(t *testing.T) {
	d := afterCrash(t)
	d.submit("agent/1", "again")
	d.say("slow", rows)
	d.submit("ann", "next")
	d.after(isolatedTurn-time.Millisecond, "run again")
	d.after(time.Millisecond, "recall again", "run next")
}

func TestIsolationEnds(t *testing.T) {
	d := afterCrash(t)
	d.say("slow", rows)
	d.pass(isolationPeriod)
	d.submit("ann", "next")
	d.submit("agent/1", "crash#2")
	d.after(0, "run next", "run crash#2")
}

func TestAKillFromOutsideIsolatesNobody(t *testing.T) {
	d := newDaemon(t, settings)
	for n := range 3 {
		d.submit("ann", op.ID(fmt.Sprint("same#", n)))
		d.step(d.die(task.EngineExited{Killed: true}))
	}
	d.orders = nil
	d.submit("bob", "slow")
	d.submit("ann", "same#last")
	d.after(0, "run slow", "run same#last")
}

func TestAHungCommitIsKilledAndItsNeighboursRunAgain(t *testing.T) {
	d := newDaemon(t, settings)
	d.submit("bob", "hung")
	d.say("hung", task.CommitAsked{})
	d.pass(time.Second)
	d.step(CommitLate{"hung"})
	d.submit("ann", "behind")
	d.submit("writer", "elsewhere")
	d.say("behind", task.CommitAsked{})
	d.say("elsewhere", task.CommitAsked{})
	d.say("elsewhere", rows)
	d.after(lateCommit+lastCommits-time.Millisecond, "run hung", "grant hung", "run behind", "run elsewhere",
		"grant elsewhere")
	d.after(time.Millisecond, "kill", "run behind")
}

func TestALongCommitIsLeftAloneUntilAnotherClientHasWaitedForIt(t *testing.T) {
	d := newDaemon(t, settings)
	d.submit("bob", "long")
	d.say("long", task.CommitAsked{})
	d.after(10*time.Minute, "run long", "grant long")
	d.submit("ann", "behind")
	d.say("behind", task.CommitAsked{})
	d.after(blockedCommit, "run behind")
	d.after(lastCommits, "kill", "run behind")
}

func TestAFrozenEngineIsKilledWhateverItWasDoing(t *testing.T) {
	const bound = (maxMissedPings + 1) * pingEvery
	d := newDaemon(t, settings)
	d.submit("ann", "committing")
	d.submit("bob", "reading")
	d.say("committing", task.CommitAsked{})
	d.frozen = true
	d.after(bound-time.Millisecond, "run committing", "run reading", "grant committing")
	d.after(time.Millisecond, "kill", "run reading")

	d = newDaemon(t, settings)
	d.frozen = true
	d.submit("ann", "first")
	d.after(bound+minBackoff, "kill", "run first")
}

func lockedForWriting(readWrite bool) *task.EngineExited {
	if readWrite {
		return &task.EngineExited{OpenError: &op.QueryError{Message: "locked"}, Locked: true}
	}
	return nil
}

func TestReadersAreServedWhileTheFileCannotBeHadForWriting(t *testing.T) {
	d := newDaemon(t, settings)
	d.refuse = lockedForWriting
	d.submit("writer", "write")
	d.submit("ann", "read")
	d.after(minBackoff, "run read")
	d.say("read", rows)
	d.after(2*lockWait, "kill")
	if d.last("write").(task.Finished).QueryError == nil {
		t.Error("the writer was not told")
	}
	d.refuse = nil
	d.submit("writer", "again")
	d.after(maxBackoff, "run again")
}

func TestSQLThatMustRunFirstIsNotRunReadOnly(t *testing.T) {
	config := settings
	config.InitWrites = true
	d := newDaemon(t, config)
	d.refuse = lockedForWriting
	d.submit("ann", "read")
	d.after(2 * lockWait)
}

func TestAnyOrderOfEventsEndsEveryQueryAndTheEngine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d, queries := newDaemon(t, Config{
			ReadWrite: rapid.Bool().Draw(t, "read-write"), MemoryCeiling: ceiling, InterruptGrace: grace,
			RecycleWait:  rapid.SampledFrom([]time.Duration{0, time.Second, time.Minute}).Draw(t, "wait"),
			ReleaseAfter: time.Second,
		}), 0
		// onEngine does something to a running query that is in a state to have it done.
		onEngine := func(may func(*job) bool, do func(op.ID)) func(*rapid.T) {
			return func(t *rapid.T) {
				if len(d.running) > 0 {
					if j := d.running[rapid.IntRange(0, len(d.running)-1).Draw(t, "query")]; may(j) && !d.frozen {
						do(j.ID)
					}
				}
			}
		}
		isWorking := func(j *job) bool { return j.isHealthy() && !j.isCommitting() && j.askedAt.IsZero() }
		t.Repeat(map[string]func(*rapid.T){
			"submit": func(t *rapid.T) {
				queries++
				client := rapid.SampledFrom([]string{"a/1", "a/2", "b", "writer"}).Draw(t, "client")
				d.submit(client, op.ID(fmt.Sprint(rapid.IntRange(0, 3).Draw(t, "sql"), "#", queries)))
			},
			"withdraw": func(*rapid.T) {
				if len(d.waiting) > 0 {
					d.step(Withdrawn{d.waiting[0].ID})
				}
			},
			"finish": onEngine(func(*job) bool { return true }, func(id op.ID) { d.say(id, rows) }),
			"ask":    onEngine(isWorking, func(id op.ID) { d.say(id, task.CommitAsked{}) }),
			"stick":  onEngine(isWorking, d.stick),
			"starve": onEngine(isWorking, d.outlastGrace),
			"late":   onEngine((*job).isCommitting, func(id op.ID) { d.step(CommitLate{id}) }),
			"crash":  onEngine(isWorking, func(op.ID) { d.crash() }),
			"swell":  onEngine(isWorking, func(op.ID) { d.size.Memory += ceiling + 1 }),
			"freeze": onEngine(isWorking, func(op.ID) { d.frozen = true }),
			"lock": func(t *rapid.T) {
				d.refuse = rapid.SampledFrom([]func(bool) *task.EngineExited{nil, lockedForWriting}).Draw(t, "lock")
			},
			"pass": func(t *rapid.T) {
				d.pass(time.Duration(rapid.IntRange(1, 3000).Draw(t, "ms")) * time.Millisecond)
			},
		})

		// Every query that is not defiant now ends as soon as it runs.
		mayEnd := func(j *job) bool { return !j.isDefiant() }
		for round := 0; len(d.submitted) > 0; round++ {
			d.pass(time.Second)
			if round > 100 {
				t.Fatalf("never ended: %s", slices.Sorted(maps.Keys(d.submitted)))
			}
			for j := first(d.running, mayEnd); j != nil && !d.frozen; j = first(d.running, mayEnd) {
				d.say(j.ID, rows)
			}
		}
		d.pass(time.Minute)
		if d.alive || !d.Wake().IsZero() || len(d.suspects.records) > 0 {
			t.Fatalf("it is not at rest: %+v", d.Machine)
		}
	})
}

func TestACrasherThatEscapesItsTrialIsStillIsolated(t *testing.T) {
	for name, escape := range map[string]func(*daemon){
		"it cannot run again": func(d *daemon) {
			d.rerun["crash"] = false
			d.crash()
		},
		"its deadline passes": func(d *daemon) {
			d.crash()
			d.step(Withdrawn{"crash"})
			d.say("crash", task.Finished{})
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDaemon(t, settings)
			d.submit("ann", "slow")
			d.pass(time.Second)
			d.submit("bob", "crash")
			escape(d)
			d.orders = nil
			d.submit("bob", "other words")
			d.submit("ann", "next")
			d.after(time.Minute, "run next")
		})
	}
}

func TestNobodyIsPresumedGuiltyOnceTheCulpritIsKnown(t *testing.T) {
	d := newDaemon(t, settings)
	d.submit("bob", "late crash")
	d.pass(time.Minute)
	d.submit("ann", "file")
	d.rerun["file"] = false
	d.crash()
	d.pass(time.Minute)
	d.crash()
	d.orders = nil
	d.submit("cy", "slow")
	d.submit("ann", "next")
	d.after(0, "run slow", "run next")
}

func TestOnlyAClientsQueriesBeyondTheCoresYield(t *testing.T) {
	config := settings
	config.Cores = 2
	d := newDaemon(t, config)
	for n, client := range []string{"ann", "ann", "ann", "bob"} {
		d.submit(client, op.ID(fmt.Sprint(n)))
		if yields := d.running[n].Request.Yields; yields != (n == 2) {
			t.Errorf("query %d: %v", n, yields)
		}
	}
}

// afterAWrongGuess returns an idle daemon that presumes ann to have crashed its engine.
func afterAWrongGuess(t *testing.T) *daemon {
	d := newDaemon(t, settings)
	d.submit("cy", "first")
	d.submit("ann", "bystander")
	d.rerun["bystander"] = false
	d.crash()
	d.say("first", rows)
	d.orders = nil
	return d
}

func TestAGuessDoesNotStarveAClientOnABusyEngine(t *testing.T) {
	d := afterAWrongGuess(t)
	d.submit("cy", "second")
	d.submit("ann", "next")
	d.submit("cy", "third")
	d.after(pauseFor/2, "run second")
	d.say("second", rows)
	d.after(isolatedTurn-time.Millisecond, "run next")
	d.after(time.Millisecond, "run third")
}

func TestAGuessDoesNotStarveAClientAmongQueriesThatAreNeverQuick(t *testing.T) {
	d := afterAWrongGuess(t)
	d.submit("cy", "0")
	d.submit("ann", "next")
	for n := 1; !slices.Contains(d.orders, "run next"); n++ {
		if n > 100 {
			t.Fatal("it is still waiting")
		}
		d.pass(2 * pauseFor)
		d.submit("cy", op.ID(fmt.Sprint(n)))
		d.pass(pauseFor)
		if last := op.ID(fmt.Sprint(n - 1)); d.onIt[last] {
			d.say(last, rows)
		}
	}
}

func TestAGuessDoesNotStarveAClientWhileAKillWaitsForASession(t *testing.T) {
	d := afterAWrongGuess(t)
	d.sessions["open"] = &session{usedAt: d.now, client: "cy"}
	d.submit("bob", "stuck")
	d.stick("stuck")
	d.submit("ann", "next")
	d.after(0, "run stuck", "demote stuck", "run next")
}

func TestTheFirstOfSeveralHungCommitsIsOnlyPresumedGuilty(t *testing.T) {
	d := newDaemon(t, settings)
	for _, id := range []op.ID{"first", "second"} {
		for _, client := range []string{"ann", "bob"} {
			d.submit(client, op.ID(client)+id)
			d.say(op.ID(client)+id, task.CommitAsked{})
		}
		d.step(CommitLate{"bob" + id})
		d.pass(lateCommit + lastCommits)
		if d.onIt["bob"+id] {
			d.say("bob"+id, rows)
		}
	}
	d.orders = nil
	d.submit("cy", "before")
	d.submit("ann", "next")
	d.submit("cy", "after")
	d.say("before", rows)
	d.after(0, "run before", "run next")
}
