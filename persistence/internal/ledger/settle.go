package ledger

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/duckherd/duckherd/persistence/internal/duckfile"
	"github.com/duckherd/duckherd/persistence/system"
)

// deathWait is how long Settle waits for an engine that is still in a commit. That engine is either
// dying or another daemon's.
const deathWait = 2 * time.Second

// Settle gives a verdict on each commit that a dead engine left without one. It
// must come before DuckDB opens any database, and never in a process that has one open.
func (l Ledger) Settle() error {
	var errs []error
	for _, path := range l.list(isOpen) {
		for deadline := time.Now().Add(deathWait); ; time.Sleep(5 * time.Millisecond) {
			if waiting, err := settle(path); !waiting || time.Now().After(deadline) {
				errs = append(errs, err)
				break
			}
		}
	}
	return errors.Join(errs...)
}

func settle(path string) (waiting bool, err error) {
	file, err := system.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	dead := system.TryLock(file) == nil
	data, err := io.ReadAll(file)
	all, end := attempts(data)
	open := slices.DeleteFunc(all, func(e entry) bool { return e.verdict != begun })
	if err != nil || !dead || len(open) == 0 {
		return len(open) > 0, err
	}
	var verdicts []byte
	for _, e := range open {
		verdict := Unknown
		if c, err := e.commit(); err == nil {
			verdict = c.judge()
		}
		verdicts = append(verdicts, entry{call: e.call, verdict: verdict}.encode()...)
	}
	if _, err := file.WriteAt(verdicts, int64(end)); err != nil {
		return false, err
	}
	return false, file.Sync()
}

// judge finds out whether a commit landed, from the files that it may have written.
func (c Commit) judge() Verdict {
	verdict := NotLanded
	if c.Elsewhere {
		verdict = Unknown
	}
	for _, before := range c.Files {
		switch before.judge() {
		case Landed: // a transaction writes to one database
			return Landed
		case Unknown:
			verdict = Unknown
		}
	}
	return verdict
}

func (p Position) judge() Verdict {
	header, err := duckfile.Inspect(p.Path)
	if p.Transient && errors.Is(err, fs.ErrNotExist) {
		return NotLanded
	}
	if err != nil || header.Checkpoint != p.Checkpoint {
		return Unknown
	}
	switch log, err := header.ScanLog(p.Path, p.End); {
	case err != nil || log.Commits > 1:
		return Unknown
	case log.Commits == 1:
		return Landed
	}
	return NotLanded
}
