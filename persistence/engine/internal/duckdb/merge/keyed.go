package merge

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/inspect"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/rowcode"
)

// row is the encoded values of a row, or nil for one that is absent.
type row [][]byte

func (r row) equals(other row) bool { return slices.EqualFunc(r, other, bytes.Equal) }

func (r row) encoded() []byte {
	if r == nil {
		return nil
	}
	return bytes.Join(r, nil)
}

// mergeByKey merges each row that the branch has changed with the main database's row of that key.
func (t *tableMerge) mergeByKey() error {
	sameKey := make([]string, len(t.key))
	for i, n := range t.key {
		sameKey[i] = fmt.Sprintf("m.c%[1]d IS NOT DISTINCT FROM coalesce(d.a%[1]d, d.b%[1]d)", n)
	}
	// DuckDB's own comparison is quick, and finds at least the rows that the exact one then does.
	candidates, err := t.Temp("SELECT *, %s AS key FROM %s m SEMI JOIN %s d ON %s", inspect.ExactKey(t.key, "c"),
		t.main.All(), t.delta.Name, strings.Join(sameKey, " AND "))
	if err != nil {
		return err
	}
	var found []rowConflict
	query := fmt.Sprintf("SELECT had, %s, has, %s, m.id IS NOT NULL, %s FROM %s d LEFT JOIN %s m USING (key) ORDER "+
		"BY d.id, key",
		t.shape.Each("b%d"), t.shape.Each("a%d"), t.shape.Each("c%d"), t.delta.Name, candidates)
	err = t.eachThree(query, func(base, branch, main row) error {
		return t.write(main.encoded(), t.mergeRow(base, branch, main, &found).encoded())
	})
	if err != nil {
		return err
	}
	return t.showConflicts(found)
}

// eachThree reads a query that has, for the base, the branch and main, whether it has the row and then the row's
// columns.
func (t *tableMerge) eachThree(query string, use func(base, branch, main row) error) error {
	block := append([]stored.Column{{Type: "BOOLEAN"}}, t.shape.Columns...)
	splitter, err := t.Splitter(stored.Table{Columns: slices.Concat(block, block, block)})
	if err != nil {
		return err
	}
	present := rowcode.AppendBool(nil, true)
	return t.EachRow(query, func(encoded []byte) error {
		values := splitter.Split(encoded)
		side := func(i int) row {
			if own := values[i*len(block):][:len(block)]; bytes.Equal(own[0], present) {
				return own[1:]
			}
			return nil
		}
		return use(side(0), side(1), side(2))
	})
}

// mergeRow returns what becomes of one key's row.
func (t *tableMerge) mergeRow(base, branch, main row, found *[]rowConflict) row {
	prefersBranch := func(column int, why string) bool {
		if t.wantsMore(len(*found)) {
			*found = append(*found, rowConflict{base.encoded(), main.encoded(), branch.encoded(), column, why})
		}
		return t.settle() == op.BranchSide
	}
	switch {
	case main.equals(base) || main.equals(branch):
		return branch
	case main == nil && !prefersBranch(wholeRow, "main has deleted the row, and the branch has changed it"),
		branch == nil && !prefersBranch(wholeRow, "main has changed the row, and the branch has deleted it"):
		return main
	case main == nil || branch == nil:
		return branch
	}
	why := "both have changed the cell"
	if base == nil {
		why = "both have inserted a row with this key"
	}
	merged := slices.Clone(main)
	for n := range merged {
		isAsBase := func(side row) bool { return base != nil && bytes.Equal(side[n], base[n]) }
		switch {
		case bytes.Equal(branch[n], main[n]) || isAsBase(branch) || t.branch.Sources[n] < 0:
		case isAsBase(main) || t.main.Sources[n] < 0 || prefersBranch(n, why):
			merged[n] = branch[n]
		}
	}
	return merged
}
