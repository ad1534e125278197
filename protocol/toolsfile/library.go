package toolsfile

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/protocol/tools"
)

const (
	// lookEvery is how often the files are looked at. The kernel's events would
	// miss a replaced folder, a repointed link and an edit on a network drive.
	lookEvery = 200 * time.Millisecond
	// settle is how long a file must be left alone before it is read, since an
	// editor saves in several steps.
	settle = 50 * time.Millisecond
)

// Library keeps the tools files that clients use, each watched once however
// many share it.
type Library struct {
	log   *slog.Logger
	mu    sync.Mutex
	files map[fileKey]*File
}

type fileKey struct {
	path      string
	readWrite bool
}

// NewLibrary returns an empty library that logs reloads.
func NewLibrary(log *slog.Logger) *Library {
	return &Library{log: log, files: map[fileKey]*File{}}
}

// Open loads a tools file, which then follows edits until it is released. A
// broken file gives [Problems], unless it is already open and asIs accepts the
// tools that it last had.
func (l *Library) Open(path string, readWrite, asIs bool) (file *File, release func(), err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := fileKey{path, readWrite}
	file = l.files[key]
	if file == nil {
		file = &File{key: key, log: l.log, changed: make(chan struct{}), released: make(chan struct{})}
		l.files[key] = file
		go file.follow()
	}
	file.users++
	if err := file.reload(); err != nil && (!asIs || file.users == 1) {
		l.release(file)
		return nil, nil, err
	}
	return file, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.release(file)
	}, nil
}

func (l *Library) release(file *File) {
	file.users--
	if file.users == 0 {
		delete(l.files, file.key)
		close(file.released)
	}
}

// File is a tools file as it last stood without mistakes.
type File struct {
	key      fileKey
	log      *slog.Logger
	users    int // guarded by the library
	released chan struct{}

	mu       sync.Mutex
	declared tools.Declarations
	version  string
	// paths are those that the last load read, even if it failed.
	paths   []string
	changed chan struct{}
}

// Declarations returns what the file holds, which no reload will alter.
func (f *File) Declarations() tools.Declarations {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.declared
}

// Paths returns the path of the tools file, and those of the files that it names.
func (f *File) Paths() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.paths
}

// Version is a digest of all that the tools were read from.
func (f *File) Version() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.version
}

// Changed returns a channel that is closed when the tools, prompts or resources next change.
func (f *File) Changed() <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.changed
}

func (f *File) reload() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	loaded := Load(f.key.path, f.key.readWrite)
	f.paths = loaded.Files
	if loaded.Problems != nil {
		return loaded.Problems
	}
	f.version = loaded.version
	if now := loaded.Declarations; now.Differences(f.declared) != nil {
		f.log.Info("tools loaded", "file", f.key.path, "tools", len(loaded.Tools))
		close(f.changed)
		f.declared, f.changed = now, make(chan struct{})
	}
	return nil
}

func (f *File) stamps() (stamps []system.Stamp) {
	f.mu.Lock()
	paths := f.paths
	f.mu.Unlock()
	for _, path := range paths {
		stamps = append(stamps, system.StampOf(path))
	}
	return stamps
}

func (f *File) follow() {
	// The first look loads again, since an edit may have come right after Open's load.
	var loaded, seen []system.Stamp
	for wait := lookEvery; ; {
		select {
		case <-f.released:
			return
		case <-time.After(wait):
		}
		switch now := f.stamps(); {
		case slices.Equal(now, loaded):
			wait = lookEvery
		case !slices.Equal(now, seen):
			seen, wait = now, settle
		default:
			loaded = now
			if err := f.reload(); err != nil {
				f.log.Error("the edited tools file has mistakes, so its old tools stay", "file", f.key.path, "problems",
					err)
			}
		}
	}
}
