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
	daemonHeap, daemon []int
	// engines is keyed by generation, since an engine that is slow to obey an interrupt is replaced.
	engines map[int][]int
}

func (m *memory) sample(w *world, at stage) {
	if at >= sparingTheDaemon {
		daemon := w.daemon()
		m.daemonHeap, m.daemon = append(m.daemonHeap, int(daemon.HeapBytes>>10)),
			append(m.daemon, ownMemory(daemon.PID))
	}
	if at == sparingBoth {
		engine := w.engine()
		m.engines[engine.Generation] = append(m.engines[engine.Generation], ownMemory(engine.PID))
	}
}

// ownMemory leaves out the pages of files, such as the journal's, where the system tells them apart.
func ownMemory(pid int) (kib int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, after, _ := strings.Cut(string(status), "RssAnon:")
	_, _ = fmt.Sscan(after, &kib)
	return kib
}

func lowerQuartile(samples []int) int { return slices.Sorted(slices.Values(samples))[len(samples)/4] }

// check compares the last quarter with the second. A leak raises every sample. Answers that a client leaves
// unread raise only some, and a pause in which a process returns its free memory lowers only one or two.
func (m *memory) check(t *testing.T) {
	var engine []int
	for _, samples := range m.engines {
		if len(samples) > len(engine) {
			engine = samples
		}
	}
	for _, series := range []struct {
		name    string
		samples []int
		slack   int
	}{
		{"the daemon's live heap", m.daemonHeap, 1 << 10},
		{"the daemon", m.daemon, 4 << 10},
		{fmt.Sprintf("the longest-lived of %d engines", len(m.engines)), engine, 8 << 10},
	} {
		var trend []int
		for part := range slices.Chunk(series.samples, len(series.samples)/20+1) {
			trend = append(trend, lowerQuartile(part))
		}
		t.Logf("KiB in %s: %v", series.name, trend)
		quarter := len(series.samples) / 4
		if *chaosFor < warmUp {
			continue
		} else if quarter < 2 {
			t.Errorf("%s lived too briefly to show a trend", series.name)
			continue
		}
		early, late := lowerQuartile(series.samples[quarter:2*quarter]), lowerQuartile(series.samples[3*quarter:])
		if late > early+series.slack {
			t.Errorf("%s grew from %d to %d KiB", series.name, early, late)
		}
	}
}
