// Package history stores every call in a folder, one for each database, which
// several daemons may share. Entries are only ever appended:
//
//	<time>-<ttl>.calls     a segment: a line for each entry, its CRC-32 in hex, a space and its JSON
//	<time>-<ttl>.index     a row of 24 bytes for each line; it can be made again from them
//	<time>-<ttl>.summary   what kinds of rows a full segment has, and their ids
//	<time>.intents         the same lines, for writes that are about to commit
//	lock                   held by whoever changes a segment
//
// The time is the file's creation in Unix nanoseconds, and the ttl is how many
// milliseconds its entries are kept. Another format would take other extensions.
//
// A search goes from the newest segment backwards. It reads an index only if the
// summary has a match, and a line only if its row has. So a call costs nothing
// but an append, where a B-tree of random ids would cost a page for each.
package history

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

var errDamaged = errors.New("the history is damaged")

// checksumWidth is the length of a line's checksum and the space after it.
const checksumWidth = 2*crc32.Size + 1

func appendLine(lines []byte, entry *task.Entry) []byte {
	encoded := op.Marshal(entry) // parameters are the only raw JSON here, and they were parsed
	lines = append(appendChecksum(lines, encoded), encoded...)
	return append(lines, '\n')
}

func appendChecksum(line, encoded []byte) []byte {
	return fmt.Appendf(line, "%08x ", crc32.ChecksumIEEE(encoded))
}

func parseLine(line []byte) (entry task.Entry, err error) {
	line, whole := bytes.CutSuffix(line, []byte("\n"))
	if !whole || len(line) < checksumWidth || !bytes.HasPrefix(line, appendChecksum(nil, line[checksumWidth:])) {
		return entry, fmt.Errorf("%w: an entry fails its checksum", errDamaged)
	}
	err = json.Unmarshal(line[checksumWidth:], &entry)
	return entry, err
}

// row is enough of an entry to rule it out of a search. What it does not rule
// out is checked against the line.
//
//	bytes   field
//	0-3     the start of the id
//	4-7     the line's offset
//	8-11    the time, in Unix seconds
//	12-17   hashes of the client's name, id and user
//	18-21   a Bloom filter of what it changed
//	22      its kind
//	23      a checksum
type row [rowSize]byte

const rowSize = 24

// The kinds of row.
const (
	readRow = iota
	writeRow
	// undoRow comes after the writeRow of an undo, and has the id of the change undone.
	undoRow
)

var order = binary.LittleEndian

func (r *row) id() uint32      { return order.Uint32(r[0:]) }
func (r *row) offset() int64   { return int64(order.Uint32(r[4:])) }
func (r *row) seconds() int64  { return int64(order.Uint32(r[8:])) }
func (r *row) name() uint16    { return order.Uint16(r[12:]) }
func (r *row) client() uint16  { return order.Uint16(r[14:]) }
func (r *row) user() uint16    { return order.Uint16(r[16:]) }
func (r *row) targets() uint32 { return order.Uint32(r[18:]) }
func (r *row) kind() byte      { return r[22] }

func (r *row) isUndo() bool { return r.kind() == undoRow }

func (r *row) setSeconds(seconds int64) { order.PutUint32(r[8:], uint32(seconds)) }

// shape is the row without what tells it from others of its client and its tables.
func (r *row) shape() (shape row) {
	copy(shape[12:23], r[12:])
	return shape
}

// checksum is not zero for a row of zeros, which is what a lost page reads as.
func (r *row) checksum() byte {
	const spread = 0x9e3779b97f4a7c15
	return ^byte((order.Uint64(r[0:]) + 3*order.Uint64(r[8:]) + 5*order.Uint64(r[15:])) * spread >> 56)
}

func (r *row) isIntact() bool { return r[rowSize-1] == r.checksum() }

func appendRows(rows []byte, entry *task.Entry, offset int64) []byte {
	var (
		r       row
		targets uint32
	)
	for _, change := range entry.Changes {
		targets |= targetBits(change.Target())
		if change.RenamedFrom != "" {
			targets |= targetBits(change.RenamedFrom) | renameBits
		}
	}
	order.PutUint32(r[4:], uint32(offset))
	r.setSeconds(entry.Time.Unix())
	order.PutUint16(r[12:], hash(entry.Client.Name))
	order.PutUint16(r[14:], hashClientID(entry.Client.ID))
	order.PutUint16(r[16:], hash(entry.Client.User))
	order.PutUint32(r[18:], targets)
	add := func(id op.ID, kind byte) {
		order.PutUint32(r[0:], startOf(id))
		r[22] = kind
		r[23] = r.checksum()
		rows = append(rows, r[:]...)
	}
	if entry.ChangeID == "" {
		add(entry.ID, readRow)
	} else {
		add(entry.ID, writeRow)
	}
	if entry.Outcome == op.Committed {
		for _, undone := range entry.Undone() {
			add(undone, undoRow)
		}
	}
	return rows
}

// idBits returns a row's id for an id that starts with prefix, and which of its bits that decides.
func idBits(prefix string) (bits, known uint32) {
	for i := range min(len(prefix), 8) {
		shift := 28 - 4*i
		bits, known = bits|uint32(strings.IndexByte("0123456789abcdef", prefix[i])&0xf)<<shift, known|0xf<<shift
	}
	return bits, known
}

func hash(text string) uint16 { return uint16(crc32.ChecksumIEEE([]byte(strings.ToLower(text)))) }

// shortClientID is how much of a client's id is enough to search by.
const shortClientID = 8

func hashClientID(id string) uint16 { return hash(id[:min(len(id), shortClientID)]) }

// renameBits are among the targets of an entry that renamed something.
var renameBits = targetBits("\x00rename")

// targetBits is the same for any two names that [task.Entry.Touches] takes for one.
func targetBits(name string) (bits uint32) {
	name = op.PlainName(name)
	sum := crc32.ChecksumIEEE([]byte(name[strings.LastIndexAny(name, "./")+1:]))
	for range 6 {
		bits, sum = bits|1<<(sum%32), sum/32
	}
	return bits
}
