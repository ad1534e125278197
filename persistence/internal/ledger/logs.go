package ledger

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/duckherd/duckherd/persistence/internal/duckfile"
	"github.com/duckherd/duckherd/persistence/system"
)

const notePrefix = "log-"

// Owner records which database file a write-ahead log belongs to. DuckDB finds a log by its name
// alone, and would replay it on any file that replaces the original.
type Owner struct {
	Path       string
	Checkpoint duckfile.Checkpoint
	Log        duckfile.LogID
}

// Note remembers the owner of a log.
func (l Ledger) Note(owner Owner) error {
	note, _ := json.Marshal(owner) // it holds nothing that can fail
	return os.WriteFile(l.path(fmt.Sprintf("%s%.16x", notePrefix, sha256.Sum256([]byte(owner.Path)))), note, 0o600)
}

// SetAsideStrayLogs renames each recorded log whose database file has been replaced or removed, and
// returns the new names. Like [Ledger.Settle], it must not be called in a process that has a database
// open.
func (l Ledger) SetAsideStrayLogs() (renamed []string, err error) {
	for _, path := range l.list(func(name string) bool { return strings.HasPrefix(name, notePrefix) }) {
		var owner Owner
		note, _ := system.ReadFile(path)
		if json.Unmarshal(note, &owner) != nil || !owner.HasLog() {
			if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > Retention {
				_ = os.Remove(path)
			}
			continue
		}
		header, unreadable := duckfile.Inspect(owner.Path)
		if (unreadable == nil && header.Checkpoint == owner.Checkpoint) || errors.Is(unreadable, fs.ErrPermission) {
			continue
		}
		name, failure := owner.SetAside(header)
		err = errors.Join(err, failure)
		if name != "" {
			renamed = append(renamed, name)
		}
	}
	return renamed, err
}

// HasLog reports whether the log beside the path is still the one that was noted.
func (o Owner) HasLog() bool {
	now, err := duckfile.IdentifyLog(o.Path, o.Log.Size)
	return err == nil && now == o.Log
}

// SetAside renames the log so that DuckDB does not find it, and returns the new name. now is the
// header of the file that is now at the path. If an interrupted checkpoint is what changed that
// header, the log is left for DuckDB.
func (o Owner) SetAside(now duckfile.Header) (name string, err error) {
	log, _ := now.ScanLog(o.Path, 0)
	if (log.Checkpointing && now.Inode == o.Checkpoint.Inode) || !o.HasLog() {
		return "", nil
	}
	name = duckfile.LogOf(o.Path) + "-replaced-" + time.Now().UTC().Format("20060102T150405.000")
	if err := system.Rename(duckfile.LogOf(o.Path), name); err != nil {
		return "", err
	}
	return name, nil
}
