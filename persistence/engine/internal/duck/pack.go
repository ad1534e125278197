package duck

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2/mapping"
)

// Chunks is rows that come a chunk at a time, as those of [Rows] do.
type Chunks interface {
	Next() bool
	Size() int
	Column(i int) Vector
	Err() error
}

const (
	// blockSize is the most bytes in a block of more than one row.
	blockSize = 8 << 20
	// maxArraySize is the C API's, which is one less than SQL's.
	maxArraySize = 99_999
)

// widths has the bytes of each type that is stored in place.
var widths = map[TypeID]int{
	Boolean: 1, TinyInt: 1, UTinyInt: 1, SmallInt: 2, USmallInt: 2,
	Integer: 4, UInteger: 4, Float: 4, Date: 4,
	BigInt: 8, UBigInt: 8, Double: 8, Time: 8, TimeNS: 8, TimeTZ: 8,
	Timestamp: 8, TimestampS: 8, TimestampMS: 8, TimestampNS: 8, TimestampTZ: 8, TimestampTZNS: 8,
	HugeInt: 16, UHugeInt: 16, UUID: 16, Interval: 16,
}

func listOf(element *Type) *Type { return &Type{ID: List, Children: []*Type{element}} }

func structOf(fields ...*Type) *Type { return &Type{ID: Struct, Children: fields} }

// SizeOf returns the bytes of a value of a type that is stored in place, and 0 for any other.
func SizeOf(id TypeID) int { return widths[id] }

// Layout returns the type that has the same vectors. That is one with a [SizeOf],
// or SQLNull, Blob, Enum, List, Array or Struct.
func (d *Type) Layout() *Type {
	switch d.ID {
	case Decimal:
		return &Type{ID: d.Storage}
	case Varchar, Bit, BigNum, Geometry:
		return &Type{ID: Blob}
	case Map:
		return listOf(structOf(d.Children...))
	case Union:
		return structOf(append([]*Type{{ID: UTinyInt}}, d.Children...)...)
	case Variant: // keys, children, values and data
		index, blob := &Type{ID: UInteger}, &Type{ID: Blob}
		return structOf(listOf(blob), listOf(structOf(index, index)), listOf(structOf(&Type{ID: UTinyInt}, index)),
			blob)
	}
	return d
}

// Packed returns the type that the values have once they are unpacked. It can
// be made from its fields alone, so an ENUM is VARCHAR, and JSON the only alias.
func (d *Type) Packed() *Type {
	if d.ID == Enum {
		return &Type{ID: Varchar}
	}
	packed := *d
	packed.Children = nil
	if d.Alias != "JSON" {
		packed.Alias = ""
	}
	for _, child := range d.Children {
		packed.Children = append(packed.Children, child.Packed())
	}
	return &packed
}

// run is n rows in a row, which start at from in a vector, and at to in its packed form.
type run struct{ from, to, n int }

func extend(runs []run, next run) []run {
	if last := len(runs) - 1; last >= 0 && runs[last].from+runs[last].n == next.from &&
		runs[last].to+runs[last].n == next.to {
		runs[last].n += next.n
		return runs
	}
	return append(runs, next)
}

// Block is some rows as bytes, with every value as DuckDB holds it in memory.
// Each vector is its runs of rows that are not NULL, and then their values.
type Block struct {
	Rows  int
	Bytes []byte
}

// Packer turns chunks into blocks.
type Packer struct {
	source Chunks
	types  []*Type
	// from and size are the next row and the length of the source's chunk.
	from, size int
	// rows is how many a block takes, which shrinks while they are too large.
	rows   int
	out    []byte
	labels map[*Type]map[uint32]string
	err    error
}

// NewPacker returns a packer of chunks whose columns have those types.
func NewPacker(source Chunks, types []*Type) *Packer {
	return &Packer{source: source, types: types, labels: map[*Type]map[uint32]string{}}
}

// Next returns a block that is valid until the next, or at the end one without rows.
func (p *Packer) Next() (Block, error) {
	for p.from == p.size {
		if !p.source.Next() {
			return Block{}, p.source.Err()
		}
		p.from, p.size, p.rows = 0, p.source.Size(), p.source.Size()
	}
	for p.rows = min(p.rows, p.size-p.from); ; p.rows /= 2 {
		p.out = p.out[:0]
		for i, t := range p.types {
			p.vector(p.source.Column(i), t, []run{{p.from, 0, p.rows}})
		}
		if !p.full() {
			p.from += p.rows
			return Block{p.rows, p.out}, p.err
		}
	}
}

func (p *Packer) full() bool { return p.rows > 1 && len(p.out) > blockSize }

func (p *Packer) number(n int) { p.out = binary.AppendUvarint(p.out, uint64(n)) }

