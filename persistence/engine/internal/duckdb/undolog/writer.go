package undolog

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/zeebo/xxh3"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/system"
)

const (
	dataFrame, manifestFrame = 'D', 'M'
	encryptedFrame, keyFrame = 'E', 'K'
	headerSize               = 1 + 4 + 8
	// frameSize is how much is compressed at a time.
	frameSize = 256 << 10
)

// ErrTooLarge says that a change alone would pass the store's limit.
var ErrTooLarge = errors.New("it is too large")

// Section is a range of offsets in a change's file.
type Section struct{ Start, End int64 }

// Writer writes one change. After a failure it takes no more, and Err says why.
type Writer struct {
	store *Store
	// trial only counts the bytes, to learn whether they would fit.
	trial bool
	file  *os.File
	// path is where the file is now, and id is set from its first commit on.
	path string
	id   op.ID
	// refused says that an earlier commit was refused. A later one that is kept takes its place.
	refused bool
	// synced is closed once what was last sealed is on disk.
	synced chan struct{}
	// key encrypts the data of the commit under way, if any of it is encrypted.
	key *commitKey
	// claim is the room that the store holds for what was last sealed.
	claim claim

	// packing yields the last full frame once it has been compressed. It is nil if there is none.
	packing chan []byte
	// plain is being filled, spare is what it was before, and packed waits to be written.
	plain, spare, packed []byte
	// size is where the next frame goes, start is that of the open section, and
	// committed is the end of the last commit's manifest.
	size, start, committed int64
	err                    error
}

// NewWriter starts a change. A trial writes nothing.
func (s *Store) NewWriter(trial bool) *Writer {
	if s.limit > 0 && !trial && !s.written.Swap(true) {
		go s.survey.Do(s.takeStock)
	}
	w := &Writer{store: s, trial: trial}
	if s.limit == 0 {
		w.err = ErrTooLarge
	}
	return w
}

// Err is the first failure.
func (w *Writer) Err() error { return w.err }

// Room is how many more bytes would fit, once compressed.
func (w *Writer) Room() int64 { return w.store.limit - w.size }

// Write adds data to the open section.
func (w *Writer) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0 && w.err == nil; {
		n := min(len(rest), frameSize-len(w.plain))
		if w.plain, rest = append(w.plain, rest[:n]...), rest[n:]; len(w.plain) == frameSize {
			w.packAside()
		}
	}
	return len(data), w.err
}

// Cut ends the open section, and opens the next.
func (w *Writer) Cut() Section {
	w.endFrame(dataFrame)
	section := Section{w.start, w.size}
	w.start = w.size
	return section
}

// endFrame packs what has been written. Small frames wait in memory, so that a
// small change is a single write.
func (w *Writer) endFrame(kind byte) {
	w.awaitPacking()
	if len(w.plain) > 0 && w.err == nil {
		w.addFrame(kind, s2.Encode(nil, w.plain)) //nolint:staticcheck // S2 is the stored format
		w.plain = w.plain[:0]
	}
}

// packAside compresses a full frame while the next is filled.
func (w *Writer) packAside() {
	w.awaitPacking()
	full, packing := w.plain, make(chan []byte, 1)
	w.plain, w.spare, w.packing = w.spare[:0], full, packing
	go func() { packing <- s2.Encode(nil, full) }() //nolint:staticcheck // S2 is the stored format
}

func (w *Writer) awaitPacking() {
	if w.packing == nil {
		return
	}
	payload := <-w.packing
	w.packing = nil
	if w.err == nil {
		w.addFrame(dataFrame, payload)
	}
}

func (w *Writer) addFrame(kind byte, payload []byte) {
	if kind == dataFrame && w.store.keys.Any() {
		kind, payload = encryptedFrame, w.encrypt(payload)
	}
	if int64(headerSize+len(payload)) > w.Room() {
		w.err = ErrTooLarge
		return
	}
	if !w.trial {
		w.packed = binary.BigEndian.AppendUint32(append(w.packed, kind), uint32(len(payload)))
		w.packed = append(binary.BigEndian.AppendUint64(w.packed, checksum(kind, w.size, payload)), payload...)
	}
	w.size += int64(headerSize + len(payload))
	if len(w.packed) >= frameSize {
		w.flush()
	}
}

