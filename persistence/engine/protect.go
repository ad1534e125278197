package engine

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/duckherd/duckherd/persistence/link"
)

// openFiles is the database files that the instance has attached.
type openFiles struct {
	mu sync.Mutex
	// held maps each file's real path to the descriptor that keeps it locked.
	held map[string]*os.File
	// pending has the files that running calls attach, which refresh cannot see
	// until they commit.
	pending map[*guard][]string
}

func (f *openFiles) reserve(by *guard, path string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.pending == nil {
		f.pending = map[*guard][]string{}
	}
	f.pending[by] = append(f.pending[by], link.RealPath(path))
}

func (f *openFiles) release(by *guard) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.pending, by)
}

// refresh brings the set in line with what is attached now.
func (f *openFiles) refresh(c conn) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	attached, err := c.texts(`SELECT path, readonly::VARCHAR FROM system.main.duckdb_databases()
		WHERE type = 'duckdb' AND path IS NOT NULL`)
	if err != nil {
		return err
	}
	before := f.held
	f.held = map[string]*os.File{}
	for _, database := range attached {
		path := link.RealPath(database[0])
		if file, ok := before[path]; ok {
			f.held[path] = file
			delete(before, path)
		} else {
			f.held[path] = holdLock(path, database[1] == "true")
		}
	}
	for _, file := range before {
		_ = file.Close()
	}
	return nil
}

// holdLock adds a lock that reading the file cannot drop. DuckDB's own is a
// POSIX lock, which a process loses when it closes any descriptor of the file,
// as read_blob does. So one byte far past the end is handed over to a lock
// that belongs to this descriptor alone. It returns nil for a remote file.
func holdLock(path string, readOnly bool) *os.File {
	flag, kind := os.O_RDWR, int16(unix.F_WRLCK)
	if readOnly {
		flag, kind = os.O_RDONLY, unix.F_RDLCK
	}
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return nil
	}
	lock := unix.Flock_t{Type: unix.F_UNLCK, Whence: io.SeekStart, Start: 1 << 62, Len: 1}
	_ = unix.FcntlFlock(file.Fd(), unix.F_SETLK, &lock)
	lock.Type = kind
	_ = unix.FcntlFlock(file.Fd(), setDescriptorLock, &lock) // without it, DuckDB's lock still stands
	return file
}

func (f *openFiles) paths() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.AppendSeq(slices.Concat(slices.Collect(maps.Values(f.pending))...), maps.Keys(f.held))
}

// protects names what a write to path could destroy, or returns "". A write to
// a folder can replace anything below it.
func (db *instance) protects(path string) string {
	path = link.RealPath(path)
	if state := link.RealPath(db.config.StateDir); within(state, path) || within(path, state) {
		return "duckherd's state folder"
	}
	for _, file := range db.files.paths() {
		if within(path, file) || sameFile(path, file) {
			return "the open database " + file
		}
		if strings.HasPrefix(strings.ToLower(path)+".", strings.ToLower(file)+".wal.") || sameFile(path, file+".wal") {
			return "the write-ahead log of the open database " + file
		}
	}
	return ""
}

// within reports whether path is dir or lies below it. It compares files and
// not names, as a file system may ignore case.
func within(dir, path string) bool {
	for ; ; path = filepath.Dir(path) {
		if path == dir || sameFile(path, dir) {
			return true
		}
		if path == filepath.Dir(path) {
			return false
		}
	}
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
