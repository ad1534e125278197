package duck

/*
#include <stdint.h>
#include <stdlib.h>

void herdBindTable(void *info);
void herdStartTable(void *info);
void herdFillTable(void *info, void *output);
void herdNameTable(void *info, char *name, void *data);
void herdRelease(void *data);
*/
import "C"

import (
	"fmt"
	"runtime/cgo"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2/mapping"
)

// TableFunction is a function for FROM clauses.
type TableFunction struct {
	Name string
	// Arguments counts those without a name. They are declared as ANY, so that
	// an extension can add a function of the same name, which is then preferred.
	Arguments int
	Options   []string
	// Bind is called whenever a statement that uses the function is bound.
	Bind func(Binding) (Table, error)

	// packed is set for [Conn.Feed], whose columns have types that no ID describes, and are always all filled.
	packed []*Type
}

// Binding is the values that a [TableFunction] is called with, as text. NULL is "".
type Binding struct {
	// Connection is the [Conn.ID] of the connection that binds it.
	Connection uint64
	Arguments  []string
	// Options has those that were given. One that is no list has one element.
	Options map[string][]string
}

// Table is the result of a [TableFunction], before it is read.
type Table struct {
	Names []string
	Types []TypeID
	// Start begins to read some of the columns, in the order given.
	Start func(columns []int) (Scan, error)
}

// Scan yields a table's rows, on one thread at a time.
type Scan interface {
	// Fill writes up to [ChunkRows] rows, and none at the end.
	Fill(columns []Vector) (rows int, err error)
	Close()
}

// DefineTable gives every connection a table function.
func (c Conn) DefineTable(f TableFunction) error {
	function, anyType := mapping.CreateTableFunction(), mapping.CreateLogicalType(mapping.TypeAny)
	defer mapping.DestroyTableFunction(&function)
	defer mapping.DestroyLogicalType(&anyType)
	mapping.TableFunctionSetName(function, f.Name)
	for range f.Arguments {
		mapping.TableFunctionAddParameter(function, anyType)
	}
	for _, option := range f.Options {
		mapping.TableFunctionAddNamedParameter(function, option, anyType)
	}
	mapping.TableFunctionSupportsProjectionPushdown(function, f.packed == nil)
	mapping.TableFunctionSetExtraInfo(function, retain(f), C.herdRelease)
	mapping.TableFunctionSetBind(function, C.herdBindTable)
	mapping.TableFunctionSetInit(function, C.herdStartTable)
	mapping.TableFunctionSetFunction(function, C.herdFillTable)
	if mapping.RegisterTableFunction(c.raw, function) == mapping.StateError {
		return fmt.Errorf("DuckDB refuses the function %s", f.Name)
	}
	return nil
}

// Feed runs SQL in which feed() is a table of the blocks that next returns, up
// to one without rows. Its columns are c0, c1 and so on, of [Type.Packed] types.
// The function cannot be removed, so the database must be closed afterwards.
func (c Conn) Feed(sql string, types []*Type, next func() (Block, error)) error {
	table := Table{Start: func([]int) (Scan, error) { return feed{types, next}, nil }}
	for i := range types {
		table.Names = append(table.Names, fmt.Sprint("c", i))
	}
	bind := func(Binding) (Table, error) { return table, nil }
	if err := c.DefineTable(TableFunction{Name: "feed", Bind: bind, packed: types}); err != nil {
		return err
	}
	return c.Exec(sql)
}

// feed is the [Scan] of [Conn.Feed].
type feed struct {
	types []*Type
	next  func() (Block, error)
}

func (f feed) Fill(columns []Vector) (int, error) {
	block, err := f.next()
	if err != nil || block.Rows == 0 {
		return 0, err
	}
	u := unpacker(block.Bytes)
	for i, t := range f.types {
		u.vector(columns[i], t, block.Rows)
	}
	return block.Rows, nil
}

func (feed) Close() {}

// ReadNamesWith has a name in a FROM clause that is no table, and that none of
// DuckDB's own readers takes, passed to the table function that reader returns, if any.
func (db *Database) ReadNamesWith(reader func(name string) (function string)) {
	mapping.AddReplacementScan(db.raw, C.herdNameTable, retain(reader), C.herdRelease)
}

