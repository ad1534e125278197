package engine

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/big"
	"strconv"
	"unsafe"

	bindings "github.com/duckdb/duckdb-go-bindings"
	"github.com/duckdb/duckdb-go/v2/mapping"
)

// maxSafeInteger is the largest integer that every JSON reader keeps exact.
const maxSafeInteger = 1<<53 - 1

// fixed encodes a type whose values all have one size.
type fixed struct {
	size   int
	append func(dst []byte, value unsafe.Pointer) []byte
}

func fixedFrom[T any](encode func([]byte, T) []byte) fixed {
	var zero T
	return fixed{int(unsafe.Sizeof(zero)), func(dst []byte, value unsafe.Pointer) []byte { return encode(dst, load[T](value)) }}
}

// int128 is DuckDB's HUGEINT, and read without sign, its UHUGEINT.
type int128 struct{ lower, upper uint64 }

// Common types are spelled here, for speed. Rare ones go through DuckDB's cast.
var fixedTypes = map[mapping.Type]fixed{
	mapping.TypeBoolean:   fixedFrom(strconv.AppendBool),
	mapping.TypeTinyInt:   fixedFrom(appendInteger[int8]),
	mapping.TypeSmallInt:  fixedFrom(appendInteger[int16]),
	mapping.TypeInteger:   fixedFrom(appendInteger[int32]),
	mapping.TypeBigInt:    fixedFrom(appendInteger[int64]),
	mapping.TypeUTinyInt:  fixedFrom(appendInteger[uint8]),
	mapping.TypeUSmallInt: fixedFrom(appendInteger[uint16]),
	mapping.TypeUInteger:  fixedFrom(appendInteger[uint32]),
	mapping.TypeUBigInt:   fixedFrom(func(dst []byte, n uint64) []byte { return appendUnsigned(dst, int128{lower: n}) }),
	mapping.TypeUHugeInt:  fixedFrom(appendUnsigned),
	mapping.TypeHugeInt:   fixedFrom(appendSigned),
	mapping.TypeFloat:     fixedFrom(func(dst []byte, f float32) []byte { return appendFloat(dst, float64(f), 32) }),
	mapping.TypeDouble:    fixedFrom(func(dst []byte, f float64) []byte { return appendFloat(dst, f, 64) }),
	mapping.TypeUUID:      fixedFrom(appendUUID),
	mapping.TypeDate:      fixedFrom(appendDate),
	mapping.TypeTimestamp: fixedFrom(appendTimestamp),

	mapping.TypeTimestampS:  fixedFrom(castWith(mapping.CreateTimestampS)),
	mapping.TypeTimestampMS: fixedFrom(castWith(mapping.CreateTimestampMS)),
	mapping.TypeTimestampNS: fixedFrom(castWith(mapping.CreateTimestampNS)),
	mapping.TypeTime:        fixedFrom(castWith(mapping.CreateTime)),
	mapping.TypeTimeNS:      fixedFrom(castWith(bindings.CreateTimeNS)),
	mapping.TypeTimeTZ:      fixedFrom(castWith(mapping.CreateTimeTZValue)),
	mapping.TypeInterval:    fixedFrom(castWith(mapping.CreateInterval)),
}

// zoned are the types whose text depends on a connection's time zone.
var zoned = map[mapping.Type]func(int64) mapping.Value{
	mapping.TypeTimestampTZ:    func(n int64) mapping.Value { return mapping.CreateTimestampTZ(mapping.NewTimestamp(n)) },
	bindings.TypeTimestampTZNS: func(n int64) mapping.Value { return bindings.CreateTimestampTZNS(mapping.NewTimestampNS(n)) },
}

func fixedOf(t *dataType) (fixed, bool) {
	if t.id != mapping.TypeDecimal {
		f, ok := fixedTypes[t.id]
		return f, ok
	}
	switch t.storage {
	case mapping.TypeSmallInt:
		return smallDecimal[int16](t), true
	case mapping.TypeInteger:
		return smallDecimal[int32](t), true
	case mapping.TypeBigInt:
		return smallDecimal[int64](t), true
	}
	return fixedFrom(func(dst []byte, n int128) []byte {
		var digits [48]byte
		return appendDecimal(dst, n.appendDigits(digits[:0]), t)
	}), true
}

func smallDecimal[T int16 | int32 | int64](t *dataType) fixed {
	return fixedFrom(func(dst []byte, n T) []byte {
		var digits [24]byte
		return appendDecimal(dst, strconv.AppendInt(digits[:0], int64(n), 10), t)
	})
}

func castWith[T any](create func(T) mapping.Value) func([]byte, T) []byte {
	return func(dst []byte, value T) []byte { return appendQuoted(dst, []byte(castToText(create(value)))) }
}