func checksum(kind byte, offset int64, payload []byte) uint64 {
	return xxh3.HashSeed(payload, uint64(offset)<<8|uint64(kind))
}

func (w *Writer) flush() {
	switch {
	case w.err != nil || w.trial:
		return
	case w.file == nil:
		if w.file, w.err = w.store.create(); w.err == nil {
			w.path = w.file.Name()
		}
	case w.path == w.store.path(w.id):
		w.err = w.move(w.store.openPath())
	}
	if w.err == nil {
		_, w.err = w.file.WriteAt(w.packed, w.size-int64(len(w.packed)))
		w.packed = w.packed[:0]
	}
}

func (w *Writer) move(to string) error {
	err := system.Rename(w.path, to)
	if err == nil {
		w.path = to
	}
	return err
}

// Seal adds the manifest of a commit. From then on the change survives the engine's death. The file
// is synced in the background, while the database's own log is.
func (w *Writer) Seal(id op.ID, manifest []byte, terms Terms) error {
	w.Cut()
	if w.key != nil {
		w.plain, w.key = append(w.plain, w.store.keys.wrap(w.key, terms.Databases)...), nil
		w.endFrame(keyFrame)
	}
	w.plain = append(w.plain, manifest...)
	w.endFrame(manifestFrame)
	w.start = w.size
	if w.err == nil {
		w.claim, w.err = w.store.claimRoom(id, w.size, terms)
	}
	w.flush()
	if w.err != nil || w.trial {
		return w.err
	}
	if w.err = w.move(filepath.Join(w.store.dir, openDir, string(id))); w.err == nil && w.store.durable {
		file, synced := w.file, make(chan struct{})
		w.synced = synced
		go func() {
			_ = file.Sync() // after a power cut, checksums show what is missing
			close(synced)
		}()
	}
	return w.err
}

// Commit keeps what was sealed under the change's id.
func (w *Writer) Commit(id op.ID) {
	if w.synced != nil {
		<-w.synced
	}
	if w.refused {
		_ = os.Remove(w.store.path(id) + refusalSuffix)
	}
	w.id, w.committed, w.refused = id, w.size, false
	// The modification time orders the changes, and the file system's own clock is too coarse.
	_ = os.Chtimes(w.path, time.Time{}, time.Now())
	_ = w.move(w.store.path(id)) // or else the next engine's sweep does it
	w.store.keep(id, w.committed, w.claim.worth)
	w.store.release(&w.claim)
}

// Refuse takes the place of Commit for a change that cannot be undone, and drops all of it.
func (w *Writer) Refuse(id op.ID, reason string) {
	if w.store.limit > 0 {
		w.store.Refuse(id, Refusal{Reason: reason})
	}
	w.committed, w.refused = 0, true
	w.Rollback()
}

// Rollback drops all that was written since the last commit.
func (w *Writer) Rollback() {
	if w.packing != nil {
		<-w.packing
		w.packing = nil
	}
	w.store.release(&w.claim)
	w.key = nil
	switch {
	case w.file == nil:
	case w.committed == 0:
		_ = os.Remove(w.path)
		_ = w.file.Close()
		w.file = nil
	case w.size > w.committed && w.file.Truncate(w.committed) == nil:
		_ = w.move(w.store.path(w.id))
	}
	w.plain, w.packed, w.size, w.start = w.plain[:0], w.packed[:0], w.committed, w.committed
	if w.store.limit > 0 {
		w.err = nil
	}
}

// Close rolls back, and closes the file.
func (w *Writer) Close() {
	w.Rollback()
	if w.file != nil {
		_ = w.file.Close()
	}
}
