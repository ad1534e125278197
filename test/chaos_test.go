package test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/duckherd/duckherd/protocol/control"
)

var (
	chaosFor   = flag.Duration("chaos", 6*time.Second, "how long the chaos test runs")
	chaosCalls = flag.Int("chaos.calls", 0, "how many calls it makes, even if that takes longer")
	chaosSeed  = flag.Uint64("chaos.seed", 1, "the seed of its choices")
)

// chaosGrace is short in a short run, so that stuck queries fit in. In a long
// one it is the default, so that a busy machine does not get the engine replaced.
func chaosGrace() time.Duration { return min(*chaosFor/120, 500*time.Millisecond) }

// chaosPace is the longest pause between two faults. A longer run injects them less often, so that more calls fit in.
func chaosPace() time.Duration { return min(*chaosFor/6, 4*time.Second+*chaosFor/100, 12*time.Second) }

func chaosFlags() []string {
	return append([]string{
		"--interrupt-grace", chaosGrace().String(), "--drain", "20ms", "--release-after", "0",
	}, sharedFile...)
}

// stage is a third of the run. Each stops killing one more process than the last, so that a leak in
// that process has time to show.
type stage int

const (
	sparingNone stage = iota
	sparingTheDaemon
	sparingBoth
)

// Nine clients mix reads, writes, keyed retries, undos, transactions, migrations, branches, tasks, approvals, cancels
// and disconnects. A tenth is bound by a policy that keeps changing. An eleventh floods the queue, and sends queries
// that stick, crash or hang in their commit. Meanwhile the daemon and the engine are killed, frozen and stopped,
// mostly during a commit. The test fails on:
//   - a table, a branch or a diff that is not what the answers have made of it;
//   - a hidden value that the bound client gets, or a row of a policy that no longer stood;
//   - an unknown outcome, or a row that contradicts an answer;
//   - answers about shared rows that no single order explains;
//   - an acknowledged change that the history lacks;
//   - an innocent call that is late, refused or blamed while no fault is being injected.
func TestThePromisesHoldUnderChaos(t *testing.T) {
	t.Run("shared", func(t *testing.T) {
		w := newChaosWorld(t)
		runChaos(w, sparingNone, w.viaStdio())
	})
	// No forwarder answers for a dead serve or starts another, so its daemon is not killed.
	t.Run("served", func(t *testing.T) {
		w := newChaosWorld(t)
		server := w.listen(append(chaosFlags(), "--rate-limit", "0")...)
		runChaos(w, sparingTheDaemon, w.viaStdio(), w.viaSocket(), server.viaHTTP("ana"), server.viaHTTP("ben"))
	})
}

const chaosClients = 11

func newChaosWorld(t *testing.T) *world {
	w := newWorld(t)
	script := []string{"CREATE TABLE written (n INTEGER); CREATE TABLE contested (n INTEGER)", createRegisters,
		createPeople}
	for i := range chaosClients {
		script = append(script, fmt.Sprintf("CREATE TABLE migrated%d AS %s", i, firstShape.query()))
	}
	w.mustRun(append([]string{"query", "--standalone", strings.Join(script, ";")}, chaosFlags()...)...)
	w.write("policy.yaml", string(chaosPolicy(0)))
	return w
}