// castToText consumes a value.
func castToText(value mapping.Value) string {
	defer mapping.DestroyValue(&value)
	return mapping.GetVarchar(value)
}

func appendInteger[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](dst []byte, value T) []byte {
	n := int64(value)
	if n >= -maxSafeInteger && n <= maxSafeInteger {
		return strconv.AppendInt(dst, n, 10)
	}
	return append(strconv.AppendInt(append(dst, '"'), n, 10), '"')
}

func (n int128) fitsInt64() bool { return int64(n.upper) == int64(n.lower)>>63 }

func (n int128) big(upper *big.Int) *big.Int {
	return upper.Add(upper.Lsh(upper, 64), new(big.Int).SetUint64(n.lower))
}

func (n int128) appendDigits(dst []byte) []byte {
	if n.fitsInt64() {
		return strconv.AppendInt(dst, int64(n.lower), 10)
	}
	return n.big(big.NewInt(int64(n.upper))).Append(dst, 10)
}

func appendSigned(dst []byte, n int128) []byte {
	if n.fitsInt64() {
		return appendInteger(dst, int64(n.lower))
	}
	return append(n.appendDigits(append(dst, '"')), '"')
}

func appendUnsigned(dst []byte, n int128) []byte {
	if n.upper == 0 && n.lower <= maxSafeInteger {
		return strconv.AppendUint(dst, n.lower, 10)
	}
	return append(n.big(new(big.Int).SetUint64(n.upper)).Append(append(dst, '"'), 10), '"')
}

// appendDecimal puts the point into the digits of an unscaled integer.
func appendDecimal(dst, digits []byte, t *dataType) []byte {
	dst = append(dst, '"')
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	whole := len(digits) - int(t.scale)
	switch {
	case whole > 0:
		dst = append(dst, digits[:whole]...)
	case t.width > t.scale: // DuckDB writes .5 for a type that has no whole part
		dst = append(dst, '0')
	}
	if t.scale > 0 {
		dst = append(dst, '.')
		for ; whole < 0; whole++ {
			dst = append(dst, '0')
		}
		dst = append(dst, digits[whole:]...)
	}
	return append(dst, '"')
}

func appendFloat(dst []byte, f float64, bits int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return castWith(mapping.CreateDouble)(dst, f)
	}
	format := byte('f')
	if size := math.Abs(f); size != 0 && (size < 1e-6 || size > maxSafeInteger) {
		format = 'e'
	}
	return strconv.AppendFloat(dst, f, format, -1, bits)
}

func appendUUID(dst []byte, n int128) []byte {
	var id [16]byte
	binary.BigEndian.PutUint64(id[:8], n.upper^1<<63) // stored flipped, so that it sorts as text does
	binary.BigEndian.PutUint64(id[8:], n.lower)
	separator := byte('"')
	for _, group := range [...][]byte{id[:4], id[4:6], id[6:8], id[8:10], id[10:]} {
		dst, separator = hex.AppendEncode(append(dst, separator), group), '-'
	}
	return append(dst, '"')
}

// writeBytes writes a value that DuckDB stores as a blob.
func (c *caster) writeBytes(out *output, id mapping.Type, value []byte) {
	switch id {
	case mapping.TypeVarchar:
		out.text(value)
	case mapping.TypeBlob:
		out.text(blobText(out.head(value)))
	case mapping.TypeBit:
		bits := make([]byte, 0, 64)
		for _, b := range out.head(value[1:]) {
			for shift := 7; shift >= 0; shift-- {
				bits = append(bits, '0'+b>>shift&1)
			}
		}
		out.text(bits[value[0]:]) // the first byte counts the bits of padding
	case mapping.TypeBigNum:
		if n := bigNum(value); n.IsInt64() {
			out.json = appendInteger(out.json, n.Int64())
		} else {
			out.text(n.Append(nil, 10))
		}
	case mapping.TypeGeometry:
		out.text([]byte(c.geometry(value)))
	}
}

func blobText(blob []byte) []byte {
	const hex = "0123456789ABCDEF"
	text := make([]byte, 0, len(blob))
	for _, b := range blob {
		if b >= ' ' && b <= '~' && b != '\\' && b != '\'' && b != '"' {
			text = append(text, b)
		} else {
			text = append(text, '\\', 'x', hex[b>>4], hex[b&15])
		}
	}
	return text
}

// bigNum reads three bytes of header, whose top bit is set unless the number
// is negative, and then the magnitude, inverted if it is.
func bigNum(stored []byte) *big.Int {
	magnitude := append([]byte(nil), stored[3:]...)
	if stored[0]&0x80 != 0 {
		return new(big.Int).SetBytes(magnitude)
	}
	for i := range magnitude {
		magnitude[i] = ^magnitude[i]
	}
	n := new(big.Int).SetBytes(magnitude)
	return n.Neg(n)
}
