package trino

import (
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/encode"
	"github.com/duckherd/duckherd/persistence/trino"
)

// rows presents a query's pages as DuckDB chunks. Dates, times, intervals and other types that DuckDB
// would store or print differently stay as Trino's text.
type rows struct {
	query   *trino.Query
	layouts []*duck.Type
	duck.Chunk
	// left is the rows of the present page that have yet to be read.
	left []gjson.Result
	err  error
}

// tableOf returns the rows of a query that has its columns, and may be on its first page.
func tableOf(q *trino.Query, onPage bool) (_ encode.Table, done func()) {
	columns := make([]encode.Column, len(q.Columns))
	for i, column := range q.Columns {
		columns[i] = encode.Column{Name: column.Name, Type: column.Type, Layout: layoutOf(column.Signature)}
	}
	r := &rows{query: q, layouts: encode.Layouts(columns)}
	r.Chunk = duck.ChunkOf(r.layouts)
	if onPage {
		r.left = q.Rows.Array()
	}
	return encode.Table{Chunks: r, Columns: columns}, r.Close
}

func newCaster() *encode.Caster {
	return &encode.Caster{NotFinite: func(f float64) string {
		switch {
		case f > 0:
			return "Infinity"
		case f < 0:
			return "-Infinity"
		}
		return "NaN"
	}}
}

var plainTypes = map[string]duck.TypeID{
	"boolean": duck.Boolean, "tinyint": duck.TinyInt, "smallint": duck.SmallInt,
	"integer": duck.Integer, "bigint": duck.BigInt,
	"real": duck.Float, "double": duck.Double, "varbinary": duck.Blob,
}

func layoutOf(t trino.Type) *duck.Type {
	const widest = 38
	members := make([]*duck.Type, len(t.Members))
	for i, member := range t.Members {
		members[i] = layoutOf(member)
	}
	switch id, plain := plainTypes[t.Name]; {
	case plain:
		return &duck.Type{ID: id}
	case t.Name == "json":
		return &duck.Type{ID: duck.Varchar, Alias: "JSON"}
	case t.Name == "decimal" && len(t.Numbers) == 2 && t.Numbers[0] <= widest && t.Numbers[1] >= 0 &&
		t.Numbers[1] < widest:
		width := max(t.Numbers[0], t.Numbers[1]+1) // with a digit for the 0 of 0.5
		return &duck.Type{
			ID: duck.Decimal, Width: uint8(width), Scale: uint8(t.Numbers[1]), Storage: encode.DecimalStorage(width),
		}
	case t.Name == "array" && len(members) == 1:
		return &duck.Type{ID: duck.List, Children: members}
	case t.Name == "map" && len(members) == 2:
		if len(t.Members[0].Members) > 0 { // a key comes as the text of a JSON member's name
			members[0] = &duck.Type{ID: duck.Varchar}
		}
		return &duck.Type{ID: duck.Map, Children: members}
	case t.Name == "row" && len(members) > 0:
		return &duck.Type{ID: duck.Struct, Children: members, Names: fieldNames(t.Fields)}
	}
	return &duck.Type{ID: duck.Varchar}
}

// fieldNames makes the names of a row's fields unique and non-empty, unless all are unnamed.
func fieldNames(given []string) []string {
	names := slices.Clone(given)
	if strings.Join(given, "") == "" {
		return names
	}
	for i := range names {
		isSame := func(name string) bool { return strings.EqualFold(name, names[i]) }
		for names[i] == "" || slices.ContainsFunc(names[:i], isSame) {
			names[i] = fmt.Sprint(names[i], "_", i)
		}
	}
	return names
}

func (r *rows) Next() bool {
	for len(r.left) == 0 {
		if !r.query.Next() {
			r.err = r.query.Err()
			return false
		}
		r.left = r.query.Rows.Array()
	}
	size := min(len(r.left), duck.ChunkRows)
	r.Reset()
	for i, values := range transpose(r.left[:size], len(r.layouts)) {
		if err := fill(r.Column(i), r.layouts[i], values); err != nil {
			r.err = fmt.Errorf("the column %.80q has a value that is not of its type: %w", r.query.Columns[i].Name, err)
			return false
		}
	}
	r.left = r.left[size:]
	r.SetSize(size)
	return true
}

