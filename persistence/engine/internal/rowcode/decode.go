package rowcode

import (
	"encoding/binary"
	"errors"
	"unsafe"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
)

// ErrMisfit says that bytes are not a row of the chunk's types.
var ErrMisfit = errors.New("a saved row does not fit the types of its columns")

// Decoder writes rows into an empty chunk.
type Decoder struct {
	columns  []*column
	rest     []byte
	mismatch bool
}

// column is a vector being filled.
type column struct {
	layout
	vector   duck.Vector
	children []*column
	// used and room count a list's elements.
	used, room int
}

// NewDecoder fills the columns of a chunk.
func NewDecoder(chunk duck.Chunk) (*Decoder, error) {
	d := new(Decoder)
	for i := range chunk.Width() {
		l, err := layoutOf(chunk.Type(i))
		if err != nil {
			return nil, err
		}
		c := newColumn(l)
		c.point(chunk.Column(i))
		d.columns = append(d.columns, c)
	}
	return d, nil
}

func newColumn(l layout) *column {
	c := &column{layout: l}
	for _, child := range l.children {
		c.children = append(c.children, newColumn(child))
	}
	return c
}

// point sets the vectors of a column and its children. It is called again when a list grows, since that moves them.
func (c *column) point(v duck.Vector) {
	c.vector = v
	for i, child := range c.children {
		switch c.shape {
		case list:
			child.point(v.Elements())
		case array:
			child.point(v.ArrayElements())
		default:
			child.point(v.Field(i))
		}
	}
}

// Set writes a row. Without bytes, every column is NULL.
func (d *Decoder) Set(row int, encoded []byte) error {
	d.rest = encoded
	for _, c := range d.columns {
		if encoded == nil {
			c.setNull(row)
		} else {
			d.set(c, row)
		}
	}
	if d.mismatch || len(d.rest) > 0 {
		return ErrMisfit
	}
	return nil
}

// Finish must follow the last row.
func (d *Decoder) Finish() {
	for _, c := range d.columns {
		c.finish()
	}
}

func (c *column) finish() {
	if c.shape == list {
		c.vector.SetElementCount(c.used)
	}
	for _, child := range c.children {
		child.finish()
	}
}

func (d *Decoder) set(c *column, row int) {
	if marker := d.take(1); d.mismatch || marker[0] == null {
		c.setNull(row)
		return
	}
	switch c.shape {
	case fixed:
		copy(unsafe.Slice((*byte)(c.vector.At(row, c.size)), c.size), d.take(c.size))
	case blob:
		c.vector.SetBytes(row, d.take(d.count()))
	case list:
		offset, length := c.used, d.count()
		c.used += length
		if c.used > c.room {
			c.room = max(2*c.room, c.used)
			c.vector.SetElementCount(c.room)
			c.point(c.vector)
		}
		*(*[2]uint64)(c.vector.At(row, 16)) = [2]uint64{uint64(offset), uint64(length)}
		for i := range length {
			d.set(c.children[0], offset+i)
		}
	case array:
		for i := range c.size {
			d.set(c.children[0], row*c.size+i)
		}
	default:
		for _, field := range c.children {
			d.set(field, row)
		}
	}
}

// setNull sets a value to NULL, and its children too, as DuckDB expects.
func (c *column) setNull(row int) {
	c.vector.SetNull(row)
	switch c.shape {
	case list:
		*(*[2]uint64)(c.vector.At(row, 16)) = [2]uint64{}
	case array:
		for i := range c.size {
			c.children[0].setNull(row*c.size + i)
		}
	default:
		for _, field := range c.children {
			field.setNull(row)
		}
	}
}

func (d *Decoder) take(n int) (taken []byte) {
	if n > len(d.rest) {
		d.mismatch = true
		return nil
	}
	taken, d.rest = d.rest[:n], d.rest[n:]
	return taken
}

// count reads a length. Each item takes at least a byte, so a length beyond the remaining bytes is a mismatch.
func (d *Decoder) count() int {
	n, used := binary.Uvarint(d.rest)
	if used <= 0 || n > uint64(len(d.rest)) {
		d.mismatch = true
		return 0
	}
	d.rest = d.rest[used:]
	return int(n)
}
