package plan

import "encoding/json"

// operator is a node as DuckDB serialises it.
type operator struct {
	Type     string
	Children []operator
	// Expressions is a list of them, or for VALUES a list of such lists.
	Expressions json.RawMessage
	TableIndex  int `json:"table_index"`

	// These are of a scan.
	Names         []string
	ReturnedTypes []Type `json:"returned_types"`
	QName         qualifiedName
	View          qualifiedName            `json:"source_name"`
	Data          catalogEntry             `json:"function_data"`
	ColumnIndexes []struct{ Index uint64 } `json:"column_indexes"`
	Parameters    []value
	Projected     []int `json:"projected_input"`

	// These are of a join.
	JoinType   string `json:"join_type"`
	Condition  *expression
	Conditions []struct {
		Left, Right expression
		Comparison  string
	}
	LeftMap  []int `json:"left_projection_map"`
	RightMap []int `json:"right_projection_map"`

	Groups            []expression
	GroupingSets      [][]int           `json:"grouping_sets"`
	GroupingFunctions []json.RawMessage `json:"grouping_functions"`
	Orders            []ordering
	OrderBy           struct{ Orders []ordering } `json:"order_by"`
	DistinctTargets   []expression                `json:"distinct_targets"`
	Limit             bound                       `json:"limit_val"`
	Offset            bound                       `json:"offset_val"`
	FilterMap         []int                       `json:"projection_map"`
	OrderMap          []int                       `json:"projections"`
	All               bool                        `json:"setop_all"`
	CTEName           string
	CTEIndex          int    `json:"cte_index"`
	ChunkTypes        []Type `json:"chunk_types"`
	EmptyTypes        []Type `json:"return_types"`

	write
}

type catalogEntry struct {
	Name qualifiedName `json:"qualified_name"`
}

type bound struct {
	Type  string
	Value int64 `json:"constant_integer"`
}

func (o *operator) expressions() (all []expression) {
	_ = json.Unmarshal(o.Expressions, &all) // a member of an unforeseen shape is one that is not used
	return all
}
