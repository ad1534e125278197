package history

import (
	"bytes"
	"hash/crc32"
	"math"
	"slices"
	"sort"

	"github.com/duckherd/duckherd/persistence/disk"
	"github.com/duckherd/duckherd/persistence/system"
)

// summary lets a search pass over a full segment without reading its index.
// Numbers in it are four bytes. Without one, the index is read.
//
//	the CRC-32 of the rest
//	the size of the index that it sums up
//	the number of shapes
//	shapes   the distinct rows, but for id and offset, each with its latest time
//	ids      the id of every row, in order
type summary struct{ shapes, ids []byte }

const (
	summaryExtension = ".summary"
	summaryHead      = 12
	idSize           = 4
)

func (g segment) summaryPath() string { return g.path + summaryExtension }

// summarize writes the summary of a segment whose index is sound.
func (g segment) summarize() error {
	rows, err := system.ReadFile(g.index())
	if err != nil {
		return err
	}
	var (
		latest = map[row]int64{}
		ids    []uint32
	)
	for rest := rows; len(rest) >= rowSize; rest = rest[rowSize:] {
		r := row(rest)
		if !r.isIntact() {
			return nil // the search that meets it repairs it
		}
		ids, latest[r.shape()] = append(ids, r.id()), max(latest[r.shape()], r.seconds())
	}
	content := order.AppendUint32(order.AppendUint32(make([]byte, crc32.Size), uint32(len(rows))), uint32(len(latest)))
	for shape, seconds := range latest {
		shape.setSeconds(seconds)
		content = append(content, shape[:]...)
	}
	slices.Sort(ids)
	for _, id := range ids {
		content = order.AppendUint32(content, id)
	}
	order.PutUint32(content, crc32.ChecksumIEEE(content[crc32.Size:]))
	return disk.Replace(g.summaryPath(), content)
}

// readSummary reads a segment's summary into buffer, unless it has none that holds.
func (g segment) readSummary(buffer *bytes.Buffer) (_ summary, ok bool) {
	file, err := system.Open(g.summaryPath())
	if err != nil {
		return summary{}, false
	}
	defer file.Close()
	buffer.Reset()
	_, _ = buffer.ReadFrom(file) // a part of it fails the checksum
	content := buffer.Bytes()
	if len(content) < summaryHead || order.Uint32(content) != crc32.ChecksumIEEE(content[crc32.Size:]) ||
		int64(order.Uint32(content[4:])) != system.SizeOf(g.index()) {
		return summary{}, false
	}
	shapesEnd := summaryHead + rowSize*int(order.Uint32(content[8:]))
	if shapesEnd > len(content) {
		return summary{}, false
	}
	return summary{content[summaryHead:shapesEnd], content[shapesEnd:]}, true
}

// withShape picks the segments in which any row may match.
func withShape(matches func(*row) bool) func(summary) bool {
	return func(s summary) bool {
		for rest := s.shapes; len(rest) > 0; rest = rest[rowSize:] {
			if matches((*row)(rest)) {
				return true
			}
		}
		return false
	}
}

// hasID reports whether any row's id has these bits, which are its first.
func (s summary) hasID(bits, known uint32) bool {
	id := func(i int) uint32 { return order.Uint32(s.ids[i*idSize:]) }
	count := len(s.ids) / idSize
	at := sort.Search(count, func(i int) bool { return id(i) >= bits })
	return at < count && id(at)&known == bits
}

// idStarts is a set of ids, as far as a row has them.
type idStarts map[uint32]bool

// areIn reports whether a segment has a row of any of them.
func (starts idStarts) areIn(s summary) bool {
	for start := range starts {
		if s.hasID(start, math.MaxUint32) {
			return true
		}
	}
	return false
}
