// Package sent remembers what each client has been told, so that it is told once.
package sent

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/duckherd/duckherd/persistence/system"
)

const (
	// maxCached is how many clients are kept in memory.
	maxCached = 1024
	// ttl is how long a client's file is kept after its last line.
	ttl = 30 * 24 * time.Hour
)

// Item is something to tell. Its Version is a [Digest] of all that makes it worth telling again.
type Item interface{ Version() string }

// Log knows which items each client has had. A client outlasts engines and daemons, so each has
// a file in Dir, with a line for each item. If that fails, the worst is an item sent twice.
type Log[I Item] struct {
	Dir   string
	sweep sync.Once

	mu       sync.Mutex
	byClient map[string]map[string]bool
}

// Digest returns a short word that stands for some texts.
func Digest(texts ...string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(texts, "\x00"))))
}

// of returns the versions that a client has had. The caller holds l.mu.
func (l *Log[I]) of(client string) map[string]bool {
	if l.byClient[client] == nil {
		if l.byClient == nil || len(l.byClient) == maxCached {
			l.byClient = map[string]map[string]bool{}
		}
		l.byClient[client] = map[string]bool{}
		l.load(client)
	}
	return l.byClient[client]
}

func (l *Log[I]) load(client string) {
	lines, _ := system.ReadFile(filepath.Join(l.Dir, Digest(client)))
	for version := range strings.FieldsSeq(string(lines)) {
		l.byClient[client][version] = true
	}
}

// Unsent returns up to limit of some items that are wanted, and that a client has not had.
func (l *Log[I]) Unsent(client string, items []I, limit int, wanted func(I) bool) (found []I) {
	if len(items) == 0 {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	sent := l.of(client)
	for i := 0; i < len(items) && len(found) < limit; i++ {
		if e := items[i]; !sent[e.Version()] && wanted(e) {
			found = append(found, e)
		}
	}
	return found
}

// Claim returns those of some items that no other call of a client has taken, and takes them.
func (l *Log[I]) Claim(client string, items []I) (taken []I) {
	l.mu.Lock()
	defer l.mu.Unlock()
	sent := l.of(client)
	l.load(client) // the engine of a branch may have added to it
	for _, e := range items {
		if !sent[e.Version()] {
			sent[e.Version()], taken = true, append(taken, e)
		}
	}
	return taken
}

// Release gives claimed items back.
func (l *Log[I]) Release(client string, items []I) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range items {
		delete(l.byClient[client], e.Version())
	}
}

// Save notes that claimed items have been sent.
func (l *Log[I]) Save(client string, items []I) {
	l.sweep.Do(l.removeOld)
	_ = os.MkdirAll(l.Dir, 0o700)
	file, err := system.OpenFile(filepath.Join(l.Dir, Digest(client)), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	var lines strings.Builder
	for _, e := range items {
		lines.WriteString(e.Version() + "\n")
	}
	_, _ = file.WriteString(lines.String())
}

func (l *Log[I]) removeOld() {
	entries, _ := os.ReadDir(l.Dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > ttl {
			_ = os.Remove(filepath.Join(l.Dir, entry.Name()))
		}
	}
}
