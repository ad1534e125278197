package engine

import (
	"encoding/binary"
	"fmt"
	"unsafe"

	bindings "github.com/duckdb/duckdb-go-bindings"
	"github.com/duckdb/duckdb-go/v2/mapping"
)

// The tags of a VARIANT's values that are not simply a DuckDB type.
const (
	variantNull, variantTrue, variantFalse = 0, 1, 2
	variantObject, variantArray            = 29, 30
)

// variantTypes maps the other tags (DuckDB's VariantLogicalType) to types.
var variantTypes = map[uint8]mapping.Type{
	3: mapping.TypeTinyInt, 4: mapping.TypeSmallInt, 5: mapping.TypeInteger, 6: mapping.TypeBigInt, 7: mapping.TypeHugeInt,
	8: mapping.TypeUTinyInt, 9: mapping.TypeUSmallInt, 10: mapping.TypeUInteger, 11: mapping.TypeUBigInt, 12: mapping.TypeUHugeInt,
	13: mapping.TypeFloat, 14: mapping.TypeDouble, 15: mapping.TypeDecimal,
	16: mapping.TypeVarchar, 17: mapping.TypeBlob, 18: mapping.TypeUUID,
	19: mapping.TypeDate, 20: mapping.TypeTime, 21: mapping.TypeTimeNS,
	22: mapping.TypeTimestampS, 23: mapping.TypeTimestampMS, 24: mapping.TypeTimestamp, 25: mapping.TypeTimestampNS,
	26: mapping.TypeTimeTZ, 27: mapping.TypeTimestampTZ, 28: mapping.TypeInterval,
	31: mapping.TypeBigNum, 32: mapping.TypeBit, 33: mapping.TypeGeometry, 34: bindings.TypeTimestampTZNS,
}

// variantEncoder reads a VARIANT as DuckDB lays it out, since a cast to JSON
// would round its numbers. Each row is a struct of four: the keys of its
// objects; the (key, value) indexes of their children; each value's tag and
// offset; and the bytes at those offsets. The root is the first value.
func (c *caster) variantEncoder(v vector) encoder {
	keys, children, values, data := v.field(0), v.field(1), v.field(2), v.field(3)
	keyTexts := keys.elements()
	childKeys, childValues := children.elements().field(0), children.elements().field(1)
	tags, offsets := values.elements().field(0), values.elements().field(1)

	var write func(out *output, row int, index uint32)
	write = func(out *output, row int, index uint32) {
		firstValue, _ := values.span(row)
		tag := cell[uint8](tags, firstValue+int(index))
		if tag <= variantFalse {
			out.raw([]string{variantNull: "null", variantTrue: "true", variantFalse: "false"}[tag])
			return
		}
		stored := data.bytes(row)[cell[uint32](offsets, firstValue+int(index)):]
		if tag != variantObject && tag != variantArray {
			c.writeVariantScalar(out, tag, stored)
			return
		}
		count, stored := takeUvarint(stored)
		first, _ := takeUvarint(stored)
		firstChild, _ := children.span(row)
		firstKey, _ := keys.span(row)
		brackets := "[]"
		if tag == variantObject {
			brackets = "{}"
		}
		out.sequence(brackets, count, func(i int) {
			child := firstChild + first + i
			if tag == variantObject {
				out.text(keyTexts.bytes(firstKey + int(cell[uint32](childKeys, child))))
				out.raw(":")
			}
			write(out, row, cell[uint32](childValues, child))
		})
	}
	return func(out *output, row int) { write(out, row, 0) }
}

func (c *caster) writeVariantScalar(out *output, tag uint8, stored []byte) {
	id, known := variantTypes[tag]
	if !known {
		c.err = fmt.Errorf("a VARIANT holds a value of unknown kind %d: cast it to VARCHAR", tag)
		return
	}
	t := &dataType{id: id}
	if id == mapping.TypeDecimal {
		var width, scale int
		width, stored = takeUvarint(stored)
		scale, stored = takeUvarint(stored)
		t.width, t.scale, t.storage = uint8(width), uint8(scale), decimalStorage(width)
	}
	if fixed, ok := fixedOf(t); ok {
		var aligned int128
		copy(unsafe.Slice((*byte)(unsafe.Pointer(&aligned)), fixed.size), stored)
		out.json = fixed.append(out.json, unsafe.Pointer(&aligned))
	} else if create, ok := zoned[id]; ok {
		out.text([]byte(c.toText([]mapping.Value{create(int64(binary.NativeEndian.Uint64(stored)))})[0]))
	} else {
		length, stored := takeUvarint(stored)
		c.writeBytes(out, id, stored[:length])
	}
}

func decimalStorage(width int) mapping.Type {
	switch {
	case width <= 4:
		return mapping.TypeSmallInt
	case width <= 9:
		return mapping.TypeInteger
	case width <= 18:
		return mapping.TypeBigInt
	}
	return mapping.TypeHugeInt
}

func takeUvarint(stored []byte) (int, []byte) {
	n, size := binary.Uvarint(stored)
	return int(n), stored[max(size, 0):]
}
