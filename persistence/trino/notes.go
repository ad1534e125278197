package trino

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/system"
)

const (
	// noteTTL is how long a write's outcome is kept, and how long we keep trying to stop an orphaned query.
	noteTTL = 24 * time.Hour
	// orphanWait bounds the work on one orphan, and sweepEvery is the pause between attempts.
	orphanWait, sweepEvery = 6 * time.Second, 2 * time.Second
)

// notes is a folder with a file for each query that may be running. The process that runs a query
// keeps its file locked, so an unlocked file is an orphan, which any process may stop. A write's file
// is named for its call, and moves to the folder ended once it has an outcome.
type notes struct {
	dir string
	// left is signalled when this process has left an orphan.
	left chan struct{}
}

// note is one line of such a file. The last complete line counts. It holds no SQL.
type note struct {
	Call    op.ID
	Query   string
	Write   *Intent    `json:",omitempty"`
	Outcome op.Outcome `json:",omitempty"`
}

func (n notes) running() string { return filepath.Join(n.dir, "running") }
func (n notes) ended() string   { return filepath.Join(n.dir, "ended") }

// noteFile is a note whose lock is held.
type noteFile struct {
	note
	notes notes
	file  *os.File
	path  string
}

func (n notes) open(first note) (_ *noteFile, err error) {
	name := op.NewID()
	if first.Write != nil {
		name = first.Call
	}
	if err := os.MkdirAll(n.running(), 0o700); err != nil {
		return nil, err
	}
	// The file is moved into place only once it is locked, so that it never looks like an orphan.
	file, err := system.OpenFile(filepath.Join(n.dir, "new"+rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	f := &noteFile{note: first, notes: n, file: file, path: filepath.Join(n.running(), string(name))}
	err = errors.Join(system.Lock(file), f.append())
	if err == nil {
		err = system.Rename(file.Name(), f.path)
	}
	if err == nil && first.Write != nil {
		err = errors.Join(file.Sync(), system.Sync(n.running()))
	}
	if err != nil {
		_, _ = file.Close(), os.Remove(file.Name())
		return nil, err
	}
	return f, nil
}

func (f *noteFile) append() error { return json.NewEncoder(f.file).Encode(f.note) }

// record appends a write's outcome. If that fails, the outcome is worked out again later.
func (f *noteFile) record(outcome op.Outcome) {
	f.Outcome = outcome
	_ = f.append()
}

// close unlocks the note. Unless its query has ended, it becomes an orphan.
func (f *noteFile) close(ended bool) {
	switch {
	case ended && f.Write == nil:
		_ = os.Remove(f.path)
	case ended:
		_ = os.MkdirAll(f.notes.ended(), 0o700)
		_ = system.Rename(f.path, filepath.Join(f.notes.ended(), filepath.Base(f.path)))
	}
	_ = f.file.Close()
	if !ended {
		select {
		case f.notes.left <- struct{}{}:
		default:
		}
	}
}

// replaceBy discards the note of a query that never ran, because next replaces it.
func (f *noteFile) replaceBy(next *noteFile) {
	if f.path != next.path { // a write's note has the same path, and has been overwritten
		_ = os.Remove(f.path)
	}
	_ = f.file.Close()
}

// adopt locks and reads a note. It fails with [system.ErrLocked] for one that a process holds.
func (n notes) adopt(path string) (*noteFile, error) {
	file, err := system.OpenLocked(path, os.O_RDWR|os.O_APPEND)
	if err != nil {
		return nil, err
	}
	f := &noteFile{notes: n, file: file, path: path}
	content, _ := io.ReadAll(io.NewSectionReader(file, 0, math.MaxInt64)) // a note that cannot be read names no query
	for line := range bytes.Lines(content) {
		var next note
		if json.Unmarshal(line, &next) == nil {
			f.note = next
		}
	}
	return f, nil
}

// settle stops an orphan's query, finds its outcome if it is a write, and closes the note.
func (c *Cluster) settle(f *noteFile) {
	ctx, cancel := context.WithTimeout(context.Background(), orphanWait)
	defer cancel()
	expired, ended := isExpired(f.path), true
	switch {
	case f.Query == "":
	case f.Write == nil || f.isDecided():
		_, ended = c.awaitEnd(ctx, f.Query, false)
	default:
		var outcome op.Outcome
		outcome, ended = c.judge(ctx, f.Query, *f.Write)
		if outcome != op.Unknown {
			f.record(outcome)
		}
	}
	if !ended && ctx.Err() != nil {
		c.silentAt.Store(new(time.Now()))
	}
	f.close(ended || expired)
}

func (n note) isDecided() bool { return n.Outcome == op.Committed || n.Outcome == op.RolledBack }

func isExpired(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && time.Since(info.ModTime()) > noteTTL
}

// Sweep stops the queries that dead processes have left running, and then any whose end this process
// fails to confirm. It never returns.
func (c *Cluster) Sweep() {
	for _, path := range append(system.PathsIn(c.notes.ended()), system.PathsIn(c.notes.dir)...) {
		if isExpired(path) {
			_ = os.Remove(path)
		}
	}
	for {
		c.StopOrphans()
		<-c.notes.left
		time.Sleep(sweepEvery)
	}
}

// StopOrphans makes one attempt to stop each orphaned query.
func (c *Cluster) StopOrphans() {
	var all sync.WaitGroup
	for _, path := range system.PathsIn(c.notes.running()) {
		if orphan, err := c.notes.adopt(path); err == nil {
			all.Go(func() { c.settle(orphan) })
		}
	}
	all.Wait()
}

// Lookup is a [task.Lookup]. It stops the call's write if that still runs.
func (c *Cluster) Lookup(call op.ID, _ time.Time) task.Landing {
	ctx, cancel := context.WithTimeout(context.Background(), orphanWait)
	defer cancel()
	name := filepath.Base(string(call))
	for {
		f, err := c.notes.adopt(filepath.Join(c.notes.running(), name))
		if silent := c.silentAt.Load(); err == nil && silent != nil && time.Since(*silent) < orphanWait {
			f.close(false) // the cluster has just timed out, so do not make every lookup wait for it
			return f.landing()
		} else if err == nil {
			c.settle(f)
			return f.landing()
		}
		if errors.Is(err, os.ErrNotExist) {
			if f, err = c.notes.adopt(filepath.Join(c.notes.ended(), name)); err == nil {
				_ = f.file.Close()
				return f.landing()
			}
		}
		if !errors.Is(err, system.ErrLocked) || !pause(ctx, retryEvery/4) { // a sweep may hold the lock
			return peek(filepath.Join(c.notes.running(), name)).landing()
		}
	}
}

// peek returns the first line of a note that another process has locked. That line has no outcome.
func peek(path string) (first note) {
	content, _ := system.ReadFile(path) // without it nothing is known
	_ = json.NewDecoder(bytes.NewReader(content)).Decode(&first)
	return first
}

func (n note) landing() task.Landing {
	switch {
	case n.Write == nil:
		return task.Landing{Effects: op.Effects{Outcome: op.Unknown}}
	case n.Outcome == op.Committed:
		return n.Write.IfLanded
	case n.Outcome == op.RolledBack:
		return n.Write.IfNot
	}
	return task.Landing{
		Effects: op.Effects{
			Outcome: op.Unknown, Statements: n.Write.IfNot.Statements, RemoteID: n.Query, HowToCheck: HowToCheck,
		},
		Write: n.Write.IfLanded.Write,
	}
}
