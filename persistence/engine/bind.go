package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/duckherd/duckherd/actors/task"
)

// bind gives the statement those of params that it names.
func (p prepared) bind(params []task.Param) error {
	for i := range mapping.NParams(p.raw) {
		name := mapping.ParameterName(p.raw, i+1)
		at := slices.IndexFunc(params, func(param task.Param) bool { return strings.EqualFold(param.Name, name) })
		if name == "" {
			return fmt.Errorf("the SQL skips parameter $%d: number parameters from 1, without gaps", i+1)
		}
		if at < 0 && !isNumber(strings.TrimPrefix(name, "_")) {
			continue // DuckDB looks for a variable of that name
		} else if at < 0 {
			return fmt.Errorf("the SQL uses the parameter $%s, but params has no value for it", strings.TrimPrefix(name, "_"))
		}
		value, err := paramValue(params[at], mapping.ParamType(p.raw, i+1))
		if err != nil {
			return fmt.Errorf("parameter $%s: %w", strings.TrimPrefix(name, "_"), err)
		}
		mapping.BindValue(p.raw, i+1, value)
		mapping.DestroyValue(&value)
	}
	return nil
}

// usesAll fails if the statement has no place for one of params.
func (p prepared) usesAll(params []task.Param) error {
	for _, param := range params {
		var index mapping.IdxT
		if mapping.BindParameterIndex(p.raw, &index, param.Name) == mapping.StateError {
			return unusedParam(param.Name)
		}
	}
	return nil
}
