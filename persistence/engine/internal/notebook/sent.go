package notebook

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/duckherd/duckherd/persistence/notes"
	"github.com/duckherd/duckherd/persistence/system"
)

const (
	// maxCached is how many clients are kept in memory.
	maxCached = 1024
	// sentTTL is how long a client's file is kept after its last note.
	sentTTL = 30 * 24 * time.Hour
)

// sentLog knows which notes each client has had. A client outlasts engines and daemons, so
// each has a file, with a line for each note. If that fails, the worst is a note sent twice.
type sentLog struct {
	dir   string
	sweep sync.Once

	mu       sync.Mutex
	byClient map[string]map[string]bool
}

func versionOf(n *notes.Note) string {
	return digest(strings.Join([]string{n.ID, n.About, n.SQL, n.Text}, "\x00"))
}

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// of returns the versions that a client has had. The caller holds l.mu.
func (l *sentLog) of(client string) map[string]bool {
	if l.byClient[client] == nil {
		if l.byClient == nil || len(l.byClient) == maxCached {
			l.byClient = map[string]map[string]bool{}
		}
		l.byClient[client] = map[string]bool{}
		l.load(client)
	}
	return l.byClient[client]
}

func (l *sentLog) load(client string) {
	lines, _ := system.ReadFile(filepath.Join(l.dir, digest(client)))
	for version := range strings.FieldsSeq(string(lines)) {
		l.byClient[client][version] = true
	}
}

// unsent returns up to limit of some entries that are wanted, and that a client has not had.
func (l *sentLog) unsent(client string, entries []*entry, limit int, wanted func(*entry) bool) (found []*entry) {
	if len(entries) == 0 {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	sent := l.of(client)
	for i := 0; i < len(entries) && len(found) < limit; i++ {
		if e := entries[i]; !sent[e.version] && wanted(e) {
			found = append(found, e)
		}
	}
	return found
}

// claim returns those of some entries that no other call of a client has taken, and takes them.
func (l *sentLog) claim(client string, entries []*entry) (taken []*entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	sent := l.of(client)
	l.load(client) // the engine of a branch may have added to it
	for _, e := range entries {
		if !sent[e.version] {
			sent[e.version], taken = true, append(taken, e)
		}
	}
	return taken
}

// release gives claimed entries back.
func (l *sentLog) release(client string, entries []*entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range entries {
		delete(l.byClient[client], e.version)
	}
}

// save notes that claimed entries have been sent.
func (l *sentLog) save(client string, entries []*entry) {
	l.sweep.Do(l.removeOld)
	_ = os.MkdirAll(l.dir, 0o700)
	file, err := system.OpenFile(filepath.Join(l.dir, digest(client)), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	var lines strings.Builder
	for _, e := range entries {
		lines.WriteString(e.version + "\n")
	}
	_, _ = file.WriteString(lines.String())
}

func (l *sentLog) removeOld() {
	entries, _ := os.ReadDir(l.dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > sentTTL {
			_ = os.Remove(filepath.Join(l.dir, entry.Name()))
		}
	}
}
