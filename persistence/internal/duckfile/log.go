package duckfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"

	"github.com/duckherd/duckherd/persistence/system"
)

// A log is a header and then entries, each a size and that many bytes, which
// start with the entry's type. A commit ends with a flush, the only entry that
// has nothing but its type, and DuckDB ignores what follows the last flush.
const (
	flushSize      = 5
	plainOverhead  = 8
	checkpointType = 99

	// The fields of the log's header. Each is a varint, except the identifier, which is a list of varints.
	typeField, identifierField, lastField, endOfFields = 100, 102, 103, 0xffff
)

// LogOf returns the name of a database's log.
func LogOf(database string) string { return database + ".wal" }

// Log is what a part of a log holds.
type Log struct {
	// Commits counts the flushes, and End is the offset after the last one.
	Commits int
	End     int64
	// Checkpointing says that a checkpoint had begun. An encrypted log does not show it.
	Checkpointing bool
}

// ScanLog reads the log of the database that has header h from an offset, which
// is zero or the End of an earlier scan. A log that does not exist is empty.
func (h Header) ScanLog(database string, from int64) (Log, error) {
	log := Log{End: from}
	file, err := system.Open(LogOf(database))
	if errors.Is(err, fs.ErrNotExist) && from == 0 {
		return log, nil
	} else if err != nil {
		return log, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return log, err
	}
	if info.Size() < from {
		return log, fmt.Errorf("%s has shrunk", file.Name())
	}
	section := io.NewSectionReader(file, from, info.Size()-from)
	r := bufio.NewReaderSize(section, 64<<10)
	if from == 0 {
		err = skipLogHeader(r)
	}
	for err == nil {
		var kind entryKind
		if kind, err = h.skipEntry(r, section.Size()); kind == flushEntry && !log.Checkpointing {
			read, _ := section.Seek(0, io.SeekCurrent)
			log.Commits, log.End = log.Commits+1, from+read-int64(r.Buffered())
		}
		log.Checkpointing = log.Checkpointing || kind == checkpointEntry
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		// the end of the log, or an entry that a crash left incomplete
		return log, nil
	}
	return log, fmt.Errorf("%s: %w", file.Name(), err)
}

func skipLogHeader(r *bufio.Reader) error {
	for {
		var field uint16
		if err := binary.Read(r, binary.LittleEndian, &field); err != nil || field == endOfFields {
			return err
		}
		if field < typeField || field > lastField {
			return ErrFormat
		}
		value, err := binary.ReadUvarint(r)
		for ; field == identifierField && value > 0 && err == nil; value-- {
			_, err = binary.ReadUvarint(r)
		}
		if err != nil {
			return err
		}
	}
}

type entryKind int

const (
	otherEntry entryKind = iota
	flushEntry
	checkpointEntry
)

func (h Header) skipEntry(r *bufio.Reader, limit int64) (entryKind, error) {
	head, err := r.Peek(8 + h.overhead + flushSize)
	if err != nil {
		return otherEntry, err
	}
	size, content, kind := u64(head), head[8+h.overhead:], otherEntry
	switch plain := h.overhead == plainOverhead; {
	case size == 0 || size > uint64(limit):
		return otherEntry, io.ErrUnexpectedEOF
	case plain && !bytes.HasPrefix(content, []byte{typeField, 0}):
		return otherEntry, ErrFormat
	case size == flushSize:
		kind = flushEntry
	case plain && content[2] == checkpointType:
		kind = checkpointEntry
	}
	if _, err := r.Discard(8 + h.overhead + int(size)); err != nil {
		return otherEntry, err
	}
	return kind, nil
}

// LogID identifies a log. It stays valid as the log grows, and differs for a new log of the same name.
type LogID struct {
	Inode uint64
	// Sum is the checksum of its first Size bytes.
	Size int64
	Sum  uint32
}

// IdentifyLog identifies a database's log by its bytes up to end, or by the first 64 KiB of those.
func IdentifyLog(database string, end int64) (LogID, error) {
	file, err := system.Open(LogOf(database))
	if err != nil {
		return LogID{}, err
	}
	defer file.Close()
	info, err := system.StatOpen(file)
	if err != nil {
		return LogID{}, err
	}
	start, err := io.ReadAll(io.LimitReader(file, min(end, 64<<10)))
	return LogID{info.Inode, int64(len(start)), crc32.ChecksumIEEE(start)}, err
}
