package history

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/system"
)

const (
	callsExtension, indexExtension = ".calls", ".index"
	segmentName                    = "%019d-%d"
	// A segment is full at segmentBytes, or at a part of its ttl, since it is
	// deleted only when its last entry has expired.
	segmentBytes, segmentsInTTL = 8 << 20, 30
)

// segment is a run of entries, and their index.
type segment struct {
	// path lacks the extension.
	path    string
	created time.Time
	ttl     time.Duration
}

func (g segment) calls() string { return g.path + callsExtension }
func (g segment) index() string { return g.path + indexExtension }

// segments lists the folder's segments, oldest first.
func (s *Store) segments() (found []segment, err error) {
	files, err := os.ReadDir(s.dir)
	for _, file := range files {
		var created, ttl int64
		if name, ok := strings.CutSuffix(file.Name(), callsExtension); ok {
			if _, err := fmt.Sscanf(name, segmentName, &created, &ttl); err == nil {
				found = append(found, segment{
					filepath.Join(s.dir, name), time.Unix(0, created), time.Duration(ttl) * time.Millisecond,
				})
			}
		}
	}
	if isAbsent(err) {
		err = nil
	}
	return found, err
}

// newest returns the segment to append to, and whether it has yet to be made.
func (s *Store) newest() (g segment, isNew bool, err error) {
	all, err := s.segments()
	now, ttl := time.Now(), max(s.options.TTL.Truncate(time.Millisecond), time.Millisecond)
	created := now.UnixNano()
	if len(all) > 0 {
		g = all[len(all)-1]
		if g.ttl == ttl && now.Sub(g.created) < ttl/segmentsInTTL && system.SizeOf(g.calls()) < segmentBytes {
			return g, false, err
		}
		created = max(created, g.created.UnixNano()+1) // in order, even if the clock was set back
	}
	return segment{filepath.Join(s.dir, fmt.Sprintf(segmentName, created, ttl.Milliseconds())), now, ttl}, true, err
}

// append adds all the entries or none. The rows come last, so that a search
// under way never meets one without its line.
func (g segment) append(entries []task.Entry) error {
	const usualLine = 512
	var (
		lines, rows        = make([]byte, 0, len(entries)*usualLine), make([]byte, 0, len(entries)*rowSize)
		linesSize, rowsEnd = system.SizeOf(g.calls()), system.SizeOf(g.index())
	)
	for i := range entries {
		rows = appendRows(rows, &entries[i], linesSize+int64(len(lines)))
		lines = appendLine(lines, &entries[i])
	}
	err := writeAt(g.index(), nil, 0) // a segment is never without one
	if err == nil {
		err = writeAt(g.calls(), lines, linesSize)
	}
	if err == nil {
		err = writeAt(g.index(), rows, rowsEnd)
	}
	if err != nil {
		// Otherwise it is repaired when next read.
		_, _ = os.Truncate(g.index(), rowsEnd), os.Truncate(g.calls(), linesSize)
	}
	return err
}

func writeAt(path string, data []byte, offset int64) error {
	file, err := system.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data, offset)
	return errors.Join(err, file.Close())
}

// syncFiles makes files and folders durable, unless they have gone.
func syncFiles(paths ...string) error {
	for _, path := range paths {
		if err := system.Sync(path); err != nil && !isAbsent(err) {
			return err
		}
	}
	return nil
}

// readLine returns the entry that a row stands for, and the length of its line.
func readLine(calls *os.File, r *row) (entry task.Entry, length int64, err error) {
	line, err := bufio.NewReaderSize(io.NewSectionReader(calls, r.offset(), math.MaxInt32), 1<<10).ReadBytes('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return entry, 0, err
	}
	entry, err = parseLine(line)
	ids := []op.ID{entry.ID}
	if r.isUndo() {
		ids = entry.Undone()
	}
	if err == nil && !slices.ContainsFunc(ids, func(id op.ID) bool { return startOf(id) == r.id() }) {
		err = fmt.Errorf("%w: an index names another entry", errDamaged)
	}
	return entry, int64(len(line)), err
}

// endsWell reports whether the last row is that of the last line. A crash in
// the middle of an append leaves it otherwise.
func (g segment) endsWell() bool {
	rowsEnd := system.SizeOf(g.index())
	index, indexErr := system.Open(g.index())
	calls, callsErr := system.Open(g.calls())
	defer index.Close()
	defer calls.Close()
	if indexErr != nil || callsErr != nil || rowsEnd == 0 {
		return indexErr == nil && system.SizeOf(g.calls()) == 0
	}
	var last row
	if _, err := index.ReadAt(last[:], rowsEnd-rowSize); err != nil || rowsEnd%rowSize != 0 || !last.isIntact() {
		return false
	}
	_, length, err := readLine(calls, &last)
	return err == nil && last.offset()+length == system.SizeOf(g.calls())
}

func isAbsent(err error) bool { return errors.Is(err, fs.ErrNotExist) }
