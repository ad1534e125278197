package rowcode

import (
	"encoding/binary"
	"unsafe"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
)

// Encoder appends the bytes of one row. It is valid as long as its chunk.
type Encoder func(dst []byte, row int) []byte

// NewEncoder encodes a chunk's columns from first on.
func NewEncoder(chunk Columns, first int) (Encoder, error) { return newEncoder(chunk, first, false) }

// NewComparer is [NewEncoder] for bytes that are only compared. It sorts the
// keys of a VARIANT's objects, whose order DuckDB does not keep in storage.
func NewComparer(chunk Columns, first int) (Encoder, error) { return newEncoder(chunk, first, true) }

func newEncoder(chunk Columns, first int, sortKeys bool) (Encoder, error) {
	var columns []Encoder
	for i := first; i < chunk.Width(); i++ {
		l, err := layoutOf(chunk.Type(i))
		if err != nil {
			return nil, err
		}
		columns = append(columns, l.encoder(chunk.Column(i), sortKeys))
	}
	return inTurn(columns), nil
}

func inTurn(encoders []Encoder) Encoder {
	return func(dst []byte, row int) []byte {
		for _, encode := range encoders {
			dst = encode(dst, row)
		}
		return dst
	}
}

func (l layout) encoder(v duck.Vector, sortKeys bool) Encoder {
	encode := l.encoderOfValid(v, sortKeys)
	return func(dst []byte, row int) []byte {
		if !v.Valid(row) {
			return append(dst, null)
		}
		return encode(append(dst, present), row)
	}
}

func (l layout) encoderOfValid(v duck.Vector, sortKeys bool) Encoder {
	switch l.shape {
	case fixed:
		return func(dst []byte, row int) []byte {
			return append(dst, unsafe.Slice((*byte)(v.At(row, l.size)), l.size)...)
		}
	case blob:
		return func(dst []byte, row int) []byte { return appendBlob(dst, v.Bytes(row)) }
	case list:
		element := l.children[0].encoder(v.Elements(), sortKeys)
		return func(dst []byte, row int) []byte {
			offset, length := v.Span(row)
			return element.run(binary.AppendUvarint(dst, uint64(length)), offset, length)
		}
	case array:
		element := l.children[0].encoder(v.ArrayElements(), sortKeys)
		return func(dst []byte, row int) []byte { return element.run(dst, row*l.size, l.size) }
	case variant:
		return variantEncoder(v, sortKeys)
	}
	fields := make([]Encoder, len(l.children))
	for i, field := range l.children {
		fields[i] = field.encoder(v.Field(i), sortKeys)
	}
	return inTurn(fields)
}

func (encode Encoder) run(dst []byte, first, count int) []byte {
	for i := range count {
		dst = encode(dst, first+i)
	}
	return dst
}

func appendBlob(dst, value []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(value))), value...)
}
