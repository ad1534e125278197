package kept

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/duckherd/duckherd/persistence/system"
)

const (
	// maxFiles bounds the files of each ending, and so the work of tidying.
	maxFiles = 2000
	// markerTTL is how long the marker of an expired or dropped result is kept.
	markerTTL = 30 * 24 * time.Hour
)

type entry struct {
	path    string
	size    int64
	expires time.Time
	// account is read only when results must be dropped.
	account string
}

// tidy removes what has expired, and then what is over a limit, but not the newest file.
func (s *Store) tidy(newest string) {
	s.tidying.Lock()
	defer s.tidying.Unlock()
	listed, _ := os.ReadDir(s.dir) // no folder, no results
	byEnding := map[string][]entry{}
	for _, file := range listed {
		info, err := file.Info()
		if err != nil {
			continue
		}
		e := entry{path: filepath.Join(s.dir, file.Name()), size: info.Size(), expires: info.ModTime()}
		if ending := filepath.Ext(e.path); e.path != newest && time.Now().After(e.expires) {
			discard(e.path, expired)
		} else {
			byEnding[ending] = append(byEnding[ending], e)
		}
	}
	for ending, entries := range byEnding {
		slices.SortFunc(entries, func(a, b entry) int { return a.expires.Compare(b.expires) })
		if ending == ofRows {
			s.makeRoom(entries, newest)
			continue
		}
		for _, e := range entries[:max(len(entries)-maxFiles, 0)] {
			discard(e.path, expired)
		}
	}
}

// makeRoom drops results until the store is within its limits. Each time it drops the oldest result of
// the user who holds the most, so that no user can push out the results of one who keeps less.
func (s *Store) makeRoom(entries []entry, newest string) {
	var total int64
	for _, e := range entries {
		total += e.size
	}
	count := len(entries)
	if total <= s.limit && count <= maxFiles {
		return
	}
	held := map[string]int64{}
	for i, e := range entries {
		entries[i].account = accountOf(e.path)
		held[entries[i].account] += s.weight(e)
	}
	byHeld := func(a, b entry) int { return cmp.Compare(held[a.account], held[b.account]) }
	droppable := slices.DeleteFunc(entries, func(e entry) bool { return e.path == newest })
	for ; (total > s.limit || count > maxFiles) && len(droppable) > 0; count-- {
		oldest := slices.MaxFunc(droppable, byHeld) // the first of equals
		droppable = slices.DeleteFunc(droppable, func(e entry) bool { return e.path == oldest.path })
		discard(oldest.path, dropped)
		total, held[oldest.account] = total-oldest.size, held[oldest.account]-s.weight(oldest)
	}
}

// weight is a result's size, but at least its share of the limit under maxFiles.
func (s *Store) weight(e entry) int64 { return max(e.size, s.limit/maxFiles) }

func accountOf(path string) string {
	file, err := system.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	start := make([]byte, firstBlock)
	_, _ = io.ReadFull(file, start) // a damaged file counts as nobody's
	return string(start[len(magic):])
}

// discard removes a file, and leaves a marker that says why. If it fails, the next tidy tries again.
func discard(path, why string) {
	if ending := filepath.Ext(path); ending == ofRows || ending == ofExport {
		marker := strings.TrimSuffix(path, ending) + why
		_ = os.WriteFile(marker, nil, 0o600)
		_ = expireIn(marker, markerTTL)
	}
	_ = os.Remove(path)
}

func expireIn(path string, ttl time.Duration) error {
	return os.Chtimes(path, time.Time{}, time.Now().Add(ttl))
}
