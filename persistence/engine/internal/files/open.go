package files

import (
	"io"
	"maps"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/duckherd/duckherd/persistence/link"
)

// Database is a database file that DuckDB has attached.
type Database struct {
	Path     string
	ReadOnly bool
}

// Open is the database files of an instance. It is safe for concurrent use.
type Open struct {
	stateDir string

	mu sync.Mutex
	// held maps each file's real path to the descriptor that keeps it locked.
	held map[string]*os.File
	// reserved counts the running calls that attach each file, which Refresh
	// cannot see until they commit.
	reserved map[string]int
}

// NewOpen returns an empty set, which also protects the state folder.
func NewOpen(stateDir string) *Open { return &Open{stateDir: stateDir, reserved: map[string]int{}} }

// Reserve counts a file as open until release is called.
func (o *Open) Reserve(path string) (release func()) {
	path = link.RealPath(path)
	count := func(change int) {
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.reserved[path] += change; o.reserved[path] == 0 {
			delete(o.reserved, path)
		}
	}
	count(+1)
	return func() { count(-1) }
}

// Refresh brings the set in line with what list says is attached now.
func (o *Open) Refresh(list func() ([]Database, error)) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	attached, err := list()
	if err != nil {
		return err
	}
	before := o.held
	o.held = map[string]*os.File{}
	for _, database := range attached {
		path := link.RealPath(database.Path)
		if file, ok := before[path]; ok {
			o.held[path] = file
			delete(before, path)
		} else {
			o.held[path] = holdLock(path, database.ReadOnly)
		}
	}
	for _, file := range before {
		_ = file.Close()
	}
	return nil
}

// Has reports whether path is one of the files.
func (o *Open) Has(path string) bool { return slices.Contains(o.paths(), link.RealPath(path)) }

func (o *Open) paths() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.AppendSeq(slices.Collect(maps.Keys(o.reserved)), maps.Keys(o.held))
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
