package encode

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
)

// Reader gives one value at a time, each valid until the next.
type Reader struct {
	// Limit is about the most bytes that are read of a value. Zero is all.
	Limit int
	out   Output
}

// JSON returns a value as a result spells it.
func (r *Reader) JSON(cell Cell, row int) []byte {
	r.out = Output{json: r.out.json[:0], limit: cmp.Or(r.Limit, math.MaxInt/2)}
	cell(&r.out, row)
	return r.out.json
}

// Text returns what is spelled as a string without its quotes, and anything else as JSON.
func (r *Reader) Text(cell Cell, row int) (text []byte, null bool) {
	switch value := r.JSON(cell, row); {
	case value[0] == 'n':
		return nil, true
	case value[0] != '"':
		return value, false
	case bytes.IndexByte(value, '\\') < 0:
		return value[1 : len(value)-1], false
	default:
		var unquoted string
		_ = json.Unmarshal(value, &unquoted) // it was just encoded
		return []byte(unquoted), false
	}
}
