package plan

import "slices"

// write is the members of an operator that changes a table.
type write struct {
	Info  catalogEntry
	Table struct {
		catalogEntry
		Columns struct{ Columns []tableColumn }
	} `json:"table_info"`
	// Updated has the stored columns that an UPDATE sets.
	Updated []int `json:"columns"`
	RowID   int   `json:"row_id_start"`
	Actions []struct {
		Key   string
		Value []struct {
			Type        string `json:"action_type"`
			Condition   *expression
			Columns     []int
			Expressions []expression
		}
	}
}

type tableColumn struct {
	Name, Category string
	Type           Type
}

func (d *decoder) write(n *Node, o *operator) {
	n.Kind, n.Path = Write, slices.Concat(o.Table.Name.Path, o.Info.Name.Path)
	n.Name = qualifiedName{n.Path}.last()
	var (
		stored []string
		types  []Type
	)
	for _, column := range o.Table.Columns.Columns {
		if column.Category != "GENERATED" {
			stored, types = append(stored, column.Name), append(types, column.Type)
		}
	}
	d.hide(n, types)
	if len(n.Inputs) == 0 {
		return
	}
	switch input := n.Inputs[0].Columns; o.Type {
	case "LOGICAL_INSERT":
		insert := Action{Inserts: true, Names: stored}
		for _, column := range input {
			insert.Values = append(insert.Values, column.Ref())
		}
		n.act(insert)
	case "LOGICAL_UPDATE":
		n.act(Action{
			Row: input[len(input)-1].Ref(), Names: itemsAt(stored, o.Updated), Values: d.exprs(o.expressions(), input),
		})
	case "LOGICAL_MERGE_INTO":
		d.merge(n, o, stored)
	}
}

func (n *Node) act(action Action) {
	if len(action.Names) == len(action.Values) {
		n.Actions = append(n.Actions, action)
	}
}

func (d *decoder) merge(n *Node, o *operator, stored []string) {
	input := n.Inputs[0].Columns
	row := input[o.RowID].Ref()
	isNew := &Expr{Op: IsNull, Args: []*Expr{row}, Type: boolean}
	for _, clauses := range o.Actions {
		// A row goes to the first clause whose condition it meets.
		var reaches []*Expr
		switch clauses.Key {
		case "WHEN_MATCHED":
			reaches = append(reaches, negation(isNew))
		case "WHEN_NOT_MATCHED_BY_TARGET":
			reaches = append(reaches, isNew)
		default:
			continue
		}
		for _, clause := range clauses.Value {
			holds := Raw("true")
			if clause.Condition != nil {
				holds = d.expr(clause.Condition, input)
			}
			action := Action{
				When:   &Expr{Op: And, Args: append(slices.Clone(reaches), holds), Type: boolean},
				Values: d.exprs(clause.Expressions, input),
			}
			switch clause.Type {
			case "MERGE_UPDATE":
				action.Row, action.Names = row, itemsAt(stored, clause.Columns)
				n.act(action)
			case "MERGE_INSERT":
				action.Inserts, action.Names = true, stored
				n.act(action)
			}
			reaches = append(reaches, comparison(holds, IsDistinct, Raw("true")))
		}
	}
}
