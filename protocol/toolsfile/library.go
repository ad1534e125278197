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
	files map[fileKey]*watchedFile
}

type fileKey struct {
	path      string
	readWrite bool
}

// NewLibrary returns an empty library that logs reloads.
func NewLibrary(log *slog.Logger) *Library {
	return &Library{log: log, files: map[fileKey]*watchedFile{}}
}

// Open loads a tools file, which then follows edits until it is released. A
// broken file gives [Problems], unless it is already open and asIs accepts the
// tools that it last had.
func (l *Library) Open(path string, readWrite, asIs bool) (_ tools.Source, release func(), err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := fileKey{path, readWrite}
	file := l.files[key]
	if file == nil {
		file = &watchedFile{key: key, log: l.log, released: make(chan struct{})}
		file.declared.Changed = make(chan struct{})
		l.files[key] = file
		go file.follow()
	}
	file.users++
	if err := file.reload(); err != nil && (!asIs || file.users == 1) {
		l.release(file)
		return nil, nil, err
	}
	return file.current, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.release(file)
	}, nil
}

func (l *Library) release(file *watchedFile) {
	file.users--
	if file.users == 0 {
		delete(l.files, file.key)
		close(file.released)
	}
}

// watchedFile is a tools file as it last stood without mistakes.
type watchedFile struct {
	key      fileKey
	log      *slog.Logger
	users    int // guarded by the library
	released chan struct{}

	mu sync.Mutex
	// declared has the paths that the last load read, even if that failed.
	declared tools.Declarations
}

func (f *watchedFile) current() tools.Declarations {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.declared
}

func (f *watchedFile) reload() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	loaded := Load(f.key.path, f.key.readWrite)
	f.declared.Paths = loaded.Paths
	if loaded.Problems != nil {
		return loaded.Problems
	}
	f.declared.Version = loaded.Version
	if loaded.Differences(f.declared) != nil {
		f.log.Info("tools loaded", "file", f.key.path, "tools", len(loaded.Tools))
		close(f.declared.Changed)
		f.declared = loaded.Declarations
		f.declared.Changed = make(chan struct{})
	}
	return nil
}

func (f *watchedFile) stamps() (stamps []system.Stamp) {
	for _, path := range f.current().Paths {
		stamps = append(stamps, system.StampOf(path))
	}
	return stamps
}

func (f *watchedFile) follow() {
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
