package files

import (
	"os"
	"sync"
	"sync/atomic"

	"github.com/duckherd/duckherd/persistence/internal/duckfile"
	"github.com/duckherd/duckherd/persistence/system"
)

// Held is a database file that the engine has open, with its last known state.
type Held struct {
	Database
	file   *os.File
	opened os.FileInfo
	closed atomic.Bool
	// checked is the file as it was when its header was last found unchanged.
	checked atomic.Pointer[os.FileInfo]

	// The mutex is held by whatever writes the file's header or its log: a commit,
	// a checkpoint or a DETACH. It guards the fields below.
	sync.Mutex
	Header duckfile.Header
	// End is where the last commit in the log ends, and Log identifies the log, if it has one.
	End int64
	Log duckfile.LogID
	// Followed is set once the file's state at opening has been recorded.
	Followed bool
	// checkpointed is the size of the file after its last checkpoint.
	checkpointed int64
}

// Hold opens a file that DuckDB has open. It returns nil for a remote one.
func Hold(database Database) *Held {
	file, err := system.OpenDatabase(database.Path, database.ReadOnly)
	if err != nil {
		return nil
	}
	h := &Held{Database: database, file: file}
	h.opened, _ = file.Stat()
	h.checked.Store(&h.opened)
	h.checkpointed = h.size()
	h.Header, _ = duckfile.ReadHeader(file) // CatchUp reports the error, before any commit
	return h
}

// Close lets go of a file that is no longer attached.
func (h *Held) Close() {
	h.closed.Store(true)
	_ = h.file.Close()
}

// File returns the open file, for reading at an offset. Opening and closing the path again would drop DuckDB's lock.
func (h *Held) File() *os.File { return h.file }

// IsClosed reports whether the file has been detached since it was listed.
func (h *Held) IsClosed() bool { return h.closed.Load() }

// CatchUp reads what the engine has written to the file and its log since the last call, and reports
// whether a new log has begun. The caller holds the mutex.
func (h *Held) CatchUp() (newLog bool, err error) {
	header, err := duckfile.ReadHeader(h.file)
	if err != nil {
		return false, err
	}
	if header.Checkpoint != h.Header.Checkpoint {
		h.End, h.Log, h.checkpointed = 0, duckfile.LogID{}, h.size()
	}
	h.Header = header
	log, err := header.ScanLog(h.Path, h.End)
	if newLog, h.End = h.End == 0 && log.End > 0, log.End; newLog && err == nil {
		h.Log, err = duckfile.IdentifyLog(h.Path, h.End)
	}
	return newLog, err
}

// Growth is how many bytes the file has gained since its last checkpoint. The caller holds the mutex.
func (h *Held) Growth() int64 { return h.size() - h.checkpointed }

func (h *Held) size() int64 {
	info, err := h.file.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

// Fate is what another program has done to a file.
type Fate string

// A file that is Replaced or Removed may live on under another name.
const (
	Intact      Fate = ""
	Removed     Fate = "removed or moved"
	Replaced    Fate = "replaced"
	Overwritten Fate = "overwritten"
)

// Check reports whether the path still names the file that the engine opened. That usually takes
// one stat. locked is true if the caller holds the mutex.
func (h *Held) Check(locked bool) Fate {
	now, err := os.Stat(h.Path)
	checked := *h.checked.Load()
	switch {
	case h.IsClosed():
		return Intact
	case os.IsNotExist(err):
		return Removed
	case err != nil:
		return Intact
	case !os.SameFile(now, h.opened):
		return Replaced
	case now.Size() == checked.Size() && now.ModTime().Equal(checked.ModTime()) && !locked:
		return Intact
	case !locked && !h.TryLock():
		return Intact // whoever holds the mutex has just checked
	case !locked:
		defer h.Unlock()
	}
	header, err := duckfile.ReadHeader(h.file)
	if (err != nil || header != h.Header || (h.ReadOnly && !now.ModTime().Equal(checked.ModTime()))) && !h.IsClosed() {
		return Overwritten
	}
	h.checked.Store(&now)
	return Intact
}
