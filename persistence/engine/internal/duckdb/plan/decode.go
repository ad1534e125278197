package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// maxNodes bounds a plan, in which each use of a WITH query is a copy of it.
const maxNodes = 2000

// decoder turns operators into nodes.
type decoder struct {
	plan  *Plan
	sql   string
	files []file
	// queries has those of the WITH clauses that are in scope, by their index.
	queries map[int]*withQuery
	// nodes and columns count those that have been made.
	nodes, columns int
	err            error
}

type withQuery struct {
	name   string
	body   *operator
	isUsed bool
}

func decode(root *operator, sql string, files []file) (_ *Plan, err error) {
	defer func() { // DuckDB does not document its plans, and one of an unforeseen shape must not end the engine
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", ErrNoPlan, cause)
		}
	}()
	d := &decoder{plan: &Plan{Changeable: files != nil}, sql: sql, files: files, queries: map[int]*withQuery{}}
	first := d.node(root)
	d.plan.Roots = append([]*Node{first}, d.plan.Roots...)
	return d.plan, d.err
}

func (d *decoder) newNode(kind Kind, inputs ...*Node) *Node {
	d.nodes++
	return &Node{
		Kind: kind, Inputs: inputs, id: d.nodes,
		isOpaque: slices.ContainsFunc(inputs, func(input *Node) bool { return input.isOpaque }),
	}
}

// add gives a node a column of its own.
func (d *decoder) add(n *Node, name string, t Type, e *Expr) *Column {
	d.columns++
	column := &Column{Name: name, Type: t, Node: n, Expr: e, id: d.columns, isOpaque: !e.IsRepeatable()}
	n.Columns = append(n.Columns, column)
	return column
}

// compute gives a node a column for each of some expressions over its input.
func (d *decoder) compute(n *Node, all []expression) {
	for i, e := range d.exprs(all, n.Inputs[0].Columns) {
		name := e.String()
		if alias := all[i].Alias; sqltext.IsName(alias) && !strings.ContainsAny(alias, "(#") {
			name = alias
		}
		d.add(n, name, e.Type, e)
	}
}

func (d *decoder) node(o *operator) *Node {
	if d.nodes > maxNodes {
		d.err = ErrTooLarge
	}
	if d.err != nil {
		return d.newNode(Other)
	}
	switch o.Type {
	case "LOGICAL_MATERIALIZED_CTE":
		return d.with(o)
	case "LOGICAL_CTE_REF":
		if query := d.queries[o.CTEIndex]; query != nil {
			return d.use(query)
		}
	case "LOGICAL_PROJECTION":
		if file, ok := standsFor(o, d.files); ok {
			return d.fileScan(o, file)
		}
	}
	inputs := make([]*Node, len(o.Children))
	for i := range inputs {
		inputs[i] = d.node(&o.Children[i])
	}
	n := d.newNode(Other, inputs...)
	if d.err != nil {
		return n
	}
	return d.complete(n, o)
}

