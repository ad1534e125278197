package compare

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/sample"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
)

// mostSampled is how many objects get a sample of their rows.
const mostSampled = 500

// Diff returns the net change of each object that is asked for, with the first rows of each kind.
func (c *Conn) Diff(asked op.Diff) ([]op.ObjectDiff, error) {
	s, err := c.Open(asked.Of)
	if err != nil {
		return nil, err
	}
	pairs, err := c.Select(s, asked.Tables)
	if err != nil {
		return nil, err
	}
	diffs, rows := []op.ObjectDiff{}, asked.Rows
	for _, pair := range pairs {
		if len(diffs) == mostSampled {
			rows = 0
		}
		d, err := c.diffOf(s, pair, rows)
		if err != nil {
			return nil, err
		}
		if d.Action != op.Update || d.Inserted+d.Updated+d.Deleted > 0 {
			diffs = append(diffs, d)
		}
	}
	slices.SortStableFunc(diffs, func(a, b op.ObjectDiff) int {
		return cmp.Or(strings.Compare(a.Object, b.Object), strings.Compare(a.Table, b.Table))
	})
	return diffs, nil
}

func (c *Conn) diffOf(s *States, pair Pair, rows int) (d op.ObjectDiff, err error) {
	o, edit := pair.Either(), stored.Edit{}
	d = op.ObjectDiff{Table: c.Name(o.Path), Action: op.Update, Sample: &op.Sample{
		Columns: []string{}, Before: []json.RawMessage{}, After: []json.RawMessage{},
	}}
	switch {
	case pair.Before == nil:
		d.Action, edit.After = op.Create, o.Object
	case pair.After == nil:
		d.Action, edit.Before = op.Drop, o.Object
	case !Same(pair.Before, pair.After):
		d.Action, edit.Before, edit.After = op.Alter, pair.Before.Object, o.Object
		if pair.Before.Path.Key() != o.Path.Key() {
			d.RenamedFrom = c.Name(pair.Before.Path)
		}
	}
	if o.Kind == stored.TableKind {
		err = c.diffRows(&d, s, pair, rows)
	} else {
		d.Object = strings.TrimSuffix(string(o.Kind), " table")
	}
	if err == nil {
		d.TextBefore, d.TextAfter = edit.DifferingLines()
	}
	if d.Action == op.Alter && err == nil && len(d.TextBefore)+len(d.TextAfter) == 0 { // only their order differs
		d.TextBefore, d.TextAfter = edit.Before.Lines(), edit.After.Lines()
	}
	return d, err
}

func (c *Conn) diffRows(d *op.ObjectDiff, s *States, pair Pair, limit int) (err error) {
	var before, after stored.Table
	if pair.After != nil {
		after, err = c.Describe(pair.After.At.SQL())
	}
	if pair.Before != nil && err == nil {
		before, err = c.Describe(pair.Before.At.SQL())
		before = s.Renamed(pair.Before, before, after)
	}
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(before.Columns, func(column stored.Column) bool { return after.Number(column.Name) >= 0 }) {
		return c.diffUnrelated(d, before, after, limit)
	}
	delta, _, err := c.Compare(before, after)
	if err != nil || delta.IsEmpty() {
		return err
	}
	d.Inserted, d.Updated, d.Deleted = delta.Inserted, delta.Updated, delta.Deleted
	set := &stored.RowSet{Table: after, Added: d.Inserted, Changed: d.Updated, Removed: d.Deleted}
	if set.Head, err = c.headOf(delta, after, limit); err == nil {
		d.Sample, err = sample.Of(c.Conn, set)
	}
	return err
}

func (c *Conn) headOf(delta Delta, shape stored.Table, limit int) (head stored.Head, err error) {
	first := func(count int64, condition, prefix string) (rows [][]byte) {
		if count > 0 && err == nil {
			rows, err = c.FirstRows(delta.Name+" WHERE "+condition, shape, prefix, limit)
		}
		return rows
	}
	was, is := first(delta.Updated, "had AND has", "b"), first(delta.Updated, "had AND has", "a")
	for i := range is {
		head.Changed = append(head.Changed, stored.Record{Before: was[i], After: is[i]})
	}
	for _, row := range first(delta.Deleted, "NOT has", "b") {
		head.Removed = append(head.Removed, stored.Record{Before: row})
	}
	for _, row := range first(delta.Inserted, "NOT had", "a") {
		head.Added = append(head.Added, stored.Record{After: row})
	}
	return head, err
}

// diffUnrelated is for two tables with no column in common. Either may be absent, and then has no columns at all.
func (c *Conn) diffUnrelated(d *op.ObjectDiff, before, after stored.Table, limit int) (err error) {
	if before.Columns != nil {
		d.Columns = before.Names()
		if d.Deleted, d.Before, err = c.showTable(before, limit); err != nil {
			return err
		}
	}
	if after.Columns == nil {
		return nil
	}
	if before.Columns == nil {
		d.Columns = after.Names()
	} else {
		d.ColumnsAfter = after.Names()
	}
	d.Inserted, d.After, err = c.showTable(after, limit)
	return err
}

func (c *Conn) showTable(t stored.Table, limit int) (count int64, first []json.RawMessage, err error) {
	if count, err = c.Count(t.Path.SQL()); err != nil {
		return 0, nil, err
	}
	rows, err := c.FirstRows(fmt.Sprintf("(SELECT rowid AS id, %s FROM %s LIMIT %d)", t.Each("c%d"), t.From(), limit),
		t,
		"c", limit)
	if err == nil {
		first, err = sample.AsJSON(c.Conn, t, rows)
	}
	return count, first, err
}

// Fit encodes a difference within a cap on its characters, if that is not zero. Rows give way first,
// then definitions, and then objects.
func Fit(d op.Difference, maxChars int) []byte {
	encoded, all := op.Marshal(d), len(d.Tables)
	tooLong := func() bool { return maxChars > 0 && utf8.RuneCount(encoded) > maxChars }
	for _, keep := range []int{100, 20, 5, 2, 1, 0} {
		for i := 0; i < all && tooLong(); i++ {
			shorten(d.Tables[i].Sample, keep)
			d.Truncated, d.Warning = true, "The samples are cut to the cap on a result. The counts are whole."
		}
		encoded = op.Marshal(d)
	}
	for i := 0; i < all && tooLong(); i++ {
		d.Tables[i].Sample = nil
		d.Warning = "Definitions and rows are left out, to fit the cap on a result. Name tables to see them."
	}
	for encoded = op.Marshal(d); tooLong() && len(d.Tables) > 1; encoded = op.Marshal(d) {
		d.Tables = d.Tables[:len(d.Tables)*3/4]
		d.Warning = fmt.Sprintf("Only %d of %d objects fit the cap on a result. duckherd diff shows them all.",
			len(d.Tables), all)
	}
	return encoded
}

// shorten leaves a sample so many rows of each kind.
func shorten(s *op.Sample, keep int) {
	paired := min(s.Paired, keep)
	cut := func(rows []json.RawMessage) []json.RawMessage {
		return append(rows[:paired:paired], rows[s.Paired:min(len(rows), s.Paired+keep)]...)
	}
	s.Before, s.After, s.Paired = cut(s.Before), cut(s.After), paired
}