func runChaos(w *world, first stage, dialers ...dialer) {
	t, h := w.t, newHistory()
	clients := make([]*chaosClient, chaosClients)
	for i := range clients {
		clients[i] = &chaosClient{world: w, history: h, name: "client", style: styles[i%len(styles)],
			dial: dialers[i%len(dialers)], table: fmt.Sprint("migrated", i), shape: firstShape,
			random: rand.New(rand.NewPCG(*chaosSeed, uint64(i)))}
		switch i {
		case len(clients) - 3:
			clients[i].bound, clients[i].dial = true, w.viaStdio("--policy", "policy.yaml")
		case len(clients) - 2:
			clients[i].supervised, clients[i].dial = true, w.viaStdio("--approve", "writes")
		case len(clients) - 1:
			clients[i].name, clients[i].dial = "neighbour", w.viaStdio()
		}
		clients[i].connect()
		t.Cleanup(func() { clients[i].hangUp() })
	}
	n := &nemesis{
		world: w, history: h, random: rand.New(rand.NewPCG(*chaosSeed, 99)), memory: memory{engines: map[int][]int{}},
	}

	n.injectFaults(clients, first)
	before := n.atRest(clients)
	n.injectFaults(clients, sparingTheDaemon)
	n.injectFaults(clients, sparingBoth)
	after := n.atRest(clients)
	if after.pid != before.pid || after.goroutines > before.goroutines+5 || after.descriptors > before.descriptors+2 {
		t.Errorf("the daemon was %+v, and is %+v", before, after)
	}

	n.memory.check(t)

	for id, row := range h.tasks {
		clients[0].resolve(id, row)
	}
	tables := decode[[1][2][]int](t, []byte(w.mcp(append(chaosFlags(), "--max-chars", "0")...).rows(
		"SELECT (SELECT list(n) FROM (FROM written UNION ALL FROM contested)), (SELECT list(v ORDER BY k) FROM "+
			"registers)")))[0]
	rows := tables[0]
	h.checkRegisters(tables[1])
	h.checkChanges(w.mustRun("history", "--db-path", "db.duckdb", "--writes", "--table", "registers", "--limit", "0",
		"--json"))
	for _, p := range clients {
		if !p.expectShape("", p.shape, "the run") {
			t.Errorf("%s cannot be read", p.table)
		}
		p.hangUp()
	}
	w.mustRun("stop")
	eventually(t, "no process is left", func() bool {
		return !slices.ContainsFunc(append(n.seen, after.pid, after.engine), alive)
	})
	equal(t, lockedByOthers(t, w.path("db.duckdb")), false)
	left, _ := filepath.Glob(filepath.Join(w.stateDir(), "*", "work"))
	equal(t, len(left), 0)

	t.Logf("seed %d: %d rows of %d writes, %d tasks\n%v\nat rest: %+v, then %+v",
		*chaosSeed, len(rows), len(h.fates), len(h.tasks), h.tally, before, after)
	took := time.Since(h.began)
	t.Logf("%d calls in %s, %.0f a minute, under %d policies", h.calls(), took.Round(time.Second),
		float64(h.calls())/took.Minutes(), h.edits.done+1)
	for _, what := range []string{"migrations", "migrations undone", "rebuilds", "diffs", "merges", "bound reads"} {
		if h.calls() >= 20_000 && h.tally[what] == 0 {
			t.Errorf("a long run had no %s", what)
		}
	}
	if faults := h.check(rows); faults != nil {
		t.Errorf("%d faults, among them:\n%q", len(faults), faults[:min(len(faults), 10)])
		t.Log(w.loggedTrouble())
	}
}

// loggedTrouble returns the last warnings and errors of the world's daemons.
func (w *world) loggedTrouble() string {
	ofShared, _ := filepath.Glob(filepath.Join(w.stateDir(), "*", "*.log"))
	ofServed, _ := filepath.Glob(filepath.Join(w.root, "stderr*"))
	var lines []string
	for _, path := range append(ofShared, ofServed...) {
		log, _ := os.ReadFile(path)
		for line := range strings.Lines(string(log)) {
			if !strings.Contains(line, "level=INFO") {
				lines = append(lines, line)
			}
		}
	}
	return strings.Join(lines[max(len(lines)-200, 0):], "")
}

// nemesis kills, freezes and stops the processes.
type nemesis struct {
	world   *world
	history *history
	random  *rand.Rand
	// seen has the processes that it has attacked. None of them may be left at the end.
	seen []int
	// struckAtStart is set if the last engine that it killed had not yet opened the database.
	struckAtStart bool
	memory        memory
}

