// Package rowcode turns a row of any DuckDB types into bytes and back, exactly.
// Two rows of the same types have the same bytes only if no query can tell them
// apart, which neither = nor hash() promises: they take -0.0 for 0.0, 30 days
// for a month, and under a collation one letter case for another.
//
// A row is its values in order. A value is the byte 0 for NULL, or else 1 and:
//
//	fixed size        the bytes that DuckDB holds in memory
//	string or blob    a uvarint length, and the bytes
//	list or map       a uvarint count, and the elements
//	array             the elements
//	struct or union   the fields; a union's first is its tag
//
// The bytes name no type, so whoever stores them stores the types too.
package rowcode

import (
	"fmt"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
)

const null, present = 0, 1

type shape int

const (
	fixed shape = iota
	blob
	list
	array
	record
	variant
)

// layout is how DuckDB holds a type in memory.
type layout struct {
	shape shape
	// size is the bytes of a fixed value, or the elements of an array.
	size     int
	children []layout
}

func layoutOf(declared *duck.Type) (l layout, err error) {
	t := declared.Layout()
	l.children = make([]layout, len(t.Children))
	for i, child := range t.Children {
		if l.children[i], err = layoutOf(child); err != nil {
			return l, err
		}
	}
	switch t.ID {
	case duck.SQLNull:
		l.size = duck.SizeOf(duck.Integer)
	case duck.Enum:
		l.size = duck.SizeOf(t.Storage)
	case duck.Blob:
		l.shape = blob
	case duck.List:
		l.shape = list
	case duck.Array:
		l.shape, l.size = array, t.ArraySize
	case duck.Struct:
		l.shape = record
		if declared.ID == duck.Variant {
			l.shape = variant
		}
	default:
		if l.size = duck.SizeOf(t.ID); l.size == 0 {
			err = fmt.Errorf("a column has a type that DuckDB does not hand to clients (number %d)", t.ID)
		}
	}
	return l, err
}

// Columns is a chunk, or the present chunk of a result.
type Columns interface {
	Width() int
	Type(i int) *duck.Type
	Column(i int) duck.Vector
}
