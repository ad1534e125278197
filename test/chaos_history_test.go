package test

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

// fate is what an answer promised about a numbered row.
type fate int

const (
	// either is for a write whose client left or withdrew.
	either fate = iota
	present
	absent
)

// history is what the clients were told.
type history struct {
	mu     sync.Mutex
	fates  map[int]fate
	ended  map[string]string // task id → the status that it was first seen to end with
	tasks  map[string]int    // task id → the row that it writes
	tally  map[string]int
	faults []string

	began time.Time
	steps []porcupine.Operation
	// changes has the id of every change to a register that was acknowledged.
	changes []string
	// injecting says that a fault is being injected, and injected when the last was.
	injecting bool
	injected  time.Time
	edits     policyEdits
}

func newHistory() *history {
	return &history{
		began: time.Now(), fates: map[int]fate{}, ended: map[string]string{}, tasks: map[string]int{},
		tally: map[string]int{},
	}
}

func (h *history) with(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
}

func (h *history) count(what string) { h.with(func() { h.tally[what]++ }) }

func (h *history) fault(format string, args ...any) {
	h.with(func() { h.faults = append(h.faults, fmt.Sprintf(format, args...)) })
}

func (h *history) calls() (n int) {
	h.with(func() { n = h.tally["calls"] })
	return n
}

// inject runs a fault, and excuses the calls that are under way during it.
func (h *history) inject(fault func()) {
	h.with(func() { h.injecting = true })
	fault()
	h.with(func() { h.injecting, h.injected = false, time.Now() })
}

func (h *history) calmSince(t time.Time) (calm bool) {
	h.with(func() { calm = !h.injecting && h.injected.Before(t) })
	return calm
}

// newRow returns a number that no other write uses.
func (h *history) newRow() (n int) {
	h.with(func() {
		n = len(h.fates)
		h.fates[n] = either
	})
	return n
}

func (h *history) promise(row int, f fate) { h.with(func() { h.fates[row] = f }) }

func (h *history) sawTask(id, status string) {
	h.with(func() {
		if first := h.ended[id]; first != "" && first != status {
			h.faults = append(h.faults, fmt.Sprintf("task %s was %s, and is now %s", id, first, status))
		} else if status != "working" {
			h.ended[id] = status
		}
	})
}

// check holds the table's rows against the promises, and returns every fault.
func (h *history) check(rows []int) []string {
	copies := map[int]int{}
	for _, n := range rows {
		copies[n]++
	}
	for _, n := range slices.Sorted(maps.Keys(h.fates)) {
		if f := h.fates[n]; copies[n] > 1 || (f == present && copies[n] == 0) || (f == absent && copies[n] == 1) {
			h.fault("row %d is there %d times, and was promised %s", n, copies[n],
				[]string{"at most once", "once", "never"}[f])
		}
	}
	return h.faults
}

func TestTheChaosCheckerFindsEachBrokenPromise(t *testing.T) {
	t.Parallel()
	h := newHistory()
	for _, f := range []fate{present, absent, either, present, absent, either} {
		h.promise(h.newRow(), f)
	}
	h.sawTask("a", "cancelled")
	h.sawTask("a", "completed")
	equal(t, fmt.Sprintf("%q", h.check([]int{0, 2, 4, 5, 5})), fmt.Sprintf("%q", []string{
		"task a was cancelled, and is now completed",
		"row 3 is there 0 times, and was promised once",
		"row 4 is there 1 times, and was promised never",
		"row 5 is there 2 times, and was promised at most once",
	}))
}
