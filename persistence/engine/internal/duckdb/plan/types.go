package plan

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// Type is a SQL type.
type Type struct {
	// ID is its name without any parameters, and SQL all of it, or "" if it cannot be spelled.
	ID, SQL string
	// Width is the digits of a DECIMAL, and Scale its decimal places.
	Width, Scale int
}

// The ids of some types.
const (
	Boolean = "BOOLEAN"
	Varchar = "VARCHAR"
	Enum    = "ENUM"
	Date    = "DATE"
	Decimal = "DECIMAL"
	Float   = "FLOAT"
	Double  = "DOUBLE"
)

var (
	integerTypes = sqltext.Words("TINYINT SMALLINT INTEGER BIGINT HUGEINT UTINYINT USMALLINT UINTEGER UBIGINT UHUGEINT")
	boolean      = Type{ID: Boolean, SQL: Boolean}
)

// IsText reports whether the type is a VARCHAR or an ENUM.
func (t Type) IsText() bool { return t.ID == Varchar || t.ID == Enum }

// IsInteger reports whether the type is one of whole numbers.
func (t Type) IsInteger() bool { return integerTypes[t.ID] }

// IsFloat reports whether the type is a FLOAT or a DOUBLE.
func (t Type) IsFloat() bool { return t.ID == Float || t.ID == Double }

// IsNumber reports whether the type is one of numbers.
func (t Type) IsNumber() bool { return t.IsInteger() || t.IsFloat() || t.ID == Decimal }

// IsTimestamp reports whether the type has a day and a time of day.
func (t Type) IsTimestamp() bool { return strings.HasPrefix(t.ID, "TIMESTAMP") }

// UnmarshalJSON reads a type as DuckDB serialises it.
func (t *Type) UnmarshalJSON(encoded []byte) error {
	*t = typeOf(gjson.ParseBytes(encoded))
	return nil
}

func typeOf(encoded gjson.Result) Type {
	t, info := Type{ID: encoded.Get("id").Str}, encoded.Get("type_info")
	switch {
	case t.ID == Decimal:
		t.Width, t.Scale = int(info.Get("width").Int()), int(info.Get("scale").Int())
		t.SQL = fmt.Sprintf("DECIMAL(%d,%d)", t.Width, t.Scale)
	case t.ID == Enum:
		quote := func(label gjson.Result) string { return sqltext.Literal(label.Str) }
		t.SQL = "ENUM(" + sqltext.List(info.Get("values").Array(), quote) + ")"
	case t.ID == "LIST":
		if element := typeOf(info.Get("child_type")); element.SQL != "" {
			t.SQL = element.SQL + "[]"
		}
	case t.ID == "NULL":
	case t.ID == Varchar && info.Get("alias").Str == "JSON":
		t.ID, t.SQL = "JSON", "JSON"
	case !info.Exists(), t.ID == Varchar && info.Get("alias").Str == "":
		t.SQL = t.ID
	}
	return t
}

// value is a constant as DuckDB serialises it.
type value struct {
	Type   Type
	IsNull bool `json:"is_null"`
	Value  json.RawMessage
}

func (v value) expr() *Expr {
	e, stored := &Expr{Op: Constant, Type: v.Type, Null: v.IsNull}, gjson.ParseBytes(v.Value)
	if v.Type.ID == Varchar {
		e.Text = stored.Str
	}
	for _, element := range stored.Get("children").Array() {
		name := strings.TrimSuffix(v.Type.SQL, "[]")
		inner := value{Type{ID: name, SQL: name}, element.Get("is_null").Bool(), []byte(element.Get("value").Raw)}
		e.Args = append(e.Args, inner.expr())
	}
	switch literal := literalOf(v.Type, stored); {
	case v.IsNull && v.Type.SQL == "":
		e.literal = "NULL"
	case v.IsNull:
		e.literal = "CAST(NULL AS " + v.Type.SQL + ")"
	case v.Type.ID == "LIST" && v.Type.SQL != "":
		e.Op, e.Name = Call, "list_value"
	case literal == "" || v.Type.SQL == "":
		e.Op = Unknown
	default:
		e.literal = literal + "::" + v.Type.SQL
		if v.Type.IsNumber() {
			e.Label = sqltext.Unquote(literal)
		} else if v.Type.ID == Varchar {
			e.Label = literal
		}
	}
	return e
}

// literalOf returns SQL that casts to a stored value, or "".
func literalOf(t Type, stored gjson.Result) string {
	switch {
	case t.ID == Varchar && !strings.ContainsRune(stored.Str, 0):
		return sqltext.Literal(stored.Str)
	case t.IsInteger():
		return sqltext.Literal(integerOf(stored).String())
	case t.ID == Decimal:
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Scale)), nil)
		return sqltext.Literal(new(big.Rat).SetFrac(integerOf(stored), unit).FloatString(t.Scale))
	case t.IsFloat() && stored.Type == gjson.Number, t == boolean && stored.IsBool():
		return sqltext.Literal(stored.Raw)
	case t.ID == Date && stored.Type == gjson.Number:
		return "(DATE '1970-01-01' + " + stored.Raw + ")"
	case t.ID == "TIMESTAMP" && stored.Type == gjson.Number:
		return "system.main.make_timestamp(" + stored.Raw + ")"
	case t.ID == "TIMESTAMP WITH TIME ZONE" && stored.Type == gjson.Number:
		return "(system.main.to_timestamp(0) + system.main.to_microseconds(" + stored.Raw + "))"
	case t.ID == "INTERVAL":
		return fmt.Sprintf("'%d months %d days %d microseconds'", stored.Get("months").Int(), stored.Get("days").Int(),
			stored.Get("micros").Int())
	}
	return ""
}

func integerOf(stored gjson.Result) *big.Int {
	part := func(digits gjson.Result) *big.Int {
		n := new(big.Int)
		n.SetString(digits.Raw, 10)
		return n
	}
	if !stored.IsObject() {
		return part(stored)
	}
	upper := part(stored.Get("upper"))
	return upper.Add(upper.Lsh(upper, 64), part(stored.Get("lower")))
}
