package duck

import (
	"unsafe"

	bindings "github.com/duckdb/duckdb-go-bindings"
	"github.com/duckdb/duckdb-go/v2/mapping"
)

// Value is a value in DuckDB's memory. Whatever it is given to consumes it.
type Value struct{ raw mapping.Value }

// Text returns a VARCHAR, which may hold a NUL.
func Text(text string) Value {
	return Value{bindings.CreateVarcharLength(text, mapping.IdxT(len(text)))}
}

// Whole returns a number with the type that it has as a literal: INTEGER if it fits, and else BIGINT.
func Whole(n int64) Value {
	if small := int32(n); int64(small) == n {
		return Value{mapping.CreateInt32(small)}
	}
	return Value{mapping.CreateInt64(n)}
}

// Bytes returns a BLOB.
func Bytes(blob []byte) Value { return Value{mapping.CreateBlob(blob)} }

// Instants returns a list, not empty, of [TimestampTZ] or [TimestampTZNS].
func Instants(id TypeID, stored []int64) Value {
	values := make([]mapping.Value, len(stored))
	defer destroyRaw(values)
	for i, n := range stored {
		if id == TimestampTZNS {
			values[i] = bindings.CreateTimestampTZNS(mapping.NewTimestampNS(n))
		} else {
			values[i] = mapping.CreateTimestampTZ(mapping.NewTimestamp(n))
		}
	}
	return Value{mapping.CreateListValue(mapping.GetValueType(values[0]), values)}
}

// Discard frees a value that was given to nothing.
func (v Value) Discard() { mapping.DestroyValue(&v.raw) }

// Spell casts a stored DOUBLE, or a date, time or interval without a zone of the session's, to VARCHAR.
func Spell(id TypeID, stored unsafe.Pointer) string {
	value := loaders[id](stored)
	defer mapping.DestroyValue(&value)
	return mapping.GetVarchar(value)
}

var loaders = map[TypeID]func(unsafe.Pointer) mapping.Value{
	Double: loader(mapping.CreateDouble), Date: loader(mapping.CreateDate), Interval: loader(mapping.CreateInterval),
	Time: loader(mapping.CreateTime), TimeNS: loader(bindings.CreateTimeNS), TimeTZ: loader(mapping.CreateTimeTZValue),
	Timestamp: loader(mapping.CreateTimestamp), TimestampS: loader(mapping.CreateTimestampS),
	TimestampMS: loader(mapping.CreateTimestampMS), TimestampNS: loader(mapping.CreateTimestampNS),
}

func loader[T any](create func(T) mapping.Value) func(unsafe.Pointer) mapping.Value {
	return func(stored unsafe.Pointer) mapping.Value { return create(*(*T)(stored)) }
}

// listOfNull is the only way in the C API to give a NULL a type.
func listOfNull(t mapping.LogicalType) mapping.Value {
	null := []mapping.Value{mapping.CreateNullValue()}
	defer destroyRaw(null)
	return mapping.CreateListValue(t, null)
}

func destroy(values []Value) {
	for _, value := range values {
		value.Discard()
	}
}

func destroyRaw(values []mapping.Value) {
	for i := range values {
		mapping.DestroyValue(&values[i])
	}
}
