package duck

/*

void herdBindFeed(void *info);
void herdRelease(void *data);
void herdInitFeed(void *info);
void herdRunFeed(void *info, void *output);
*/
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2/mapping"
)

type feed struct {
	types []*Type
	next  func() (Block, error)
}

// Feed runs SQL in which feed() is a table of the blocks that next returns, up
// to one without rows. Its columns are c0, c1 and so on, of [Type.Packed] types.
// The function cannot be removed, so the database must be closed afterwards.
func (c Conn) Feed(sql string, types []*Type, next func() (Block, error)) error {

	function := mapping.CreateTableFunction()
	defer mapping.DestroyTableFunction(&function)
	mapping.TableFunctionSetName(function, "feed")
	mapping.TableFunctionSetExtraInfo(function, retain(feed{types, next}), C.herdRelease)
	mapping.TableFunctionSetBind(function, C.herdBindFeed)
	mapping.TableFunctionSetInit(function, C.herdInitFeed)
	mapping.TableFunctionSetFunction(function, C.herdRunFeed)
	if mapping.RegisterTableFunction(c.raw, function) == mapping.StateError {
		return errors.New("DuckDB refuses the function feed")
	}
	return c.Exec(sql)
}

//export herdBindFeed
func herdBindFeed(raw unsafe.Pointer) {
	info := mapping.BindInfo{Ptr: raw}
	for i, t := range retained(mapping.BindGetExtraInfo(info)).(feed).types {
		logical := t.create()
		mapping.BindAddResultColumn(info, fmt.Sprint("c", i), logical)
		mapping.DestroyLogicalType(&logical)
	}
}

//export herdInitFeed
func herdInitFeed(raw unsafe.Pointer) { mapping.InitSetMaxThreads(mapping.InitInfo{Ptr: raw}, 1) }

//export herdRunFeed
func herdRunFeed(raw, output unsafe.Pointer) {
	info := mapping.FunctionInfo{Ptr: raw}
	f := retained(mapping.FunctionGetExtraInfo(info)).(feed)
	if block, err := f.next(); err != nil {
		mapping.FunctionSetError(info, err.Error())
	} else if block.Rows > 0 {
		Chunk{mapping.DataChunk{Ptr: output}}.Unpack(block, f.types)
	}
}