func (n *nemesis) injectFaults(clients []*chaosClient, at stage) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	end, calls := time.Now().Add(*chaosFor/3), n.history.calls()+(*chaosCalls+2)/3
	var all, acting sync.WaitGroup
	for i, p := range clients[:len(clients)-1] {
		acting.Go(func() {
			if at != sparingBoth {
				p.begin(i)
			}
			for time.Now().Before(end) || n.history.calls() < calls {
				p.act()
			}
			cancel()
		})
	}
	all.Go(func() { clients[len(clients)-1].harass(ctx, at) })
	all.Go(func() { n.oversee(&acting) })
	editor := rand.New(rand.NewPCG(n.random.Uint64(), 0))
	all.Go(func() { n.world.editPolicy(ctx, n.history, editor) })
	sample := time.NewTicker(min(*chaosFor/60, time.Second))
	defer sample.Stop()
	pause := func() <-chan time.Time { return time.After(time.Duration(n.random.Int64N(int64(chaosPace())))) }
	for next := pause(); ctx.Err() == nil; {
		select {
		case <-next:
			if at != sparingBoth {
				n.history.inject(func() { n.strike(at == sparingNone) })
			}
			next = pause()
		case <-sample.C:
			n.memory.sample(n.world, at)
		case <-ctx.Done():
		}
	}
	all.Wait()
}

func (n *nemesis) strike(daemonToo bool) {
	for _, tree := range ask(n.world.stateDir(), control.Client.Tree) {
		engine := child(tree.Root, "engine")
		victim, name, signals := engine.PID, "engine", []syscall.Signal{syscall.SIGKILL, sigStop}
		switch starting := engine.State != "running"; {
		case daemonToo && n.random.IntN(3) > 0:
			victim, name, signals = tree.PID, "daemon", append(signals, syscall.SIGTERM)
		case starting && n.struckAtStart:
			continue // an engine that keeps dying as it starts is rightly reported as broken
		default:
			n.struckAtStart = starting
		}
		signal := signals[n.random.IntN(len(signals))]
		if n.random.IntN(3) > 0 && n.awaitCommit() {
			signal, name = syscall.SIGKILL, name+" in a commit"
		}
		if victim == 0 || sendSignal(victim, signal) != nil {
			continue
		}
		n.seen = append(n.seen[max(len(n.seen)-20, 0):], victim) // an old pid may have been given out again
		n.history.count(fmt.Sprintf("%s %s", name, signal))
		if signal == sigStop {
			time.Sleep(time.Duration(n.random.Int64N(int64(chaosGrace() + 350*time.Millisecond))))
			_ = sendSignal(victim, sigCont) // it may have been killed meanwhile
		}
	}
}

// awaitCommit returns as a commit is being written to the log, and so before anyone knows of it.
func (n *nemesis) awaitCommit() bool {
	size := func() int64 {
		if info, err := os.Stat(n.world.path("db.duckdb.wal")); err == nil {
			return info.Size()
		}
		return 0
	}
	for before, deadline := size(), time.Now().Add(200*time.Millisecond); time.Now().Before(deadline); {
		if size() > before {
			return true
		}
	}
	return false
}

type usage struct{ pid, engine, goroutines, descriptors int }

// atRest measures a daemon that has every client and nothing to do.
func (n *nemesis) atRest(clients []*chaosClient) usage {
	w := n.world
	defer n.explainFailure()
	eventually(w.t, "the daemon is at rest", func() bool {
		n.decide() // a task may have come to ask since its client stopped acting
		for _, p := range clients {
			p.await(p.sql("SELECT 1", ample))
			if p.rest != nil {
				p.rest()
			}
		}
		all := statuses(w.stateDir())
		return len(all) == 1 && all[0].Clients <= len(clients) && all[0].Tasks == 0
	})
	// Take the lowest of many counts, since a goroutine that has just finished takes a moment to exit.
	least := usage{pid: w.daemon().PID, engine: w.engine().PID, goroutines: 1 << 30, descriptors: 1 << 30}
	for range 50 {
		descriptors, _ := (&process.Process{Pid: int32(least.pid)}).NumFDs()
		least.goroutines, least.descriptors = min(least.goroutines, w.daemon().Goroutines),
			min(least.descriptors, int(descriptors))
	}
	return least
}

// explainFailure shows what the daemon still holds, and the faults so far.
func (n *nemesis) explainFailure() {
	if t := n.world.t; t.Failed() {
		tree, _ := n.world.run("tree")
		n.history.with(func() { t.Logf("%s\nfaults: %q", tree, n.history.faults[:min(len(n.history.faults), 10)]) })
	}
}