func (r *rows) Err() error { return r.err }

// transpose turns rows, which are JSON arrays, into columns. A NULL row is NULL in every column.
func transpose(rows []gjson.Result, width int) [][]gjson.Result {
	columns := make([][]gjson.Result, width)
	for i := range columns {
		columns[i] = make([]gjson.Result, len(rows))
	}
	for row, values := range rows {
		i := 0
		for _, value := range values.ForEach {
			if i < width {
				columns[i][row] = value
			}
			i++
		}
	}
	return columns
}

// fill writes values to the start of a vector.
func fill(v duck.Vector, t *duck.Type, values []gjson.Result) error {
	for row, value := range values {
		if value.Type == gjson.Null {
			v.SetNull(row)
		} else if t.Children != nil {
			continue
		} else if err := store(v, t, row, textOf(value)); err != nil {
			return err
		}
	}
	switch t.ID {
	case duck.Struct:
		return fillFields(v, t.Children, transpose(values, len(t.Children)))
	case duck.List, duck.Map:
		var keys, elements []gjson.Result
		for row, value := range values {
			start := len(elements)
			if value.Type == gjson.JSON {
				for key, element := range value.ForEach {
					keys, elements = append(keys, key), append(elements, element)
				}
			}
			set(v, row, [2]uint64{uint64(start), uint64(len(elements) - start)})
		}
		v.SetElementCount(len(elements))
		if t.ID == duck.Map {
			return fillFields(v.Elements(), t.Children, [][]gjson.Result{keys, elements})
		}
		return fill(v.Elements(), t.Children[0], elements)
	}
	return nil
}

func fillFields(v duck.Vector, fields []*duck.Type, columns [][]gjson.Result) error {
	for i, field := range fields {
		if err := fill(v.Field(i), field, columns[i]); err != nil {
			return err
		}
	}
	return nil
}

// textOf keeps a number as it was sent, so that nothing is rounded.
func textOf(value gjson.Result) string {
	if value.Type == gjson.String {
		return strings.ToValidUTF8(value.Str, "\uFFFD")
	}
	return value.Raw
}

func set[T any](v duck.Vector, row int, value T) { *(*T)(v.At(row, int(unsafe.Sizeof(value)))) = value }

func store(v duck.Vector, t *duck.Type, row int, text string) error {
	switch t.ID {
	case duck.Varchar:
		v.SetBytes(row, []byte(text))
	case duck.Boolean:
		set(v, row, text == "true")
	case duck.Blob:
		blob, err := base64.StdEncoding.DecodeString(text)
		v.SetBytes(row, blob)
		return err
	case duck.Float:
		f, err := strconv.ParseFloat(text, 32)
		set(v, row, float32(f))
		return err
	case duck.Double:
		f, err := strconv.ParseFloat(text, 64)
		set(v, row, f)
		return err
	case duck.Decimal:
		whole, fraction, _ := strings.Cut(text, ".")
		if len(fraction) != int(t.Scale) {
			return fmt.Errorf("%.50q has not %d decimals", text, t.Scale)
		}
		return storeInteger(v, t.Storage, row, whole+fraction)
	default:
		return storeInteger(v, t.ID, row, text)
	}
	return nil
}

func storeInteger(v duck.Vector, id duck.TypeID, row int, digits string) error {
	n, err := strconv.ParseInt(digits, 10, 64)
	switch id {
	case duck.TinyInt:
		set(v, row, int8(n))
	case duck.SmallInt:
		set(v, row, int16(n))
	case duck.Integer:
		set(v, row, int32(n))
	case duck.BigInt:
		set(v, row, n)
	case duck.HugeInt:
		if err == nil {
			set(v, row, [2]int64{n, n >> 63})
		} else if wide, ok := new(big.Int).SetString(digits, 10); ok {
			lower := new(big.Int).And(wide, new(big.Int).SetUint64(math.MaxUint64))
			set(v, row, [2]int64{int64(lower.Uint64()), wide.Rsh(wide, 64).Int64()})
			return nil
		}
	}
	return err
}
