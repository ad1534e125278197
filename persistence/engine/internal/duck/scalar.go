package duck

/*

void herdRunScalar(void *info, void *input, void *output);
*/
import "C"

import (
	"fmt"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2/mapping"
)

// Scalar computes a function for each row of a chunk of arguments. DuckDB calls it on many threads at once.
type Scalar func(arguments Chunk, result Vector) error

// DefineScalar gives every connection a function of any arguments, NULLs
// included. It is volatile, so DuckDB calls it for each row and never ahead of time.
func (c Conn) DefineScalar(name string, returns TypeID, run Scalar) error {
	result := mapping.CreateLogicalType(returns)
	defer mapping.DestroyLogicalType(&result)
	return c.defineScalar(name, result, run)
}

// DefineScalarOf is [Conn.DefineScalar] for a function that returns any type, given as SQL.
func (c Conn) DefineScalarOf(name, returns string, run Scalar) error {
	p, err := c.Prepare("SELECT CAST(NULL AS " + returns + ")")
	if err != nil {
		return err
	}
	defer p.Close()
	result := mapping.PreparedStatementColumnLogicalType(p.raw, 0)
	defer mapping.DestroyLogicalType(&result)
	return c.defineScalar(name, result, run)
}

func (c Conn) defineScalar(name string, result mapping.LogicalType, run Scalar) error {
	function := mapping.CreateScalarFunction()
	defer mapping.DestroyScalarFunction(&function)
	argument := mapping.CreateLogicalType(mapping.TypeAny)
	defer mapping.DestroyLogicalType(&argument)

	mapping.ScalarFunctionSetName(function, name)
	mapping.ScalarFunctionSetVarargs(function, argument)
	mapping.ScalarFunctionSetReturnType(function, result)
	mapping.ScalarFunctionSetSpecialHandling(function)
	mapping.ScalarFunctionSetVolatile(function)
	mapping.ScalarFunctionSetFunction(function, C.herdRunScalar)
	mapping.ScalarFunctionSetExtraInfo(function, retain(run), nil) // never released, as DuckDB cannot remove a function
	if mapping.RegisterScalarFunction(c.raw, function) == mapping.StateError {
		return fmt.Errorf("DuckDB refuses the function %s", name)
	}
	return nil
}

//export herdRunScalar
func herdRunScalar(rawInfo, input, output unsafe.Pointer) {
	info := mapping.FunctionInfo{Ptr: rawInfo}
	run := retained(mapping.ScalarFunctionGetExtraInfo(info)).(Scalar)
	if err := run(Chunk{mapping.DataChunk{Ptr: input}}, newVector(mapping.Vector{Ptr: output})); err != nil {
		mapping.ScalarFunctionSetError(info, err.Error())
	}
}