// vector reads only the rows of runs, since any other may hold a stray pointer.
func (p *Packer) vector(v Vector, t *Type, runs []run) {
	if t.ID == SQLNull {
		runs = nil
	} else if v.MayHaveNulls() {
		runs = validRuns(v, runs)
	}
	p.number(len(runs))
	end := 0
	for _, r := range runs {
		p.number(r.to - end)
		p.number(r.n)
		end = r.to + r.n
	}
	switch t = t.Layout(); t.ID {
	case SQLNull:
	case Blob, Enum:
		p.texts(v, t, runs)
	case List:
		var elements []run
		count := 0
		for row := range rowsOf(runs) {
			offset, length := v.Span(row)
			p.number(length)
			if length > 0 {
				elements, count = extend(elements, run{offset, count, length}), count+length
			}
		}
		p.vector(v.Elements(), t.Children[0], elements)
	case Array:
		if t.ArraySize > maxArraySize {
			p.err = fmt.Errorf("an array of over %d elements cannot be stored: cast it to a list", maxArraySize)
		}
		elements := make([]run, len(runs))
		for i, r := range runs {
			elements[i] = run{r.from * t.ArraySize, r.to * t.ArraySize, r.n * t.ArraySize}
		}
		p.vector(v.ArrayElements(), t.Children[0], elements)
	case Struct:
		for i, field := range t.Children {
			p.vector(v.Field(i), field, runs)
		}
	default:
		width, known := widths[t.ID]
		if !known {
			p.err = errors.New("the result has a column of a type that DuckDB does not hand to clients: cast " +
				"it to VARCHAR")
		}
		for i := 0; i < len(runs) && !p.full(); i++ {
			p.out = append(p.out, v.memory(runs[i], width)...)
		}
	}
}

func (p *Packer) texts(v Vector, t *Type, runs []run) {
	for row := range rowsOf(runs) {
		if p.full() {
			return
		}
		if t.ID == Enum {
			label := p.label(v, t, row)
			p.number(len(label))
			p.out = append(p.out, label...)
		} else {
			text := v.Bytes(row)
			p.number(len(text))
			p.out = append(p.out, text...)
		}
	}
}

func (p *Packer) label(v Vector, t *Type, row int) string {
	if p.labels[t] == nil {
		p.labels[t] = map[uint32]string{}
	}
	index := v.EnumIndex(t, row)
	label, known := p.labels[t][index]
	if !known {
		label = v.EnumLabel(index)
		p.labels[t][index] = label
	}
	return label
}

func validRuns(v Vector, runs []run) (valid []run) {
	for _, r := range runs {
		for i := range r.n {
			if v.Valid(r.from + i) {
				valid = extend(valid, run{r.from + i, r.to + i, 1})
			}
		}
	}
	return valid
}

func rowsOf(runs []run) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, r := range runs {
			for row := r.from; row < r.from+r.n; row++ {
				if !yield(row) {
					return
				}
			}
		}
	}
}

func (v Vector) memory(r run, width int) []byte {
	return unsafe.Slice((*byte)(v.At(r.from, width)), r.n*width)
}

// ChunkOf returns an empty chunk of [Type.Packed] types. The caller closes it.
func ChunkOf(types []*Type) Chunk {
	logical := make([]mapping.LogicalType, len(types))
	for i, t := range types {
		logical[i] = t.create()
		defer mapping.DestroyLogicalType(&logical[i])
	}
	return Chunk{mapping.CreateDataChunk(logical)}
}

// Unpack fills an empty chunk of [Type.Packed] types. It trusts the block to be as a [Packer] made it.
func (c Chunk) Unpack(block Block, types []*Type) {
	u := unpacker(block.Bytes)
	for i, t := range types {
		u.vector(c.Column(i), t, block.Rows)
	}
	c.SetSize(block.Rows)
}

// unpacker is the bytes that remain.
type unpacker []byte

func (u *unpacker) take(n int) (taken []byte) {
	taken, *u = (*u)[:n], (*u)[n:]
	return taken
}

func (u *unpacker) number() int {
	n, size := binary.Uvarint(*u)
	u.take(size)
	return int(n)
}

func (u *unpacker) vector(v Vector, t *Type, size int) {
	runs, end := make([]run, u.number()), 0
	nullsUpTo := func(row int) {
		for ; end < row; end++ {
			v.SetNull(end)
		}
	}
	for i := range runs {
		nullsUpTo(end + u.number())
		runs[i] = run{from: end, n: u.number()}
		end += runs[i].n
	}
	nullsUpTo(size)

	switch t = t.Layout(); t.ID {
	case Blob:
		for row := range rowsOf(runs) {
			v.SetBytes(row, u.take(u.number()))
		}
	case List:
		clear(v.memory(run{n: size}, 16))
		count := 0
		for row := range rowsOf(runs) {
			length := u.number()
			*(*[2]uint64)(v.At(row, 16)), count = [2]uint64{uint64(count), uint64(length)}, count+length
		}
		v.SetElementCount(count)
		u.vector(v.Elements(), t.Children[0], count)
	case Array:
		u.vector(v.ArrayElements(), t.Children[0], size*t.ArraySize)
	case Struct:
		for i, field := range t.Children {
			u.vector(v.Field(i), field, size)
		}
	default:
		width := widths[t.ID]
		for _, r := range runs {
			copy(v.memory(r, width), u.take(r.n*width))
		}
	}
}
