package rowcode

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
)

// A VARIANT is a struct of four: the keys of a value's objects; the key and
// value index of each child; each value's tag and offset; and the bytes at
// those offsets. The root is the first value.

// The tags of DuckDB's VariantLogicalType whose size is not fixed.
const (
	tagDecimal, tagVarchar, tagBlob = 15, 16, 17
	tagObject, tagArray             = 29, 30
	tagBigNum, tagBit, tagGeometry  = 31, 32, 33
)

// tagSizes has the bytes of the other tags. NULL, true and false have none.
var tagSizes = [256]int{
	3: 1, 4: 2, 5: 4, 6: 8, 7: 16, 8: 1, 9: 2, 10: 4, 11: 8, 12: 16, 13: 4, 14: 8, 18: 16,
	19: 4, 20: 8, 21: 8, 22: 8, 23: 8, 24: 8, 25: 8, 26: 8, 27: 8, 28: 16, 34: 8,
}

// variantCopy rewrites a VARIANT in a canonical layout, depth first. DuckDB has many layouts for one
// value, and does not keep the one that it was given.
type variantCopy struct {
	from     variantVectors
	sortKeys bool

	keys     [][]byte
	children []variantChild
	values   []variantValue
	data     []byte
}

type variantVectors struct {
	keys, keyTexts, children, childKeys, childValues, values, tags, offsets, data duck.Vector
}

// variantChild is a member of an object, or with the key -1 an element of an array.
type variantChild struct{ key, value int }

type variantValue struct {
	tag    uint8
	offset int
}

func variantEncoder(v duck.Vector, sortKeys bool) Encoder {
	keys, children, values := v.Field(0), v.Field(1), v.Field(2)
	c := &variantCopy{sortKeys: sortKeys, from: variantVectors{
		keys: keys, keyTexts: keys.Elements(),
		children: children, childKeys: children.Elements().Field(0), childValues: children.Elements().Field(1),
		values: values, tags: values.Elements().Field(0), offsets: values.Elements().Field(1),
		data: v.Field(3),
	}}
	return func(dst []byte, row int) []byte {
		c.keys, c.children, c.values, c.data = c.keys[:0], c.children[:0], c.values[:0], c.data[:0]
		c.copy(row, 0)
		return c.appendTo(dst)
	}
}

// copy adds a row's index-th value, and all within it.
func (c *variantCopy) copy(row int, index uint32) {
	firstValue, _ := c.from.values.Span(row)
	tag := duck.Cell[uint8](c.from.tags, firstValue+int(index))
	c.values = append(c.values, variantValue{tag, len(c.data)})
	if tag <= 2 {
		return
	}
	stored := c.from.data.Bytes(row)[duck.Cell[uint32](c.from.offsets, firstValue+int(index)):]
	if tag != tagObject && tag != tagArray {
		c.data = append(c.data, stored[:scalarSize(tag, stored)]...)
		return
	}
	count, used := binary.Uvarint(stored)
	c.data = binary.AppendUvarint(c.data, count)
	if count == 0 {
		return
	}
	first, _ := binary.Uvarint(stored[used:])
	firstChild, _ := c.from.children.Span(row)
	firstKey, _ := c.from.keys.Span(row)
	keyOf := func(child int) []byte {
		return c.from.keyTexts.Bytes(firstKey + int(duck.Cell[uint32](c.from.childKeys, child)))
	}
	order := make([]int, count)
	for i := range order {
		order[i] = firstChild + int(first) + i
	}
	if tag == tagObject && c.sortKeys {
		slices.SortStableFunc(order, func(a, b int) int { return bytes.Compare(keyOf(a), keyOf(b)) })
	}
	at := len(c.children)
	c.data = binary.AppendUvarint(c.data, uint64(at))
	c.children = append(c.children, make([]variantChild, count)...)
	for i, child := range order {
		c.children[at+i] = variantChild{key: -1, value: len(c.values)}
		if tag == tagObject {
			c.children[at+i].key, c.keys = len(c.keys), append(c.keys, keyOf(child))
		}
		c.copy(row, duck.Cell[uint32](c.from.childValues, child))
	}
}

func scalarSize(tag uint8, stored []byte) int {
	first, used := binary.Uvarint(stored)
	switch tag {
	case tagVarchar, tagBlob, tagBigNum, tagBit, tagGeometry:
		return used + int(first)
	case tagDecimal:
		_, scale := binary.Uvarint(stored[used:])
		size, _ := slices.BinarySearch([]uint64{4, 9, 18}, first) // the widths that fit 2, 4 and 8 bytes
		return used + scale + 2<<size
	}
	return tagSizes[tag]
}

// appendTo encodes the copy like any struct with a VARIANT's fields.
func (c *variantCopy) appendTo(dst []byte) []byte {
	startList := func(count int) { dst = binary.AppendUvarint(append(dst, present), uint64(count)) }
	index := func(n int) { dst = binary.NativeEndian.AppendUint32(append(dst, present), uint32(n)) }

	startList(len(c.keys))
	for _, key := range c.keys {
		dst = appendBlob(append(dst, present), key)
	}
	startList(len(c.children))
	for _, child := range c.children {
		dst = append(dst, present)
		if child.key < 0 {
			dst = append(dst, null)
		} else {
			index(child.key)
		}
		index(child.value)
	}
	startList(len(c.values))
	for _, value := range c.values {
		dst = append(dst, present, present, value.tag)
		index(value.offset)
	}
	return appendBlob(append(dst, present), c.data)
}