// complete makes a node what its operator says, and returns it or one that stands above it.
func (d *decoder) complete(n *Node, o *operator) *Node {
	switch kind := strings.TrimPrefix(o.Type, "LOGICAL_"); kind {
	case "GET":
		d.scan(n, o)
	case "DUMMY_SCAN":
		n.source = "(SELECT 1)"
		d.add(n, "", Type{}, nil).isOpaque = true
	case "EMPTY_RESULT":
		n.source = "(SELECT 1 LIMIT 0)"
		for _, t := range o.EmptyTypes {
			d.add(n, "", t, nil).isOpaque = true
		}
	case "EXPRESSION_GET":
		d.values(n, o)
	case "PROJECTION":
		n.Kind = Project
		d.compute(n, o.expressions())
	case "WINDOW":
		n.Kind, n.Columns = Window, slices.Clone(n.Inputs[0].Columns)
		d.compute(n, o.expressions())
	case "UNNEST":
		n.Columns, n.isOpaque = slices.Clone(n.Inputs[0].Columns), true
		d.compute(n, o.expressions())
	case "FILTER":
		n.filter(d.exprs(o.expressions(), n.Inputs[0].Columns))
		n.Columns = picked(n.Columns, o.FilterMap)
	case "CROSS_PRODUCT", "COMPARISON_JOIN", "ANY_JOIN", "DELIM_JOIN", "ASOF_JOIN", "POSITIONAL_JOIN":
		return d.join(n, o)
	case "AGGREGATE_AND_GROUP_BY":
		d.aggregate(n, o)
	case "DISTINCT", "ORDER_BY":
		d.arrange(n, o)
	case "LIMIT":
		n.limit(o)
	case "UNION", "EXCEPT", "INTERSECT", "RECURSIVE_CTE":
		d.setOperation(n, kind, o.All)
	case "CTE_REF", "CHUNK_GET", "DELIM_GET":
		d.hide(n, o.ChunkTypes)
	case "SAMPLE":
		n.Columns, n.isOpaque = n.Inputs[0].Columns, true
	case "SECURE_VIEW": // what it keeps from its reader must not be looked at
		d.hide(n, typesOf(n.Inputs[0].Columns))
		n.Inputs, n.SecureView = nil, o.View.Path
	case "INSERT", "UPDATE", "DELETE", "MERGE_INTO", "CREATE_TABLE":
		d.write(n, o)
	default:
		d.err = fmt.Errorf("%w: it has an operator %s", ErrNoPlan, o.Type)
	}
	return n
}

// hide gives a node columns of which nothing is known but their types.
func (d *decoder) hide(n *Node, types []Type) {
	n.isOpaque = true
	for _, t := range types {
		d.add(n, "", t, nil).isOpaque = true
	}
}

func typesOf(columns []*Column) (types []Type) {
	for _, column := range columns {
		types = append(types, column.Type)
	}
	return types
}

// picked returns the columns that a projection map names. An empty one names all.
func picked(columns []*Column, indexes []int) []*Column {
	if len(indexes) == 0 {
		return columns
	}
	return itemsAt(columns, indexes)
}

func itemsAt[T any](all []T, indexes []int) (chosen []T) {
	for _, i := range indexes {
		if i < len(all) {
			chosen = append(chosen, all[i])
		}
	}
	return chosen
}

func (d *decoder) with(o *operator) *Node {
	query := &withQuery{name: o.CTEName, body: &o.Children[0]}
	d.queries[o.TableIndex] = query
	n := d.node(&o.Children[1])
	if !query.isUsed {
		unread := d.node(query.body)
		d.plan.Roots = append(d.plan.Roots, unread)
	}
	return n
}

func (d *decoder) use(query *withQuery) *Node {
	query.isUsed = true
	n := d.node(query.body)
	named := n
	for named.Kind == Project || named.Kind == Filter {
		named = named.Inputs[0]
	}
	n.IsOuterRow = strings.HasPrefix(query.name, "__duckdb_delim_dedup")
	if !strings.HasPrefix(query.name, "__duckdb") {
		named.Name = cmp.Or(named.Name, query.name)
	}
	return n
}

func (d *decoder) scan(n *Node, o *operator) {
	const rowID = math.MaxUint64
	switch function := o.QName.last(); {
	case function == "seq_scan":
		n.Kind, n.Path, n.Name = Scan, o.Data.Name.Path, o.Data.Name.last()
		n.source = sqltext.Identifier(n.Path...)
		n.hasRowID = !slices.ContainsFunc(o.Names, func(name string) bool { return strings.EqualFold(name, "rowid") })
		d.plan.Changeable = d.plan.Changeable || n.Path[0] == "temp"
	case tableFunctions[function] && len(n.Inputs) == 0 && len(o.Names) == 1:
		var arguments []*Expr
		for _, parameter := range o.Parameters {
			arguments = append(arguments, parameter.expr())
		}
		n.source = fmt.Sprintf("system.main.%s(%s) AS t(%s)", function, List(arguments, ", "),
			sqltext.Identifier(o.Names[0]))
		n.isOpaque = !AreRepeatable(arguments...)
	default:
		n.isOpaque, d.plan.Changeable = true, true
	}
	for _, column := range o.ColumnIndexes {
		if i := column.Index; i < uint64(len(o.Names)) {
			d.add(n, o.Names[i], o.ReturnedTypes[i], nil)
		} else {
			d.add(n, "rowid", Type{ID: "BIGINT", SQL: "BIGINT"}, nil).isOpaque = i != rowID || !n.hasRowID
		}
	}
	if len(n.Columns) == 0 { // DuckDB counts one column all the same
		d.add(n, "", Type{}, nil).isOpaque = true
	}
	if len(o.Projected) > 0 {
		n.Columns = append(n.Columns, picked(n.Inputs[0].Columns, o.Projected)...)
	}
}

