package duck

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2/mapping"
	"github.com/google/uuid"

	"github.com/duckherd/duckherd/actors/op"
)

const (
	maxParamDepth = 32
	// A number with more digits than a DOUBLE keeps is bound as a DECIMAL.
	doubleDigits, decimalDigits = 17, 38
)

// paramValue returns a parameter as a DuckDB value, which the caller destroys.
// wanted is the type that its place in the statement asks for, if any.
func paramValue(param op.Param, wanted TypeID) (mapping.Value, error) {
	if param.Value[0] == 'n' && param.Type != "" {
		return typedNull(param), nil
	}
	if wanted == Decimal { // by way of a DOUBLE, 0.07 would be stored as 0.070000000000000008
		if decimal, digits := parseDecimal(string(param.Value)); digits > 0 {
			return mapping.CreateDecimal(decimal), nil
		}
	}
	return toValue(param.Value, param.Type, 0)
}

// typedNull lets a declared tool's SQL bind alike with and without an argument.
func typedNull(param op.Param) mapping.Value {
	declared := &Type{ID: typeOf[param.Type]}
	if param.Array {
		declared = listOf(declared)
	}
	t := declared.create()
	defer mapping.DestroyLogicalType(&t)
	list := listOfNull(t)
	defer mapping.DestroyValue(&list)
	return mapping.GetListChild(list, 0)
}

func toValue(raw json.RawMessage, as op.ParamType, depth int) (mapping.Value, error) {
	if depth > maxParamDepth {
		return mapping.Value{}, fmt.Errorf("it is nested more than %d deep", maxParamDepth)
	}
	switch raw[0] {
	case 'n':
		return mapping.CreateNullValue(), nil
	case 't', 'f':
		return mapping.CreateBool(raw[0] == 't'), nil
	case '[':
		return listValue(raw, as, depth)
	case '{':
		return structValue(raw, depth)
	case '"':
		var text string
		if err := json.Unmarshal(raw, &text); err != nil {
			return mapping.Value{}, err
		}
		return textValue(text, as)
	}
	return numberValue(string(raw), as)
}

func textValue(text string, as op.ParamType) (mapping.Value, error) {
	switch as {
	case op.Date:
		day, err := time.Parse(time.DateOnly, text)
		return mapping.CreateDate(mapping.NewDate(int32(day.Unix() / (24 * 60 * 60)))), err
	case op.Timestamp:
		if at, err := time.Parse(time.RFC3339Nano, text); err == nil {
			return mapping.CreateTimestampTZ(mapping.NewTimestamp(at.UnixMicro())), nil
		}
		at, err := time.Parse(op.WallClock, text)
		return mapping.CreateTimestamp(mapping.NewTimestamp(at.UnixMicro())), err
	case op.UUID:
		id, err := uuid.Parse(text)
		return mapping.CreateUUID(mapping.NewUHugeInt(binary.BigEndian.Uint64(id[8:]),
			binary.BigEndian.Uint64(id[:8]))), err
	}
	return Text(text).raw, nil
}

// numberValue gives a number the type that it would have as a literal, except
// that a fraction is a DOUBLE when that loses nothing.
func numberValue(text string, as op.ParamType) (mapping.Value, error) {
	if n, ok := new(big.Int).SetString(text, 10); ok && as != op.Number {
		switch {
		case n.IsInt64():
			return Whole(n.Int64()).raw, nil
		case n.BitLen() < 128:
			return mapping.CreateHugeInt(hugeInt(n)), nil
		}
		bigNum := mapping.NewBigNum(n.Bytes(), n.Sign() < 0)
		defer mapping.DestroyBigNum(&bigNum)
		return mapping.CreateBigNum(bigNum), nil
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return mapping.Value{}, fmt.Errorf("%.40s is out of range", text)
	}
	if decimal, digits := parseDecimal(text); digits >= doubleDigits-1 && strconv.FormatFloat(f, 'f', -1, 64) != text {
		return mapping.CreateDecimal(decimal), nil
	}
	return mapping.CreateDouble(f), nil
}

// parseDecimal gives no digits unless text is a number without an exponent that fits a DECIMAL.
func parseDecimal(text string) (_ mapping.Decimal, digits int) {
	whole, fraction, _ := strings.Cut(text, ".")
	digits = len(strings.TrimPrefix(whole, "-")) + len(fraction)
	n, ok := new(big.Int).SetString(whole+fraction, 10)
	if !ok || digits > decimalDigits {
		return mapping.Decimal{}, 0
	}
	return mapping.NewDecimal(uint8(digits), uint8(len(fraction)), hugeInt(n)), digits
}

