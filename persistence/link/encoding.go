package link

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"time"

	"github.com/duckherd/duckherd/actors/op"
)

// On the wire a frame is the big-endian uint32 length of each of these parts, and then the parts.
//
// The head is the JSON of all that has no part of its own. It is the same for most of a client's calls, and for most
// answers. Each end therefore remembers the last one, as JSON took a tenth of a small call's time.
const (
	headPart = iota
	idPart
	duePart
	opKindPart
	// The body is a result, which is passed on without being parsed, or the JSON of a request's operation.
	bodyPart
	partCount
)

// maxPart holds a result, and the longest request line even if every byte needs escaping.
const maxPart = 128 << 20

// head is the part of a frame that may repeat, and its JSON.
type head struct {
	frame   Frame
	encoded []byte
}

// mayRepeat reports whether a frame's head may be remembered. Nothing changes what a request's terms point to.
func (f *Frame) mayRepeat() bool {
	return f.Kind == Run || (f.Kind == Finished && f.Write == nil && f.QueryError == nil)
}

// Encoder encodes the frames of one link, one at a time. The zero value is ready.
type Encoder struct{ last head }

// Append appends all of a frame but its Result, which must follow.
func (e *Encoder) Append(buf []byte, f Frame) []byte {
	parts, resultSize := [partCount][]byte{idPart: []byte(f.ID)}, len(f.Result)
	f.ID, f.Result = "", nil
	if f.Request != nil {
		terms := *f.Request
		parts[opKindPart], parts[bodyPart] = []byte(op.Kind(terms.Op)), mustMarshal(terms.Op)
		if !terms.Due.IsZero() {
			parts[duePart], _ = terms.Due.UTC().MarshalBinary() // only a zone can fail
		}
		terms.Op, terms.Due = nil, time.Time{}
		f.Request = &terms
	}
	if !f.mayRepeat() {
		parts[headPart] = mustMarshal(&f)
	} else {
		if !reflect.DeepEqual(&f, &e.last.frame) {
			e.last = head{f, mustMarshal(&f)}
		}
		parts[headPart] = e.last.encoded
	}
	for _, part := range parts[:bodyPart] {
		buf = binary.BigEndian.AppendUint32(buf, uint32(len(part)))
	}
	buf = binary.BigEndian.AppendUint32(buf, uint32(len(parts[bodyPart])+resultSize))
	for _, part := range parts {
		buf = append(buf, part...)
	}
	return buf
}

func mustMarshal(v any) []byte {
	encoded, err := json.Marshal(v)
	if err != nil {
		panic(err) // parameters are the only raw JSON here, and they were parsed
	}
	return encoded
}

// Decoder reads the frames of one link. Its requests may share their slices and their policy.
type Decoder struct {
	reader *bufio.Reader
	last   head
}

// NewDecoder returns a decoder that reads ahead.
func NewDecoder(r io.Reader) *Decoder { return &Decoder{reader: bufio.NewReaderSize(r, 64<<10)} }

// Next reads the next frame.
func (d *Decoder) Next() (Frame, error) {
	parts, err := d.readParts()
	if err != nil {
		return Frame{}, err
	}
	frame, err := d.decodeHead(parts[headPart])
	if err != nil {
		return Frame{}, fmt.Errorf("unreadable frame: %w", err)
	}
	frame.ID = op.ID(parts[idPart])
	if frame.Request == nil {
		if len(parts[bodyPart]) > 0 {
			frame.Result = parts[bodyPart]
		}
		return frame, nil
	}
	frame.Request = new(*frame.Request)
	frame.Request.Op, err = op.Decode(string(parts[opKindPart]), parts[bodyPart])
	if err == nil && len(parts[duePart]) > 0 {
		err = frame.Request.Due.UnmarshalBinary(parts[duePart])
	}
	return frame, err
}

func (d *Decoder) readParts() (parts [partCount][]byte, err error) {
	var prefix [4 * partCount]byte
	if _, err := io.ReadFull(d.reader, prefix[:]); err != nil {
		return parts, err
	}
	var sizes [partCount]int
	total := 0
	for i := range sizes {
		sizes[i] = int(binary.BigEndian.Uint32(prefix[4*i:]))
		total += sizes[i]
	}
	if total > 2*maxPart {
		return parts, fmt.Errorf("a frame of %d bytes is over the limit", total)
	}
	rest := make([]byte, total)
	if _, err := io.ReadFull(d.reader, rest); err != nil {
		return parts, err
	}
	for i, size := range sizes {
		parts[i], rest = rest[:size:size], rest[size:]
	}
	return parts, nil
}

func (d *Decoder) decodeHead(encoded []byte) (Frame, error) {
	if len(encoded) > 0 && bytes.Equal(encoded, d.last.encoded) {
		return d.last.frame, nil
	}
	var frame Frame
	err := json.Unmarshal(encoded, &frame)
	if err == nil && frame.mayRepeat() {
		d.last = head{frame, bytes.Clone(encoded)}
	}
	return frame, err
}