func (d *decoder) fileScan(o *operator, f file) *Node {
	n := d.newNode(Scan)
	n.Name, n.Files, n.source = f.name(), f.paths, f.sql
	for i, e := range d.exprs(o.expressions(), nil) {
		d.add(n, f.columns[i], e.Type, nil)
	}
	return n
}

func (d *decoder) values(n *Node, o *operator) {
	var rows [][]expression
	_ = json.Unmarshal(o.Expressions, &rows) // as in expressions
	n.Kind = Values
	for _, row := range rows {
		n.Rows = append(n.Rows, d.exprs(row, n.Inputs[0].Columns))
	}
	n.isOpaque = n.isOpaque || len(n.Inputs[0].Inputs) > 0
	for i, first := range n.Rows[0] {
		d.add(n, "VALUES", first.Type, nil).isOpaque = slices.ContainsFunc(n.Rows, func(row []*Expr) bool {
			return !row[i].IsRepeatable()
		})
	}
}

func (n *Node) filter(conditions []*Expr) {
	n.Kind, n.Columns, n.Conditions = Filter, n.Inputs[0].Columns, conjuncts(conditions)
	n.isOpaque = n.isOpaque || !AreRepeatable(conditions...)
}

var joinTypes = map[string]JoinType{
	"": Cross, "INNER": Cross, "LEFT": Left, "SINGLE": Left, "RIGHT": Right, "FULL": Full, "OUTER": Full,
	"SEMI": Semi, "ANTI": Anti, "MARK": Mark,
}

func (d *decoder) join(n *Node, o *operator) *Node {
	left, right := n.Inputs[0], n.Inputs[1]
	both := slices.Concat(left.Columns, right.Columns)
	var conditions []*Expr
	if o.Condition != nil {
		conditions = append(conditions, d.expr(o.Condition, both))
	}
	for _, c := range o.Conditions {
		if operator := comparisons[c.Comparison]; operator != "" {
			compared := comparison(d.expr(&c.Left, left.Columns), operator, d.expr(&c.Right, right.Columns))
			conditions = append(conditions, compared)
		} else {
			conditions = append(conditions, d.expr(&c.Left, both))
		}
	}
	n.Kind, n.Join, n.Columns = Join, joinTypes[o.JoinType], slices.Clone(picked(left.Columns, o.LeftMap))
	n.IsSingle = o.JoinType == "SINGLE"
	switch n.Join {
	case "":
		d.err = fmt.Errorf("%w: it has a join of the type %s", ErrNoPlan, o.JoinType)
	case Mark:
		d.add(n, "the subquery", boolean, nil)
	case Semi, Anti:
	default:
		n.Columns = append(n.Columns, picked(right.Columns, o.RightMap)...)
	}
	isSpecial := o.Type == "LOGICAL_ASOF_JOIN" || o.Type == "LOGICAL_POSITIONAL_JOIN"
	if n.Join == Left || n.Join == Full || isSpecial {
		right.pad()
	}
	if n.Join == Right || n.Join == Full || isSpecial {
		left.pad()
	}
	switch {
	case isSpecial:
		n.Kind, n.isOpaque = Other, true
	case n.Join == Cross && conditions != nil:
		above := d.newNode(Filter, n)
		above.filter(conditions)
		return above
	default:
		n.Conditions, n.isOpaque = conjuncts(conditions), n.isOpaque || !AreRepeatable(conditions...)
		n.isOpaque = n.isOpaque || (n.Join == Mark && len(n.Compared()) > 1)
	}
	return n
}

