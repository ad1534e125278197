package ledger

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/system"
)

const (
	openSuffix, fullSuffix = ".open", ".full"
	// Retention is how long a commit is remembered at least.
	Retention = 25 * time.Hour
	// clockSlack covers file systems that keep coarse times.
	clockSlack = 2 * time.Second
)

// Ledger is the folder of one database's ledger. Several processes may use it at once.
type Ledger string

func (l Ledger) path(name string) string { return filepath.Join(string(l), name) }

// list returns the paths of the files whose names pass a test, oldest first.
func (l Ledger) list(wanted func(name string) bool) []string {
	isUnwanted := func(path string) bool { return !wanted(filepath.Base(path)) }
	return slices.DeleteFunc(system.PathsIn(string(l)), isUnwanted)
}

func isOpen(name string) bool    { return strings.HasSuffix(name, openSuffix) }
func isSegment(name string) bool { return isOpen(name) || strings.HasSuffix(name, fullSuffix) }

// readSegment reads a segment under whichever of its two names it has now.
func readSegment(path string) ([]byte, error) {
	data, err := system.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) && isOpen(path) {
		return system.ReadFile(fullName(path))
	}
	return data, err
}

func fullName(open string) string { return strings.TrimSuffix(open, openSuffix) + fullSuffix }

func (l Ledger) horizon() (time.Time, error) {
	info, err := os.Stat(l.path("horizon"))
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}

// forget moves the horizon forward: commits before that time may be missing from the ledger. It works on a full disk.
func (l Ledger) forget(before time.Time) error {
	if horizon, err := l.horizon(); err != nil || horizon.After(before) {
		return err
	}
	return os.Chtimes(l.path("horizon"), before, before)
}

// Landing returns the outcome of a call that first reached the commit gate at that time. The call's
// engine must be dead or done with it. The outcome is RolledBack if none of the call's commits landed.
func (l Ledger) Landing(call op.ID, gate time.Time) task.Landing {
	var found []entry
	horizon, err := l.horizon()
	complete := err == nil && !gate.Before(horizon)
	for _, path := range l.list(isSegment) {
		if info, err := os.Stat(path); err == nil && info.ModTime().Before(gate.Add(-clockSlack)) {
			continue
		}
		data, err := readSegment(path)
		all, end := attempts(data)
		complete = complete && err == nil && (end == len(data) || isOpen(path))
		found = append(found, slices.DeleteFunc(all, func(e entry) bool { return e.call != call })...)
	}
	landing := landingOf(found)
	if !complete && landing.Outcome != op.Committed {
		landing.Outcome = op.Unknown
	}
	return landing
}

// landingOf sums up the commits of one call.
func landingOf(commits []entry) task.Landing {
	landing := task.Landing{Effects: op.NothingWritten}
	for _, e := range commits {
		c, err := e.commit()
		switch {
		case e.verdict == NotLanded:
		case e.verdict != Landed || err != nil:
			landing.Outcome = op.Unknown
		case c.Answer != nil:
			return task.Landing{Effects: op.Effects{Outcome: op.Committed}, Result: c.Answer, Write: c.Write}
		default:
			landing.Effects, landing.Write = op.Effects{Outcome: op.PartlyCommitted, Statements: c.Statements}, c.Write
		}
	}
	return landing
}
