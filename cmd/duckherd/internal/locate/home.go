// Package locate finds, starts and joins daemons, and manages their folders in the state folder.
package locate

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/link"
	"github.com/duckherd/duckherd/persistence/notes"
	"github.com/duckherd/duckherd/persistence/system"
)

const retryEvery = 5 * time.Millisecond

// Home is one daemon's folder in the state folder.
type Home string

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// HomeOf returns the home of a database's daemon. Stored tasks are found by it,
// so its name must not change between releases.
func HomeOf(s *settings.Settings) Home {
	// Only a file's name is used in the label, because a remote name may hold a token.
	label, name := "remote", s.Database
	switch {
	case s.IsFile():
		label = unsafeInName.ReplaceAllString(strings.TrimSuffix(filepath.Base(s.Database), filepath.Ext(s.Database)),
			"_")
	case !s.IsRemote():
		label, name = "memory", s.Socket
	}
	return Home(filepath.Join(s.StateDir, fmt.Sprintf("%.16s-%s", label, digest(name))))
}

// NotesOf returns a database's folder of notes. Those of :memory: are about the files
// of its working folder, so they are kept for that folder and outlast the daemon.
func NotesOf(s *settings.Settings) notes.Folder {
	if s.Notes != "" {
		return notes.Folder(s.Notes)
	}
	home := HomeOf(s)
	if s.Database == link.InMemory {
		home = Home(filepath.Join(s.StateDir, "memory-"+digest(layout.RealPath(s.StartDir))))
	}
	return notes.Folder(layout.RealPath(home.File(layout.Notes)))
}

// PrivateHome returns a home that no other daemon will look for.
func PrivateHome(s *settings.Settings) Home {
	return Home(filepath.Join(s.StateDir, layout.PrivateHomePrefix+strings.ToLower(rand.Text()[:12])))
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:8])
}

// File returns the path of one of the names in [layout].
func (h Home) File(name string) string { return filepath.Join(string(h), name) }

// Log is the log of a daemon that has no terminal.
func (h Home) Log() string { return h.File(layout.Log) }

// work is the parent of the daemon's work folder; see [Claim.Work].
func (h Home) work() string { return h.File(layout.Work) }

// address leads to the socket, wherever that is.
func (h Home) address() string { return h.File(layout.Address) }

// lock is held by the home's daemon.
func (h Home) lock() string { return h.File(layout.Lock) }

// socket returns where the daemon listens unless it is told otherwise.
func (h Home) socket() (string, error) {
	if path := h.File(layout.Socket); len(path) <= system.MaxSocketPath {
		return path, nil
	}
	temp := system.UserTemp()
	return filepath.Join(temp, digest(string(h))+".sock"), system.MakePrivateFolder(temp)
}

// Create makes the home and the state folder, for this user alone.
func (h Home) Create() error { return CreateStateDir(filepath.Dir(string(h)), string(h)) }

// CreateStateDir makes the state folder and any folders in it, for this user alone.
func CreateStateDir(stateDir string, inside ...string) error {
	folders := append([]string{stateDir}, inside...)
	if filepath.Dir(stateDir) == system.UserTemp() {
		folders = append([]string{system.UserTemp()}, folders...)
	}
	for _, folder := range folders {
		if err := system.MakePrivateFolder(folder); err != nil {
			return fmt.Errorf("cannot use the state folder (choose another with --state-dir): %w", err)
		}
	}
	return nil
}

func homesIn(stateDir string) []Home {
	entries, _ := os.ReadDir(stateDir) // no folder, no homes
	var homes []Home
	for _, entry := range entries {
		if entry.IsDir() {
			homes = append(homes, Home(filepath.Join(stateDir, entry.Name())))
		}
	}
	return homes
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(retryEvery):
		return nil
	}
}