// retain lets DuckDB hold a value until it calls herdRelease.
func retain(value any) unsafe.Pointer {
	data := C.malloc(C.sizeof_uintptr_t)
	*(*cgo.Handle)(data) = cgo.NewHandle(value)
	return data
}

func retained(data unsafe.Pointer) any { return (*cgo.Handle)(data).Value() }

//export herdRelease
func herdRelease(data unsafe.Pointer) {
	if scan, ok := retained(data).(Scan); ok {
		scan.Close()
	}
	(*cgo.Handle)(data).Delete()
	C.free(data)
}

//export herdNameTable
func herdNameTable(rawInfo unsafe.Pointer, rawName *C.char, data unsafe.Pointer) {
	info, name := mapping.ReplacementScanInfo{Ptr: rawInfo}, C.GoString(rawName)
	if function := retained(data).(func(string) string)(name); function != "" {
		argument := Text(name)
		defer argument.Discard()
		mapping.ReplacementScanSetFunctionName(info, function)
		mapping.ReplacementScanAddParameter(info, argument.raw)
	}
}

//export herdBindTable
func herdBindTable(rawInfo unsafe.Pointer) {
	info := mapping.BindInfo{Ptr: rawInfo}
	f := retained(mapping.BindGetExtraInfo(info)).(TableFunction)
	var context mapping.ClientContext
	mapping.TableFunctionGetClientContext(info, &context)
	defer mapping.DestroyClientContext(&context)

	binding := Binding{
		Connection: uint64(mapping.ClientContextGetConnectionId(context)), Options: map[string][]string{},
	}
	for i := range mapping.BindGetParameterCount(info) {
		binding.Arguments = append(binding.Arguments, consumeText(mapping.BindGetParameter(info, i)))
	}
	for _, option := range f.Options {
		if value := mapping.BindGetNamedParameter(info, option); value.Ptr != nil {
			binding.Options[option] = consumeTexts(value)
		}
	}
	table, err := f.Bind(binding)
	if err != nil {
		mapping.BindSetError(info, err.Error())
		return
	}
	for i, name := range table.Names {
		var t mapping.LogicalType
		if f.packed != nil {
			t = f.packed[i].create()
		} else {
			t = mapping.CreateLogicalType(table.Types[i])
		}
		mapping.BindAddResultColumn(info, name, t)
		mapping.DestroyLogicalType(&t)
	}
	mapping.BindSetBindData(info, retain(table), C.herdRelease)
}

func consumeText(value mapping.Value) string {
	defer mapping.DestroyValue(&value)
	if mapping.IsNullValue(value) {
		return ""
	}
	return mapping.GetVarchar(value)
}

func consumeTexts(value mapping.Value) []string {
	if mapping.GetTypeId(mapping.GetValueType(value)) != List {
		return []string{consumeText(value)}
	}
	defer mapping.DestroyValue(&value)
	texts := make([]string, max(mapping.GetListSize(value), 1))
	for i := range mapping.GetListSize(value) {
		texts[i] = consumeText(mapping.GetListChild(value, i))
	}
	return texts
}

//export herdStartTable
func herdStartTable(rawInfo unsafe.Pointer) {
	info := mapping.InitInfo{Ptr: rawInfo}
	columns := make([]int, mapping.InitGetColumnCount(info))
	for i := range columns {
		columns[i] = int(mapping.InitGetColumnIndex(info, mapping.IdxT(i)))
	}
	scan, err := retained(mapping.InitGetBindData(info)).(Table).Start(columns)
	if err != nil {
		mapping.InitSetError(info, err.Error())
		return
	}
	mapping.InitSetMaxThreads(info, 1)
	mapping.InitSetInitData(info, retain(scan), C.herdRelease)
}

//export herdFillTable
func herdFillTable(rawInfo, output unsafe.Pointer) {
	info, chunk := mapping.FunctionInfo{Ptr: rawInfo}, Chunk{mapping.DataChunk{Ptr: output}}
	columns := make([]Vector, chunk.Width())
	for i := range columns {
		columns[i] = chunk.Column(i)
	}
	rows, err := retained(mapping.FunctionGetInitData(info)).(Scan).Fill(columns)
	if err != nil {
		mapping.FunctionSetError(info, err.Error())
		return
	}
	chunk.SetSize(rows)
}
