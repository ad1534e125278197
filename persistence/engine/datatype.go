package engine

import (
	"fmt"

	bindings "github.com/duckdb/duckdb-go-bindings"
	"github.com/duckdb/duckdb-go/v2/mapping"
)

// dataType is a DuckDB type copied into Go, so that it is read once per result.
type dataType struct {
	id    mapping.Type
	alias string
	// children are a list's element, a map's key and value, or the members of
	// a struct or union, which have names.
	children []*dataType
	names    []string
	// storage is the integer type that holds a DECIMAL or an ENUM.
	storage      mapping.Type
	width, scale uint8
	arraySize    int
}

// describe copies a type, which stays the caller's.
func describe(t mapping.LogicalType) *dataType {
	d := &dataType{id: mapping.GetTypeId(t), alias: mapping.LogicalTypeGetAlias(t)}
	add := func(child mapping.LogicalType) {
		d.children = append(d.children, describe(child))
		mapping.DestroyLogicalType(&child)
	}
	switch d.id {
	case mapping.TypeDecimal:
		d.storage, d.width, d.scale = mapping.DecimalInternalType(t), mapping.DecimalWidth(t), mapping.DecimalScale(t)
	case mapping.TypeEnum:
		d.storage = mapping.EnumInternalType(t)
	case mapping.TypeList:
		add(mapping.ListTypeChildType(t))
	case mapping.TypeArray:
		d.arraySize = int(mapping.ArrayTypeArraySize(t))
		add(mapping.ArrayTypeChildType(t))
	case mapping.TypeMap:
		add(mapping.MapTypeKeyType(t))
		add(mapping.MapTypeValueType(t))
	case mapping.TypeStruct:
		for i := range mapping.StructTypeChildCount(t) {
			d.names = append(d.names, mapping.StructTypeChildName(t, i))
			add(mapping.StructTypeChildType(t, i))
		}
	case mapping.TypeUnion:
		for i := range mapping.UnionTypeMemberCount(t) {
			add(mapping.UnionTypeMemberType(t, i))
		}
	}
	return d
}

// create is the reverse of describe, for the types that parameters can have.
func (d *dataType) create() mapping.LogicalType {
	children := make([]mapping.LogicalType, len(d.children))
	for i, child := range d.children {
		children[i] = child.create()
		defer mapping.DestroyLogicalType(&children[i])
	}
	switch d.id {
	case mapping.TypeDecimal:
		return mapping.CreateDecimalType(d.width, d.scale)
	case mapping.TypeList:
		return mapping.CreateListType(children[0])
	case mapping.TypeStruct:
		return mapping.CreateStructType(children, d.names)
	}
	return mapping.CreateLogicalType(d.id)
}

var typeNames = map[mapping.Type]string{
	mapping.TypeSQLNull: `"NULL"`, mapping.TypeBoolean: "BOOLEAN",
	mapping.TypeTinyInt: "TINYINT", mapping.TypeSmallInt: "SMALLINT", mapping.TypeInteger: "INTEGER",
	mapping.TypeBigInt: "BIGINT", mapping.TypeHugeInt: "HUGEINT", mapping.TypeBigNum: "BIGNUM",
	mapping.TypeUTinyInt: "UTINYINT", mapping.TypeUSmallInt: "USMALLINT", mapping.TypeUInteger: "UINTEGER",
	mapping.TypeUBigInt: "UBIGINT", mapping.TypeUHugeInt: "UHUGEINT",
	mapping.TypeFloat: "FLOAT", mapping.TypeDouble: "DOUBLE",
	mapping.TypeDate: "DATE", mapping.TypeTime: "TIME", mapping.TypeTimeNS: "TIME_NS", mapping.TypeTimeTZ: "TIME WITH TIME ZONE",
	mapping.TypeTimestamp: "TIMESTAMP", mapping.TypeTimestampS: "TIMESTAMP_S", mapping.TypeTimestampMS: "TIMESTAMP_MS",
	mapping.TypeTimestampNS: "TIMESTAMP_NS", mapping.TypeTimestampTZ: "TIMESTAMP WITH TIME ZONE",
	bindings.TypeTimestampTZNS: "TIMESTAMPTZ_NS", mapping.TypeInterval: "INTERVAL",
	mapping.TypeVarchar: "VARCHAR", mapping.TypeBlob: "BLOB", mapping.TypeBit: "BIT", mapping.TypeUUID: "UUID",
	mapping.TypeVariant: "VARIANT",
}

// name returns the type as DuckDB spells it, or "" if only DuckDB can.
func (d *dataType) name() string {
	switch {
	case d.alias != "":
		return d.alias
	case d.id == mapping.TypeDecimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", d.width, d.scale)
	case d.id == mapping.TypeList && d.children[0].name() != "":
		return d.children[0].name() + "[]"
	}
	return typeNames[d.id]
}
