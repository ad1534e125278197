package daemon

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/link"
	"github.com/duckherd/duckherd/persistence/system"
)

const (
	// scratchFiles starts the name of every file of herd_scratch in the work folder.
	scratchFiles = "herd_scratch"
	// scratchLabel is written last and removed first, so a folder that has it is complete.
	scratchLabel = "kept.json"
)

// scratch is the daemon's herd_scratch database. It is deleted when the daemon ends, unless a stored
// task has written to it. It is then saved for the next daemon, until that task expires.
type scratch struct {
	mu    sync.Mutex
	ID    op.ID     `json:"id"`
	Until time.Time `json:"until"`
}

// openScratch restores the herd_scratch that the last daemon saved, if there is one.
func (d *Daemon) openScratch() {
	d.scratch = &scratch{ID: op.NewID()}
	if d.kind == Private || d.settings.Database == link.InMemory {
		return
	}
	savedDir, work := d.lasting(layout.Scratch), d.claim.Work()
	if kept, err := takeScratch(savedDir, work); err != nil {
		d.log.Warn("the herd_scratch of the last daemon is lost", "error", err)
	} else if kept != nil {
		d.scratch = kept
	}
	d.cleanUps = append(d.cleanUps, func() {
		if d.displaced.Load() != nil {
			return
		}
		if err := d.scratch.save(work, savedDir); err != nil {
			d.log.Warn("herd_scratch cannot be kept for the tasks that wrote to it", "error", err)
		}
	})
}

func (s *scratch) observe(notice task.Notice) {
	ended, ok := notice.(task.CallEnded)
	if !ok || !ended.Record.IsTask() || len(ended.Record.ScratchTables()) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if expires := ended.Record.Expires(); expires.After(s.Until) {
		s.Until = expires
	}
}

// save moves the files from the work folder to savedDir if a task still needs them. The engine must have exited.
func (s *scratch) save(work, savedDir string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Now().After(s.Until) {
		return nil
	}
	if err := errors.Join(os.Mkdir(savedDir, 0o700), moveScratch(work, savedDir)); err != nil {
		return err
	}
	label, _ := json.Marshal(s) // an id and a time
	return os.WriteFile(filepath.Join(savedDir, scratchLabel), label, 0o600)
}

// takeScratch moves a saved herd_scratch to the work folder. It returns nil if there is none, or it has expired.
func takeScratch(savedDir, work string) (*scratch, error) {
	defer os.RemoveAll(savedDir)
	kept, path := new(scratch), filepath.Join(savedDir, scratchLabel)
	label, err := system.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	if err := errors.Join(err, json.Unmarshal(label, kept), os.Remove(path)); err != nil ||
		time.Now().After(kept.Until) {
		return nil, err
	}
	return kept, moveScratch(savedDir, work)
}

func moveScratch(from, to string) error {
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, scratchFiles) {
			err = errors.Join(err, system.Rename(filepath.Join(from, name), filepath.Join(to, name)))
		}
	}
	return err
}