func hugeInt(n *big.Int) mapping.HugeInt {
	lower := new(big.Int).And(n, new(big.Int).SetUint64(math.MaxUint64))
	return mapping.NewHugeInt(lower.Uint64(), new(big.Int).Rsh(n, 64).Int64())
}

func listValue(raw json.RawMessage, as op.ParamType, depth int) (mapping.Value, error) {
	var elements []json.RawMessage
	if err := json.Unmarshal(raw, &elements); err != nil {
		return mapping.Value{}, err
	}
	values := make([]mapping.Value, 0, len(elements))
	defer func() { destroyRaw(values) }()
	var common *Type
	for _, element := range elements {
		value, err := toValue(element, as, depth+1)
		if err != nil {
			return mapping.Value{}, err
		}
		values = append(values, value)
		if common, err = widen(common, describe(mapping.GetValueType(value))); err != nil {
			return mapping.Value{}, err
		}
	}
	if common == nil {
		common = &Type{ID: typeOf[as]}
	}
	elementType := common.create()
	defer mapping.DestroyLogicalType(&elementType)
	return checked(mapping.CreateListValue(elementType, values))
}

var typeOf = map[op.ParamType]TypeID{
	"": SQLNull, op.String: Varchar, op.Integer: Integer, op.Number: Double,
	op.Boolean: Boolean, op.Date: Date, op.Timestamp: Timestamp, op.UUID: UUID,
}

var (
	errMixedArray = errors.New("the elements of an array must all be of one kind; " +
		"pass mixed JSON as a string, and cast that to JSON")
	errNoType = errors.New("DuckDB has no type for this value: pass it as a string, and cast that")
)

// numberTypes is ordered so that each type holds the values of those before it.
var numberTypes = []TypeID{Integer, BigInt, HugeInt, BigNum, Double}

// widen returns the type that holds values of both a and b.
func widen(a, b *Type) (*Type, error) {
	if a == nil || a.ID == SQLNull {
		return b, nil
	}
	isNumber := func(t *Type) bool { return t.ID == Decimal || slices.Contains(numberTypes, t.ID) }
	switch {
	case b.ID == SQLNull:
		return a, nil
	case isNumber(a) && isNumber(b) && (a.ID == Decimal || b.ID == Decimal):
		return &Type{ID: Double}, nil
	case isNumber(a) && isNumber(b):
		return &Type{ID: numberTypes[max(slices.Index(numberTypes, a.ID), slices.Index(numberTypes, b.ID))]}, nil
	case a.ID != b.ID:
		return nil, errMixedArray
	}
	for i, child := range b.Children {
		at := i
		if a.ID == Struct { // objects may differ in their keys and in the order of them
			at = slices.Index(a.Names, b.Names[i])
			if at < 0 {
				a.Names, a.Children = append(a.Names, b.Names[i]), append(a.Children, child)
				continue
			}
		}
		var err error
		if a.Children[at], err = widen(a.Children[at], child); err != nil {
			return nil, err
		}
	}
	return a, nil
}

func structValue(raw json.RawMessage, depth int) (mapping.Value, error) {
	var (
		fields = Type{ID: Struct}
		values []mapping.Value
	)
	defer func() { destroyRaw(values) }()
	decoder := json.NewDecoder(bytes.NewReader(raw))
	_, _ = decoder.Token() // the brace
	for decoder.More() {
		key, _ := decoder.Token()
		var member json.RawMessage
		if err := decoder.Decode(&member); err != nil {
			return mapping.Value{}, err
		}
		name, _ := key.(string)
		if name == "" || slices.ContainsFunc(fields.Names,
			func(other string) bool { return strings.EqualFold(name, other) }) {
			return mapping.Value{}, fmt.Errorf("the key %q is empty or repeated, which a STRUCT does not allow", name)
		}
		if strings.ContainsRune(name, 0) {
			return mapping.Value{}, fmt.Errorf("the key %q holds a NUL character, which a STRUCT does not allow: "+
				"pass the object as a string", name)
		}
		value, err := toValue(member, "", depth+1)
		if err != nil {
			return mapping.Value{}, err
		}
		values = append(values, value)
		fields.Names, fields.Children = append(fields.Names, name),
			append(fields.Children, describe(mapping.GetValueType(value)))
	}
	if len(values) == 0 {
		return mapping.Value{}, errNoType
	}
	structType := fields.create()
	defer mapping.DestroyLogicalType(&structType)
	return checked(mapping.CreateStructValue(structType, values))
}

func checked(value mapping.Value) (mapping.Value, error) {
	if value.Ptr == nil {
		return value, errNoType
	}
	return value, nil
}
