package duck

import (
	"fmt"
	"sync"

	bindings "github.com/duckdb/duckdb-go-bindings"
	"github.com/duckdb/duckdb-go/v2/mapping"
)

// TypeID is the kind of a type.
type TypeID = mapping.Type

// The kinds that a result can hold.
const (
	SQLNull       = mapping.TypeSQLNull
	Boolean       = mapping.TypeBoolean
	TinyInt       = mapping.TypeTinyInt
	SmallInt      = mapping.TypeSmallInt
	Integer       = mapping.TypeInteger
	BigInt        = mapping.TypeBigInt
	HugeInt       = mapping.TypeHugeInt
	BigNum        = mapping.TypeBigNum
	UTinyInt      = mapping.TypeUTinyInt
	USmallInt     = mapping.TypeUSmallInt
	UInteger      = mapping.TypeUInteger
	UBigInt       = mapping.TypeUBigInt
	UHugeInt      = mapping.TypeUHugeInt
	Float         = mapping.TypeFloat
	Double        = mapping.TypeDouble
	Decimal       = mapping.TypeDecimal
	Date          = mapping.TypeDate
	Time          = mapping.TypeTime
	TimeNS        = mapping.TypeTimeNS
	TimeTZ        = mapping.TypeTimeTZ
	Timestamp     = mapping.TypeTimestamp
	TimestampS    = mapping.TypeTimestampS
	TimestampMS   = mapping.TypeTimestampMS
	TimestampNS   = mapping.TypeTimestampNS
	TimestampTZ   = mapping.TypeTimestampTZ
	TimestampTZNS = bindings.TypeTimestampTZNS
	Interval      = mapping.TypeInterval
	Varchar       = mapping.TypeVarchar
	Blob          = mapping.TypeBlob
	Bit           = mapping.TypeBit
	UUID          = mapping.TypeUUID
	Enum          = mapping.TypeEnum
	List          = mapping.TypeList
	Array         = mapping.TypeArray
	Map           = mapping.TypeMap
	Struct        = mapping.TypeStruct
	Union         = mapping.TypeUnion
	Variant       = mapping.TypeVariant
	Geometry      = mapping.TypeGeometry
)

// Type is a DuckDB type copied into Go, so that it is read once for a result.
type Type struct {
	ID    TypeID
	Alias string
	// Children are a list's element, a map's key and value, or the members of a
	// union or a struct, which have Names.
	Children []*Type
	Names    []string
	// Storage is the integer type that holds a DECIMAL or an ENUM.
	Storage      TypeID
	Width, Scale uint8
	ArraySize    int
}

// describe copies a type, which stays the caller's.
func describe(t mapping.LogicalType) *Type {
	d := &Type{ID: mapping.GetTypeId(t), Alias: mapping.LogicalTypeGetAlias(t)}
	add := func(child mapping.LogicalType) {
		d.Children = append(d.Children, describe(child))
		mapping.DestroyLogicalType(&child)
	}
	switch d.ID {
	case Decimal:
		d.Storage, d.Width, d.Scale = mapping.DecimalInternalType(t), mapping.DecimalWidth(t), mapping.DecimalScale(t)
	case Enum:
		d.Storage = mapping.EnumInternalType(t)
	case List:
		add(mapping.ListTypeChildType(t))
	case Array:
		d.ArraySize = int(mapping.ArrayTypeArraySize(t))
		add(mapping.ArrayTypeChildType(t))
	case Map:
		add(mapping.MapTypeKeyType(t))
		add(mapping.MapTypeValueType(t))
	case Struct:
		for i := range mapping.StructTypeChildCount(t) {
			d.Names = append(d.Names, mapping.StructTypeChildName(t, i))
			add(mapping.StructTypeChildType(t, i))
		}
	case Union:
		for i := range mapping.UnionTypeMemberCount(t) {
			d.Names = append(d.Names, mapping.UnionTypeMemberName(t, i))
			add(mapping.UnionTypeMemberType(t, i))
		}
	}
	return d
}

// create is the reverse of describe, for any type without an ENUM.
func (d *Type) create() mapping.LogicalType {
	children := make([]mapping.LogicalType, len(d.Children))
	for i, child := range d.Children {
		children[i] = child.create()
		defer mapping.DestroyLogicalType(&children[i])
	}
	switch d.ID {
	case Variant:
		return mapping.ColumnLogicalType(specimens(), 0)
	case Decimal:
		return mapping.CreateDecimalType(d.Width, d.Scale)
	case List:
		return mapping.CreateListType(children[0])
	case Struct:
		if len(children) == 0 {
			return mapping.ColumnLogicalType(specimens(), 1)
		}
		return mapping.CreateStructType(children, d.Names)
	case Array:
		return mapping.CreateArrayType(children[0], mapping.IdxT(d.ArraySize))
	case Map:
		return mapping.CreateMapType(children[0], children[1])
	case Union:
		return mapping.CreateUnionType(children, d.Names)
	}
	t := mapping.CreateLogicalType(d.ID)
	if d.Alias != "" {
		mapping.LogicalTypeSetAlias(t, d.Alias)
	}
	return t
}

// specimens has the types that the C API cannot make: a VARIANT, and a struct without fields.
var specimens = sync.OnceValue(func() *mapping.Result {
	db, err := Open("", map[string]string{"threads": "1", "async_threads": "0"})
	if err != nil {
		panic(err) // it touches no file
	}
	defer db.Close()
	c := db.Connect()
	defer c.Close()
	result := new(mapping.Result)
	bindings.Query(c.raw, "SELECT NULL::VARIANT, {}", result)
	return result
})

var typeNames = map[TypeID]string{
	SQLNull: `"NULL"`, Boolean: "BOOLEAN",
	TinyInt: "TINYINT", SmallInt: "SMALLINT", Integer: "INTEGER",
	BigInt: "BIGINT", HugeInt: "HUGEINT", BigNum: "BIGNUM",
	UTinyInt: "UTINYINT", USmallInt: "USMALLINT", UInteger: "UINTEGER",
	UBigInt: "UBIGINT", UHugeInt: "UHUGEINT",
	Float: "FLOAT", Double: "DOUBLE",
	Date: "DATE", Time: "TIME", TimeNS: "TIME_NS", TimeTZ: "TIME WITH TIME ZONE",
	Timestamp: "TIMESTAMP", TimestampS: "TIMESTAMP_S", TimestampMS: "TIMESTAMP_MS",
	TimestampNS: "TIMESTAMP_NS", TimestampTZ: "TIMESTAMP WITH TIME ZONE",
	TimestampTZNS: "TIMESTAMPTZ_NS", Interval: "INTERVAL",
	Varchar: "VARCHAR", Blob: "BLOB", Bit: "BIT", UUID: "UUID",
	Variant: "VARIANT",
}

// Name returns the type as DuckDB spells it, or "" if only DuckDB can.
func (d *Type) Name() string {
	switch {
	case d.Alias != "":
		return d.Alias
	case d.ID == Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", d.Width, d.Scale)
	case d.ID == List && d.Children[0].Name() != "":
		return d.Children[0].Name() + "[]"
	}
	return typeNames[d.ID]
}

// IsNumber reports whether the type is an integer, a float or a decimal.
func (d *Type) IsNumber() bool {
	switch d.ID {
	case TinyInt, SmallInt, Integer, BigInt, HugeInt, BigNum, UTinyInt, USmallInt, UInteger, UBigInt, UHugeInt, Float,
		Double, Decimal:
		return true
	}
	return false
}
