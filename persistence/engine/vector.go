package engine

import (
	"unsafe"

	"github.com/duckdb/duckdb-go/v2/mapping"
)

// vector reads a column's memory in place, which costs no cgo call per cell.
type vector struct {
	raw            mapping.Vector
	data, validity unsafe.Pointer
}

func newVector(raw mapping.Vector) vector {
	return vector{raw: raw, data: mapping.VectorGetData(raw), validity: mapping.VectorGetValidity(raw)}
}

func (v vector) valid(row int) bool {
	return v.validity == nil || load[uint64](unsafe.Add(v.validity, row/64*8))&(1<<(row%64)) != 0
}

// bytes returns a string or blob, valid until the chunk is destroyed. DuckDB
// keeps up to 12 bytes after the length, and longer ones behind a pointer.
func (v vector) bytes(row int) []byte {
	const size, inlined = 16, 12
	cell := unsafe.Add(v.data, row*size)
	length := load[uint32](cell)
	if length <= inlined {
		return unsafe.Slice((*byte)(unsafe.Add(cell, 4)), length)
	}
	return unsafe.Slice(load[*byte](unsafe.Add(cell, 8)), length)
}

// span returns where a list's elements lie in its child vector.
func (v vector) span(row int) (offset, length int) {
	entry := cell[[2]uint64](v, row)
	return int(entry[0]), int(entry[1])
}

func (v vector) elements() vector { return newVector(mapping.ListVectorGetChild(v.raw)) }

func (v vector) field(i int) vector {
	return newVector(mapping.StructVectorGetChild(v.raw, mapping.IdxT(i)))
}

func load[T any](p unsafe.Pointer) T { return *(*T)(p) }

func cell[T any](v vector, row int) T {
	var zero T
	return load[T](unsafe.Add(v.data, uintptr(row)*unsafe.Sizeof(zero)))
}
