// Package formats has files read as they were meant. It checks the CSV and JSON
// files of a statement with DuckDB's own readers, and rewrites the statement to
// read them right or warns; and it adds readers for workbooks and SQLite files.
//
// A large file is surveyed only at its head. The statement then runs with guards
// that fail on a row unlike those, upon which the whole file is surveyed and the
// statement runs again. So a clean file is read once, and a peek waits for nothing.
package formats

import (
	"fmt"
	"io/fs"
	"sync"
	"syscall"
	"time"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
)

const (
	// headRows is how many rows of a large file are surveyed at first, as many as DuckDB samples.
	headRows = 20480
	// peekRows is the most that a peek reads, well within the head of any kind of file.
	peekRows = 2000
	// smallFile is the size up to which a file is surveyed whole in any case.
	smallFile = 2 << 20
	// maxKnown bounds the surveys that are kept.
	maxKnown = 4096
)

// Library is what an engine knows of files. It is safe for concurrent use.
type Library struct {
	// readers has the [*Reader] of each connection that runs a call.
	readers sync.Map
	views   views
	// extensions says whether the user has one of DuckDB's own, by its name.
	extensions sync.Map

	mu    sync.Mutex
	known map[string]knowledge
}

// knowledge is something that was found out about one version of a file.
type knowledge struct {
	version version
	found   any
}

// Install adds the readers to a database.
func (l *Library) Install(db *duck.Database, c duck.Conn) error {
	for _, f := range []struct {
		duck.TableFunction
		bind func(*Reader, duck.Binding) (duck.Table, error)
	}{
		{duck.TableFunction{Name: readXLSX, Arguments: 1, Options: sheetOptions}, (*Reader).bindSheet},
		{duck.TableFunction{Name: sqliteScan, Arguments: 2}, (*Reader).bindTable},
		{duck.TableFunction{Name: readSQLite, Arguments: 1}, (*Reader).bindTable},
	} {
		f.Bind = func(b duck.Binding) (duck.Table, error) {
			r, ok := l.readers.Load(b.Connection)
			if !ok {
				return duck.Table{}, fmt.Errorf("%s cannot be used here", f.Name)
			}
			table, err := f.bind(r.(*Reader), b)
			return table, r.(*Reader).failWith(err)
		}
		if err := c.DefineTable(f.TableFunction); err != nil {
			return err
		}
	}
	db.ReadNamesWith(func(name string) string { return map[Format]string{XLSX: readXLSX, SQLite: readSQLite}[FormatOf(name)] })
	return nil
}

// version tells one content of a file from another.
type version struct {
	inode          uint64
	size, modified int64
	// log is the version of a second file that is part of the content, as text.
	log string
}

func versionOf(info fs.FileInfo) version {
	return version{inode: info.Sys().(*syscall.Stat_t).Ino, size: info.Size(), modified: info.ModTime().UnixNano()}
}

// isSettled reports whether a further write would get another time. A file system's clock moves in steps.
func (v version) isSettled() bool {
	step := 20 * time.Millisecond
	if v.modified%int64(time.Second) == 0 {
		step = 2 * time.Second
	}
	return time.Since(time.Unix(0, v.modified)).Abs() > step
}

// recall returns what is known under a key of this version of a file, or else finds it out and keeps it.
func recall[T any](l *Library, key string, v version, suffices func(T) bool, find func() (T, error)) (T, error) {
	if known, ok := l.lookUp(key, v).(T); ok && suffices(known) {
		return known, nil
	}
	settled := v.isSettled()
	found, err := find()
	if err == nil && settled {
		l.keep(key, v, found)
	}
	return found, err
}

func (l *Library) lookUp(key string, v version) any {
	l.mu.Lock()
	defer l.mu.Unlock()
	if known := l.known[key]; known.version == v {
		return known.found
	}
	return nil
}

func (l *Library) keep(key string, v version, found any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.known == nil {
		l.known = map[string]knowledge{}
	}
	for other := range l.known {
		if len(l.known) < maxKnown {
			break
		}
		delete(l.known, other)
	}
	l.known[key] = knowledge{v, found}
}
