package tools

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

// settle is how long a file must be left alone before it is read, since an
// editor saves in several steps.
const settle = 50 * time.Millisecond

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
		file = &File{key: key, log: l.log, changed: make(chan struct{})}
		if file.watcher, err = fsnotify.NewWatcher(); err != nil {
			return nil, nil, fmt.Errorf("cannot watch %s for edits: %w", path, err)
		}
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
		_ = file.watcher.Close()
	}
}

// File is a tools file as it last stood without mistakes.
type File struct {
	key     fileKey
	log     *slog.Logger
	watcher *fsnotify.Watcher
	users   int // guarded by the library

	mu      sync.Mutex
	tools   []Declared
	watched []string
	changed chan struct{}
}

// Tools returns the tools, which no reload will alter.
func (f *File) Tools() []Declared {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.tools
}

// Changed returns a channel that is closed when the tools next change.
func (f *File) Changed() <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.changed
}

func (f *File) reload() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	loaded := Load(f.key.path, f.key.readWrite)
	for _, path := range loaded.Files {
		f.watch(path)
		if target, err := filepath.EvalSymlinks(path); err == nil {
			f.watch(target)
		}
	}
	if loaded.Problems != nil {
		return loaded.Problems
	}
	if !reflect.DeepEqual(loaded.Tools, f.tools) {
		f.log.Info("tools loaded", "file", f.key.path, "tools", len(loaded.Tools))
		close(f.changed)
		f.tools, f.changed = loaded.Tools, make(chan struct{})
	}
	return nil
}

// watch watches a file's folder, because editors replace a file to save it.
func (f *File) watch(path string) {
	if f.watcher.Add(filepath.Dir(path)) == nil && !slices.Contains(f.watched, filepath.Base(path)) {
		f.watched = append(f.watched, filepath.Base(path))
	}
}

func (f *File) concerns(event fsnotify.Event) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Contains(f.watched, filepath.Base(event.Name))
}

func (f *File) follow() {
	var settled <-chan time.Time
	for {
		select {
		case event, open := <-f.watcher.Events:
			if !open {
				return
			}
			if f.concerns(event) {
				settled = time.After(settle)
			}
		case err := <-f.watcher.Errors:
			if errors.Is(err, fsnotify.ErrEventOverflow) { // one of those lost may have been ours
				settled = time.After(settle)
			}
		case <-settled:
			if err := f.reload(); err != nil {
				f.log.Error("the edited tools file has mistakes, so its old tools stay", "file", f.key.path, "problems", err)
			}
		}
	}
}
