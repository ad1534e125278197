package duck

import (
	"unsafe"

	"github.com/duckdb/duckdb-go/v2/mapping"
)

// Vector reads a column's memory in place, which costs no cgo call for a cell.
// It is valid as long as its chunk.
type Vector struct {
	raw            mapping.Vector
	data, validity unsafe.Pointer
}

func newVector(raw mapping.Vector) Vector {
	return Vector{raw: raw, data: mapping.VectorGetData(raw), validity: mapping.VectorGetValidity(raw)}
}

// MayHaveNulls is false if every row is valid.
func (v Vector) MayHaveNulls() bool { return v.validity != nil }

// Valid reports whether a row is not NULL. A NULL's memory may hold anything.
func (v Vector) Valid(row int) bool {
	return v.validity == nil || *(*uint64)(unsafe.Add(v.validity, row/64*8))&(1<<(row%64)) != 0
}

// At returns the address of a row, in a vector whose values have that size.
func (v Vector) At(row, size int) unsafe.Pointer { return unsafe.Add(v.data, row*size) }

// Cell returns a row of a vector whose values are stored as T.
func Cell[T any](v Vector, row int) T {
	var zero T
	return *(*T)(v.At(row, int(unsafe.Sizeof(zero))))
}

// SetCell writes a row of a vector whose values are stored as T.
func SetCell[T any](v Vector, row int, value T) { *(*T)(v.At(row, int(unsafe.Sizeof(value)))) = value }

// Bytes returns a string or blob. DuckDB keeps up to 12 bytes after the length,
// and longer ones behind a pointer.
func (v Vector) Bytes(row int) []byte {
	const size, inlined = 16, 12
	cell := v.At(row, size)
	length := *(*uint32)(cell)
	if length <= inlined {
		return unsafe.Slice((*byte)(unsafe.Add(cell, 4)), length)
	}
	return unsafe.Slice(*(**byte)(unsafe.Add(cell, 8)), length)
}

// Span returns where the elements of a list or map lie in [Vector.Elements].
func (v Vector) Span(row int) (offset, length int) {
	entry := Cell[[2]uint64](v, row)
	return int(entry[0]), int(entry[1])
}

// Elements returns the elements of all the rows of a list or map.
func (v Vector) Elements() Vector { return newVector(mapping.ListVectorGetChild(v.raw)) }

// ElementCount counts the rows of [Vector.Elements].
func (v Vector) ElementCount() int { return int(mapping.ListVectorGetSize(v.raw)) }

// ArrayElements returns the elements of all the rows of an array.
func (v Vector) ArrayElements() Vector { return newVector(mapping.ArrayVectorGetChild(v.raw)) }

// Field returns a field of a struct. A union is a struct of its tag and its members.
func (v Vector) Field(i int) Vector {
	return newVector(mapping.StructVectorGetChild(v.raw, mapping.IdxT(i)))
}

// EnumIndex returns a row of an ENUM's vector.
func (v Vector) EnumIndex(t *Type, row int) uint32 {
	switch t.Storage {
	case UTinyInt:
		return uint32(Cell[uint8](v, row))
	case USmallInt:
		return uint32(Cell[uint16](v, row))
	}
	return Cell[uint32](v, row)
}

// EnumLabel returns a label of an ENUM's vector. The C API would end it at a
// NUL, so it is cast to VARCHAR, as a list's element is, and read from a vector.
func (v Vector) EnumLabel(index uint32) string {
	enum, varchar := mapping.VectorGetColumnType(v.raw), mapping.CreateLogicalType(mapping.TypeVarchar)
	defer mapping.DestroyLogicalType(&enum)
	defer mapping.DestroyLogicalType(&varchar)
	label := mapping.CreateEnumValue(enum, uint64(index))
	list := mapping.CreateListValue(varchar, []mapping.Value{label})
	text := mapping.GetListChild(list, 0)
	defer destroyRaw([]mapping.Value{label, list, text})

	holder := mapping.CreateVector(varchar, 1)
	defer mapping.DestroyVector(&holder)
	mapping.VectorReferenceValue(holder, text)
	return string(newVector(holder).Bytes(0))
}