// Compared returns the conditions of a Mark join that compare a value with the list of an IN or an ANY.
func (n *Node) Compared() []*Expr {
	return slices.DeleteFunc(slices.Clone(n.Conditions), func(e *Expr) bool {
		return e.Op != Compare || e.Name == NotDistinct
	})
}

func (n *Node) pad() {
	for below := range n.Nodes() {
		below.isPadded = true
	}
}

func (d *decoder) aggregate(n *Node, o *operator) {
	n.Kind = Aggregate
	d.compute(n, o.Groups)
	n.Keys = n.Computed()
	d.compute(n, o.expressions())
	for _, column := range n.Columns[len(n.Keys):] {
		// DuckDB takes the one row of a scalar subquery with first. Any other first takes what row it likes.
		isScalarSubquery := len(n.Keys) == 0 && len(n.Columns) == 2 && n.Columns[1].Expr.Name == "count_star"
		column.isOpaque = column.isOpaque || (column.Expr.Name == "first" && !isScalarSubquery)
	}
	for range o.GroupingFunctions {
		d.add(n, "grouping", Type{ID: "BIGINT"}, nil).isOpaque = true
	}
	n.isOpaque = n.isOpaque || !AreRepeatable(n.Keys...)
	if len(o.GroupingSets) < 2 {
		return
	}
	spell := func(set []int) string { return "(" + List(itemsAt(n.Keys, set), ", ") + ")" }
	n.clause = "GROUPING SETS (" + sqltext.List(o.GroupingSets, spell) + ")"
	n.pad()
}

// HasSubtotals reports whether an Aggregate groups in several ways, as with ROLLUP.
func (n *Node) HasSubtotals() bool { return n.clause != "" }

// arrange completes a DISTINCT or an ORDER BY.
func (d *decoder) arrange(n *Node, o *operator) {
	input := n.Inputs[0].Columns
	keys, order := d.order(slices.Concat(o.Orders, o.OrderBy.Orders), input)
	n.Kind, n.Keys, n.clause, n.Columns = Order, keys, order, picked(input, o.OrderMap)
	if o.Type == "LOGICAL_DISTINCT" {
		n.Kind, n.Keys = Distinct, d.exprs(o.DistinctTargets, input)
		n.isOpaque = n.isOpaque || len(n.Keys) < len(input) // DISTINCT ON takes any of the rows that tie
	}
	n.isOpaque = n.isOpaque || !AreRepeatable(slices.Concat(keys, n.Keys)...)
}

// OrderBy spells the clause of an Order.
func (n *Node) OrderBy() string { return n.clause }

func (n *Node) limit(o *operator) {
	const constant = "CONSTANT_VALUE"
	n.Columns, n.isOpaque = n.Inputs[0].Columns, true // it takes any of the rows that tie
	if o.Limit.Type == constant && (o.Offset.Type == constant || o.Offset.Type == "UNSET") {
		n.Kind, n.Limit, n.Offset = Limit, o.Limit.Value, o.Offset.Value
	}
}

func (d *decoder) setOperation(n *Node, operator string, all bool) {
	if operator == "RECURSIVE_CTE" {
		d.hide(n, typesOf(n.Inputs[0].Columns))
		return
	}
	if operator == "UNION" {
		n.Kind = Union
	}
	n.clause = operator
	if all {
		n.clause += " ALL"
	}
	for i, first := range n.Inputs[0].Columns {
		column := d.add(n, first.Name, first.Type, nil)
		column.isOpaque = slices.ContainsFunc(n.Inputs, func(input *Node) bool { return input.Columns[i].isOpaque })
		n.isOpaque = n.isOpaque || (column.isOpaque && n.clause != "UNION ALL")
	}
}
