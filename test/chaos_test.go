package test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/duckherd/duckherd/protocol/control"
)

var (
	chaosFor  = flag.Duration("chaos", 6*time.Second, "how long the chaos test runs")
	chaosSeed = flag.Uint64("chaos.seed", 1, "the seed of its choices")
)

// chaosGrace is short in a short run, so that stuck queries fit in. In a long
// one it is the default, so that a busy machine does not get the engine replaced.
func chaosGrace() time.Duration { return min(*chaosFor/120, 500*time.Millisecond) }

func chaosFlags() []string {
	return append([]string{
		"--interrupt-grace", chaosGrace().String(), "--recycle-wait", "100ms", "--drain", "20ms", "--release-after", "0", "--task-after", "1h",
	}, sharedFile...)
}

// stage is a third of the run. Each spares one more process than the last, so
// that anything which it leaks has time to show.
type stage int

const (
	sparingNone stage = iota
	sparingTheDaemon
	sparingBoth
)

func TestThePromisesHoldUnderChaos(t *testing.T) {
	w, h := newWorld(t), newHistory()
	w.mustRun(append([]string{"query", "--standalone", "CREATE TABLE written (n INTEGER)"}, chaosFlags()...)...)
	patients := make([]*patient, 9)
	for i := range patients {
		patients[i] = &patient{world: w, history: h, style: styles[i%len(styles)], random: rand.New(rand.NewPCG(*chaosSeed, uint64(i)))}
		patients[i].connect()
		t.Cleanup(func() { patients[i].Kill() })
	}
	n := &nemesis{world: w, history: h, random: rand.New(rand.NewPCG(*chaosSeed, 99)), memory: memory{engines: map[int][]int{}}}

	n.plague(patients, sparingNone)
	before := n.atRest(patients)
	n.plague(patients, sparingTheDaemon)
	n.plague(patients, sparingBoth)
	after := n.atRest(patients)
	if after.pid != before.pid || after.goroutines > before.goroutines+5 || after.descriptors > before.descriptors+2 {
		t.Errorf("the daemon was %+v, and is %+v", before, after)
	}

	n.memory.check(t)

	for id, row := range h.tasks {
		patients[0].resolve(id, row)
	}
	rows := decode[[1][1][]int](t, []byte(w.mcp(append(chaosFlags(), "--max-chars", "0")...).rows("SELECT list(n) FROM written")))[0][0]
	for _, p := range patients {
		p.Kill()
	}
	w.mustRun("stop")
	eventually(t, "no process is left", func() bool { return !slices.ContainsFunc(append(n.seen, after.pid, after.engine), alive) })
	equal(t, lockedByOthers(t, w.path("db.duckdb")), false)
	left, _ := filepath.Glob(filepath.Join(w.stateDir(), "*", "work"))
	equal(t, len(left), 0)

	t.Logf("seed %d: %d rows of %d writes, %d tasks\n%v\nat rest: %+v, then %+v",
		*chaosSeed, len(rows), len(h.fates), len(h.tasks), h.tally, before, after)
	if faults := h.check(rows); faults != nil {
		t.Errorf("%d faults, among them:\n%q", len(faults), faults[:min(len(faults), 10)])
	}
}

// nemesis kills, freezes and stops the processes.
type nemesis struct {
	world   *world
	history *history
	random  *rand.Rand
	// seen is the processes that it has struck at, of which none may be left.
	seen   []int
	memory memory
}

func (n *nemesis) plague(patients []*patient, at stage) {
	ctx, cancel := context.WithTimeout(context.Background(), *chaosFor/3)
	defer cancel()
	var all sync.WaitGroup
	for _, p := range patients {
		all.Go(func() {
			for ctx.Err() == nil {
				p.act(at)
			}
		})
	}
	sample := time.NewTicker(*chaosFor / 60)
	defer sample.Stop()
	// A longer run strikes less often, so that more calls fit in.
	for between := min(*chaosFor/6, 4*time.Second); ctx.Err() == nil; {
		select {
		case <-time.After(time.Duration(n.random.Int64N(int64(between)))):
			if at != sparingBoth {
				n.strike(at == sparingNone)
			}
		case <-sample.C:
			n.memory.sample(n.world, at)
		case <-ctx.Done():
		}
	}
	all.Wait()
}

func (n *nemesis) strike(daemonToo bool) {
	for _, tree := range ask(n.world.stateDir(), control.Client.Tree) {
		victim, name, signals := child(tree.Root, "engine").PID, "engine", []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP}
		if daemonToo && n.random.IntN(3) > 0 {
			victim, name, signals = tree.PID, "daemon", append(signals, syscall.SIGTERM)
		}
		signal := signals[n.random.IntN(len(signals))]
		if victim == 0 || syscall.Kill(victim, signal) != nil {
			continue
		}
		n.seen = append(n.seen[max(len(n.seen)-20, 0):], victim) // an old pid may have been given out again
		n.history.count(fmt.Sprintf("%s %s", name, signal))
		if signal == syscall.SIGSTOP {
			time.Sleep(time.Duration(n.random.Int64N(int64(chaosGrace() + 350*time.Millisecond))))
			_ = syscall.Kill(victim, syscall.SIGCONT) // it may have been killed meanwhile
		}
	}
}

type usage struct{ pid, engine, goroutines, descriptors int }

// atRest measures a daemon that has every client and nothing to do.
func (n *nemesis) atRest(patients []*patient) usage {
	w := n.world
	eventually(w.t, "the daemon is at rest", func() bool {
		for _, p := range patients {
			p.await(p.sql("SELECT 1", 30000))
		}
		all := statuses(w.stateDir())
		return len(all) == 1 && all[0].Clients == len(patients) && all[0].Tasks == 0
	})
	// The least of many looks, since a goroutine that has just finished takes a moment to go.
	least := usage{pid: w.daemon().PID, engine: w.engine().PID, goroutines: 1 << 30, descriptors: 1 << 30}
	for range 50 {
		descriptors, _ := (&process.Process{Pid: int32(least.pid)}).NumFDs()
		least.goroutines, least.descriptors = min(least.goroutines, w.daemon().Goroutines), min(least.descriptors, int(descriptors))
	}
	return least
}
