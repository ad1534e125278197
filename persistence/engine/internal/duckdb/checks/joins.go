package checks

import (
	"slices"

	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/plan"
)

// joinTree is rows that are joined, seen as the tables and subqueries that go into them.
type joinTree struct {
	root   *plan.Node
	leaves []*plan.Node
	// equalities hold for each row that has both sides. Their columns are those of leaves.
	equalities []*plan.Expr
	hasWindow  bool
}

func joinTreeOf(root *plan.Node) *joinTree {
	t := &joinTree{root: root}
	t.add(root)
	for i, equality := range t.equalities {
		t.equalities[i] = t.inline(equality)
	}
	return t
}

func (t *joinTree) add(n *plan.Node) {
	switch {
	case n.Kind == plan.Join && (n.Join == plan.Semi || n.Join == plan.Anti || n.Join == plan.Mark):
		t.add(n.Inputs[0])
	case slices.Contains([]plan.Kind{plan.Join, plan.Filter, plan.Project, plan.Window, plan.Order}, n.Kind):
		t.hasWindow = t.hasWindow || n.Kind == plan.Window
		for _, condition := range withShared(n.Conditions) {
			if condition.Op == plan.Compare && (condition.Name == "=" || isToOuterRow(condition)) {
				t.equalities = append(t.equalities, condition)
			}
		}
		for _, input := range n.Inputs {
			t.add(input)
		}
	default:
		t.leaves = append(t.leaves, n)
	}
}

// withShared adds to some conditions those that every branch of an OR among them has.
func withShared(conditions []*plan.Expr) []*plan.Expr {
	all := slices.Clone(conditions)
	for _, or := range conditions {
		if or.Op != plan.Or || !or.IsRepeatable() {
			continue
		}
		for _, part := range or.Args[0].Conjuncts() {
			isSame := func(other *plan.Expr) bool { return other.SQL() == part.SQL() }
			lacksIt := func(branch *plan.Expr) bool { return !slices.ContainsFunc(branch.Conjuncts(), isSame) }
			if !slices.ContainsFunc(or.Args, lacksIt) {
				all = append(all, part)
			}
		}
	}
	return all
}

// isToOuterRow reports whether a comparison ties the aggregate of a correlated subquery to the rows around it.
// Any other that equates NULLs is no use, since a key is taken as unique however many NULLs it has.
func isToOuterRow(comparison *plan.Expr) bool {
	key := comparison.Args[1].Inlined()
	return comparison.Name == plan.NotDistinct && key.Op == plan.Ref && key.Column.Node.Kind == plan.Aggregate
}

// isOptional reports whether a leaf is all of the right side of a left join.
func (t *joinTree) isOptional(leaf *plan.Node) bool {
	for n := range t.root.Nodes() {
		if n.Join == plan.Left && slices.Equal(joinTreeOf(n.Inputs[1]).leaves, []*plan.Node{leaf}) {
			return true
		}
	}
	return false
}

func (t *joinTree) inline(e *plan.Expr) *plan.Expr { return e.InlinedAbove(t.leaves) }

// leavesOf returns those that an inlined expression takes its columns from. It returns none if it has others.
func (t *joinTree) leavesOf(e *plan.Expr) (leaves []*plan.Node) {
	for _, column := range e.Columns() {
		at := slices.IndexFunc(t.leaves, func(leaf *plan.Node) bool { return slices.Contains(leaf.Columns, column) })
		if at < 0 {
			return nil
		}
		if !slices.Contains(leaves, t.leaves[at]) {
			leaves = append(leaves, t.leaves[at])
		}
	}
	return leaves
}

// keysOf returns the expressions of a leaf that are equal to those of some others.
func (t *joinTree) keysOf(leaf *plan.Node, others []*plan.Node) (keys []*plan.Expr) {
	for _, equality := range t.equalities {
		for side, key := range equality.Args {
			own := t.leavesOf(key)
			partners := t.leavesOf(equality.Args[1-side])
			isUnknown := func(partner *plan.Node) bool { return !slices.Contains(others, partner) }
			if len(own) == 1 && own[0] == leaf && partners != nil && !slices.ContainsFunc(partners, isUnknown) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// mayRepeat reports whether the join could give the same rows of some leaves more than once. It cannot if every other
// leaf is reached by a key that is unique, which is cheaper to find out than the join is, and serves other statements.
func (e *exam) mayRepeat(t *joinTree, sources []*plan.Node) (bool, error) {
	reached := slices.Clone(sources)
	for before := 0; before < len(reached); {
		before = len(reached)
		for _, leaf := range t.leaves {
			if slices.Contains(reached, leaf) {
				continue
			}
			isUnique, err := e.isUniqueIn(leaf, t.keysOf(leaf, reached))
			if err != nil {
				return false, err
			} else if isUnique {
				reached = append(reached, leaf)
			}
		}
	}
	return len(reached) < len(t.leaves), nil
}

// isUniqueIn reports whether no two rows of a leaf have the same keys. In doubt it says no.
func (e *exam) isUniqueIn(leaf *plan.Node, keys []*plan.Expr) (bool, error) {
	if leaf.Kind == plan.Aggregate {
		return !leaf.HasSubtotals() && !slices.ContainsFunc(leaf.Columns[:len(leaf.Keys)], func(c *plan.Column) bool {
			return !slices.ContainsFunc(keys, func(key *plan.Expr) bool { return key.Column == c })
		}), nil
	}
	if leaf.Kind != plan.Scan || keys == nil {
		return false, nil
	}
	tries := [][]*plan.Expr{keys[:1], keys}
	for _, try := range tries[:min(len(keys), 2)] {
		domain, ok := plan.DomainOf(try...)
		if !ok {
			return false, nil
		}
		if isUnique, err := e.hasNoDuplicate(domain); isUnique || err != nil {
			return isUnique, err
		}
	}
	return false, nil
}

func (e *exam) hasNoDuplicate(domain plan.Domain) (bool, error) {
	if len(domain.Names) == 1 {
		// A key that rises from row to row is unique, and to see that takes no hash table.
		falls, err := e.exists("(SELECT v0, lag(v0) OVER () AS before FROM " + domain.SQL +
			" WHERE v0 IS NOT NULL) WHERE v0 <= before")
		if !falls {
			return err == nil, err
		}
	}
	for _, from := range []string{sampleOf(domain.SQL), domain.SQL} {
		found, err := e.exists(from + " GROUP BY " + domain.Columns() + " HAVING count(*) > 1")
		if found || err != nil {
			return false, err
		}
	}
	return true, nil
}
