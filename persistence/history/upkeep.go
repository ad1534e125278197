package history

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/disk"
	"github.com/duckherd/duckherd/persistence/system"
)

// locked calls change while nobody else, in any daemon, changes the segments.
func (s *Store) locked(change func() error) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	waiting, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	lock, err := system.LockPath(waiting, s.lockPath())
	if err != nil {
		s.makeFolder()
		lock, err = system.LockPath(waiting, s.lockPath())
	}
	if errors.Is(err, system.ErrLocked) {
		return errors.New(s.dir + " is held by another duckherd on this database (see duckherd status)")
	} else if err != nil {
		return err
	}
	defer lock.Close()
	return change()
}

func (s *Store) lockPath() string { return filepath.Join(s.dir, "lock") }

// Began returns when a daemon first kept a history of the database. The lock's file is as old, and never written.
func (s *Store) Began() time.Time {
	if info, err := os.Stat(s.lockPath()); err == nil {
		return info.ModTime()
	}
	return time.Now()
}

// lockWait keeps a frozen daemon from holding up another.
const lockWait = 2 * time.Second

// makeFolder makes the history's folder, unless that is there. The next use of it reports a disk that fails.
func (s *Store) makeFolder() {
	if info, err := os.Stat(s.dir); err == nil && !info.IsDir() {
		s.setAside(s.dir, system.Rename)
	}
	if os.Mkdir(s.dir, 0o700) == nil {
		_ = syncFiles(filepath.Dir(s.dir))
	}
}

func (s *Store) setAside(path string, move func(from, to string) error) {
	aside := path + ".damaged-" + time.Now().UTC().Format("20060102T150405.000000000")
	s.log.Error("part of the history is damaged: it is set aside, and what can still be read is kept", "file", aside,
		"error", move(path, aside))
}

// rebuild writes a segment afresh, from the lines that can be read and that keep accepts.
func (s *Store) rebuild(g segment, keep func(*task.Entry) bool) error {
	old, err := system.ReadFile(g.calls())
	info, statErr := os.Stat(g.calls())
	if err := errors.Join(err, statErr); err != nil {
		return err
	}
	var (
		lines, rows []byte
		damaged     bool
	)
	for line := range bytes.Lines(old) {
		if entry, err := parseLine(line); err != nil {
			damaged = damaged || !isCutShort(line)
		} else if keep(&entry) {
			rows, lines = appendRows(rows, &entry, int64(len(lines))), append(lines, line...)
		}
	}
	_ = os.Remove(g.summaryPath()) // one that is left no longer fits the index
	if damaged {
		s.setAside(g.calls(), os.Link)
	}
	if len(lines) < len(old) {
		if err := disk.Replace(g.calls(), lines); err != nil {
			return err
		}
		_ = os.Chtimes(g.calls(), time.Time{}, info.ModTime()) // or else it only expires later
	}
	return disk.Replace(g.index(), rows)
}

// isCutShort reports whether a line is no more than the start of one, as a crash leaves it.
func isCutShort(line []byte) bool {
	return !bytes.HasSuffix(line, []byte("\n")) &&
		(len(line) <= checksumWidth || bytes.HasPrefix(line[checksumWidth-1:], []byte(" {")))
}

func everyEntry(*task.Entry) bool    { return true }
func isWrite(entry *task.Entry) bool { return entry.ChangeID != "" }

// tidy deletes what has expired, repairs what a crash has left, keeps to the
// cap, and sums up the segments that are full.
func (s *Store) tidy() {
	if all, _ := s.segments(); len(all) == 0 {
		return
	}
	err := s.locked(func() error {
		all, err := s.segments()
		all = s.expire(all)
		for _, g := range all {
			if !g.endsWell() {
				err = errors.Join(err, s.rebuild(g, everyEntry))
			}
		}
		err = errors.Join(err, s.shrink(all))
		for _, g := range all[:max(len(all)-1, 0)] {
			if system.SizeOf(g.summaryPath()) == 0 && system.SizeOf(g.index()) > 0 {
				err = errors.Join(err, g.summarize())
			}
		}
		return err
	})
	if err != nil && !isAbsent(err) {
		s.log.Error("the history cannot be tidied", "error", err)
	}
}

// expire deletes the segments whose last entry has expired, and returns the others.
func (s *Store) expire(all []segment) (kept []segment) {
	var next time.Time
	for _, g := range all {
		info, err := os.Stat(g.calls())
		if err != nil {
			continue
		}
		if expires := info.ModTime().Add(g.ttl); time.Now().After(expires) {
			g.remove()
		} else if kept = append(kept, g); next.IsZero() || expires.Before(next) {
			next = expires
		}
	}
	if !next.IsZero() {
		s.expiry.Reset(time.Until(next))
	}
	return kept
}

// remove takes with it the copies that were set aside, which hold the same SQL.
func (g segment) remove() {
	for _, path := range system.PathsIn(filepath.Dir(g.path)) {
		if strings.HasPrefix(path, g.path+".") {
			_ = os.Remove(path) // the next tidy tries again
		}
	}
}

// shrink drops the oldest reads of a history that is over its cap, and the
// oldest writes only if that is not enough.
func (s *Store) shrink(all []segment) error {
	var total int64
	for _, g := range all {
		total += system.SizeOf(g.calls())
	}
	older := all[:max(len(all)-1, 0)]
	for _, g := range older {
		if before := system.SizeOf(g.calls()); total > s.options.MaxBytes && g.hasReads() {
			if err := s.rebuild(g, isWrite); err != nil {
				return err
			}
			total -= before - system.SizeOf(g.calls())
		}
	}
	for _, g := range older {
		if size := system.SizeOf(g.calls()); total > s.options.MaxBytes || size == 0 {
			total -= size
			g.remove()
		}
	}
	return nil
}

func (g segment) hasReads() bool {
	rows, _ := system.ReadFile(g.index()) // tidy has just repaired it
	for r := range slices.Chunk(rows, rowSize) {
		if len(r) == rowSize && (*row)(r).kind() == readRow {
			return true
		}
	}
	return false
}
