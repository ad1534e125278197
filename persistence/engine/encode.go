package engine

import (
	"errors"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2/mapping"
)

// encoder writes one row of a vector.
type encoder func(out *output, row int)

// encoder returns the encoder of a vector that holds size rows.
func (c *caster) encoder(v vector, t *dataType, size int) encoder {
	encode := c.encoderOfValid(v, t, size)
	if v.validity == nil {
		return encode
	}
	return func(out *output, row int) {
		if v.valid(row) {
			encode(out, row)
		} else {
			out.raw("null")
		}
	}
}

func (c *caster) encoderOfValid(v vector, t *dataType, size int) encoder {
	if fixed, ok := fixedOf(t); ok {
		return func(out *output, row int) { out.json = fixed.append(out.json, unsafe.Add(v.data, row*fixed.size)) }
	}
	if create, ok := zoned[t.id]; ok {
		return c.zonedEncoder(v, size, create)
	}
	switch t.id {
	case mapping.TypeSQLNull:
		return func(out *output, _ int) { out.raw("null") }
	case mapping.TypeVarchar:
		return func(out *output, row int) { out.text(v.bytes(row)) }
	case mapping.TypeBlob, mapping.TypeBit, mapping.TypeBigNum, mapping.TypeGeometry:
		return func(out *output, row int) { c.writeBytes(out, t.id, v.bytes(row)) }
	case mapping.TypeEnum:
		return enumEncoder(v, t)
	case mapping.TypeList:
		return listEncoder(v.span, c.encoder(v.elements(), t.children[0], listSize(v)))
	case mapping.TypeArray:
		elements := newVector(mapping.ArrayVectorGetChild(v.raw))
		span := func(row int) (int, int) { return row * t.arraySize, t.arraySize }
		return listEncoder(span, c.encoder(elements, t.children[0], size*t.arraySize))
	case mapping.TypeMap:
		entry := &dataType{id: mapping.TypeStruct, names: []string{"key", "value"}, children: t.children}
		return listEncoder(v.span, c.encoder(v.elements(), entry, listSize(v)))
	case mapping.TypeStruct:
		return structEncoder(t.names, c.fieldEncoders(v, t, 0, size))
	case mapping.TypeUnion:
		tags, members := v.field(0), c.fieldEncoders(v, t, 1, size)
		return func(out *output, row int) { members[cell[uint8](tags, row)](out, row) }
	case mapping.TypeVariant:
		return c.variantEncoder(v)
	}
	return func(*output, int) {
		c.err = errors.New("the result has a column of a type that DuckDB does not hand to clients: cast it to VARCHAR")
	}
}

func listSize(v vector) int { return int(mapping.ListVectorGetSize(v.raw)) }

func (c *caster) fieldEncoders(v vector, t *dataType, first, size int) []encoder {
	encoders := make([]encoder, len(t.children))
	for i, child := range t.children {
		encoders[i] = c.encoder(v.field(first+i), child, size)
	}
	return encoders
}

func listEncoder(span func(row int) (offset, length int), element encoder) encoder {
	return func(out *output, row int) {
		offset, length := span(row)
		out.sequence("[]", length, func(i int) { element(out, offset+i) })
	}
}

// structEncoder writes an object, or an array for a tuple, whose fields have no names.
func structEncoder(names []string, fields []encoder) encoder {
	brackets, keys := "[]", make([]string, len(names))
	if len(names) == 0 || names[0] != "" {
		brackets = "{}"
		for i, name := range names {
			keys[i] = string(appendQuoted(nil, []byte(name))) + ":"
		}
	}
	return func(out *output, row int) {
		out.sequence(brackets, len(fields), func(i int) {
			out.raw(keys[i])
			fields[i](out, row)
		})
	}
}

// enumEncoder looks up only the labels that occur, as there may be millions.
func enumEncoder(v vector, t *dataType) encoder {
	labels := map[uint32][]byte{}
	return func(out *output, row int) {
		var index uint32
		switch t.storage {
		case mapping.TypeUTinyInt:
			index = uint32(cell[uint8](v, row))
		case mapping.TypeUSmallInt:
			index = uint32(cell[uint16](v, row))
		default:
			index = cell[uint32](v, row)
		}
		if _, known := labels[index]; !known {
			enum := mapping.VectorGetColumnType(v.raw)
			labels[index] = []byte(mapping.EnumDictionaryValue(enum, mapping.IdxT(index)))
			mapping.DestroyLogicalType(&enum)
		}
		out.text(labels[index])
	}
}

// zonedEncoder casts a block of rows at a time, since each cast is a query.
func (c *caster) zonedEncoder(v vector, size int, create func(int64) mapping.Value) encoder {
	const block = 1024
	var (
		first int
		texts []string
	)
	return func(out *output, row int) {
		if row < first || row >= first+len(texts) {
			first = row
			values := make([]mapping.Value, min(block, size-row))
			for i := range values {
				var instant int64 // a NULL's memory may hold anything
				if v.valid(row + i) {
					instant = cell[int64](v, row+i)
				}
				values[i] = create(instant)
			}
			texts = c.toText(values)
		}
		out.text([]byte(texts[row-first]))
	}
}
