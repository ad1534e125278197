package test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// warmUp is the shortest run in which the processes reach their working size.
const warmUp = 3 * time.Minute

// memory is what the processes held during the chaos test, in KiB.
type memory struct {
	daemonHeap, daemon, engine []int
	// engines counts those that were sampled. One that is slow to obey an interrupt is still replaced.
	engines, generation int
}

func (m *memory) sample(w *world, at stage) {
	if at >= sparingTheDaemon {
		daemon := w.daemon()
		m.daemonHeap, m.daemon = append(m.daemonHeap, int(daemon.HeapBytes>>10)), append(m.daemon, ownMemory(daemon.PID))
	}
	if at == sparingBoth {
		engine := w.engine()
		m.engine = append(m.engine, ownMemory(engine.PID))
		if engine.Generation != m.generation {
			m.engines, m.generation = m.engines+1, engine.Generation
		}
	}
}

// ownMemory leaves out the pages of files, such as the journal's, where the system tells them apart.
func ownMemory(pid int) (kib int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, after, _ := strings.Cut(string(status), "RssAnon:")
	_, _ = fmt.Sscan(after, &kib)
	return kib
}

// check compares the middle value of the last quarter with that of the second.
func (m *memory) check(t *testing.T) {
	for _, series := range []struct {
		name    string
		samples []int
		slack   int
	}{
		{"the daemon's live heap", m.daemonHeap, 1 << 10},
		{"the daemon", m.daemon, 4 << 10},
		{fmt.Sprintf("the engine (%d in turn)", m.engines), m.engine, 16 << 10},
	} {
		t.Logf("KiB in %s: %v", series.name, series.samples)
		quarter := len(series.samples) / 4
		if *chaosFor < warmUp {
			continue
		}
		if early, late := median(series.samples[quarter:2*quarter]), median(series.samples[3*quarter:]); late > early+series.slack {
			t.Errorf("%s grew from %d to %d KiB", series.name, early, late)
		}
	}
}

func median(samples []int) int { return slices.Sorted(slices.Values(samples))[len(samples)/2] }
