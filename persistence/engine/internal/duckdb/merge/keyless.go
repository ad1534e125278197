package merge

import (
	"cmp"
	"fmt"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/inspect"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/compare"
)

// Without a key a table is a bag of rows, and the merge removes and adds the copies that the branch has.
//
// A row that both sides have removed needs more care, since each may have changed it, which shows as a row removed
// and another added. If both have added the same rows they have made the same change, which is then made once.
// If only one has a new version of such a row, or they have different ones, that is a conflict.

// mergeByValue takes isRebuilt for a table that the branch has made afresh, so that its new rows are no additions.
func (t *tableMerge) mergeByValue(isRebuilt bool) error {
	removed, err := t.Temp(`SELECT d.*, row_number() OVER (PARTITION BY key ORDER BY id) <=
			coalesce(m.copies, 0) - coalesce(b.copies, 0) AS on_main
		FROM (FROM %s WHERE had) d LEFT JOIN %s m USING (key) LEFT JOIN %s b USING (key)`,
		t.delta.Name, t.copiesIn(t.main), t.copiesIn(t.branch))
	if err != nil {
		return err
	}
	if err := t.writeAll(removed+" WHERE on_main", "b", deleting); err != nil {
		return err
	}
	gone := "(FROM " + removed + " WHERE NOT on_main)"
	goneFromBoth, err := t.Count(gone)
	if err != nil {
		return err
	}
	if goneFromBoth == 0 && !isRebuilt {
		return t.writeAll(t.delta.Name+" WHERE has", "a", inserting)
	}
	added, err := t.addedByOneSide(gone)
	if err != nil {
		return err
	}
	if err := t.findRivals(added, gone); err != nil {
		return err
	}
	if t.prefer != op.BranchSide {
		return t.writeAll(added+" WHERE on_branch AND replaces IS NULL", "a", inserting)
	}
	return cmp.Or(t.writeAll(added+" WHERE NOT on_branch AND replaces IS NOT NULL", "a", deleting),
		t.writeAll(added+" WHERE on_branch", "a", inserting))
}

// copiesIn returns a query of how many copies a side has of each row that the branch has removed.
func (t *tableMerge) copiesIn(side compare.Rows) string {
	all := t.shape.Others(nil)
	return fmt.Sprintf(`(SELECT %s AS key, system.main.count(*) AS copies FROM %s
		WHERE %s IN (SELECT %[3]s FROM (SELECT %s FROM %s WHERE had)) GROUP BY ALL)`,
		inspect.ExactKey(all, "c"), side.All(), inspect.Fingerprint(all), t.shape.Each("b%[1]d AS c%[1]d"),
		t.delta.Name)
}

// addedByOneSide returns a TEMP table of the rows that one side has added and the other has not. Its column replaces
// has the key of the row, gone from both, of which one is a new version. The signs of that are the same value in a
// first column that tells the base's rows apart, or else the same rowid, which an UPDATE keeps.
func (t *tableMerge) addedByOneSide(gone string) (string, error) {
	mains, err := t.mainsDelta()
	if err != nil {
		return "", err
	}
	first := []int{0}
	tellsApart, err := t.IsDistinct(inspect.ExactKey(first, "c"), t.base.All())
	if err != nil {
		return "", err
	}
	return t.Temp(`WITH
		changed AS (SELECT true AS on_branch, * FROM %[1]s UNION ALL SELECT false, * FROM %[2]s),
		added AS (
			FROM (SELECT *, row_number() OVER (PARTITION BY on_branch, key ORDER BY id) AS copy FROM changed WHERE has)
			QUALIFY system.main.count(*) OVER (PARTITION BY key, copy) = 1),
		old AS (FROM changed WHERE had AND key IN (SELECT key FROM %[3]s)),
		signs AS (
			SELECT on_branch, n.id, o.id AS old_id, o.key, 1 AS rank FROM added n JOIN old o USING (on_branch)
				WHERE %[4]t AND %[5]s = %[6]s
			UNION ALL SELECT on_branch, id, id, o.key, 2 FROM added n JOIN old o USING (on_branch, id)),
		versions AS (
			FROM (FROM signs
				QUALIFY row_number() OVER (PARTITION BY on_branch, old_id ORDER BY rank, id <> old_id, id) = 1)
			QUALIFY row_number() OVER (PARTITION BY on_branch, id ORDER BY rank, old_id) = 1)
		SELECT n.*, v.key AS replaces FROM added n LEFT JOIN versions v USING (on_branch, id)`,
		t.delta.Name, mains.Name, gone, tellsApart, inspect.ExactKey(first, "n.a"), inspect.ExactKey(first, "o.b"))
}

// findRivals makes a conflict of each row that is gone from both sides, and of which one has a version of its own.
func (t *tableMerge) findRivals(added, gone string) error {
	one := func(from, key string) string {
		return fmt.Sprintf("(FROM %s QUALIFY row_number() OVER (PARTITION BY %s ORDER BY id) = 1)", from, key)
	}
	query := fmt.Sprintf(`SELECT true, %s, b.id IS NOT NULL, %s, m.id IS NOT NULL, %s
		FROM %s g LEFT JOIN %s b ON b.replaces = g.key LEFT JOIN %s m ON m.replaces = g.key
		WHERE b.id IS NOT NULL OR m.id IS NOT NULL ORDER BY g.id`,
		t.shape.Each("g.b%d"), t.shape.Each("b.a%d"), t.shape.Each("m.a%d"), one(gone, "key"),
		one(added+" WHERE on_branch", "replaces"), one(added+" WHERE NOT on_branch", "replaces"))
	var found []rowConflict
	err := t.eachThree(query, func(base, branch, main row) error {
		t.settle()
		if t.wantsMore(len(found)) {
			found = append(found, rowConflict{base.encoded(), main.encoded(), branch.encoded(), wholeRow,
				"both have changed or deleted this row, in a table that has no primary key"})
		}
		return nil
	})
	if err != nil {
		return err
	}
	return t.showConflicts(found)
}

const inserting, deleting = true, false

// writeAll inserts or deletes the rows of a delta, whose values are in the columns with a prefix.
func (t *tableMerge) writeAll(from, prefix string, inserts bool) error {
	query := fmt.Sprintf("SELECT %s FROM %s ORDER BY id", t.shape.Each(prefix+"%d"), from)
	return t.EachRow(query, func(row []byte) error {
		if inserts {
			return t.write(nil, row)
		}
		return t.write(row, nil)
	})
}
