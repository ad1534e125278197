package merge

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/inspect"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/compare"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// tableMerge is the merge of a table that all three states have. Their rows are all seen in the merged shape.
type tableMerge struct {
	*planner
	name               string
	shape              stored.Table
	base, branch, main compare.Rows
	// key is nil if rows are told apart only by all their values.
	key []int
	// delta is what the branch has done to the rows.
	delta compare.Delta
	// mains is what the main database has done to them, once that has been needed.
	mains                     compare.Delta
	inserts, updates, deletes stored.RowSet
}

func (p *planner) mergeSharedTable(pair compare.Pair, main *compare.Object) error {
	sides, err := p.describeSides(pair.Before, pair.After, main)
	if err != nil {
		return err
	}
	merged, agree := mergeDefinitions(sides[0].definition, sides[1].definition, sides[2].definition)
	shape := merged.shape()
	t := &tableMerge{planner: p, name: p.Name(shape.Path), shape: shape}
	why, loser := "both have changed its definition", op.Side("")
	if agree && shape.Columns != nil {
		why, loser, err = t.seeSides(sides)
		if why == "" && err == nil {
			why, err = t.findRivalTable(pair, sides)
		}
		if err != nil {
			return err
		}
	}
	// A side that is preferred keeps its whole table, unless it is the other whose values would be lost.
	switch {
	case why == "":
	case loser != "" && p.prefer != "" && p.prefer != loser:
		p.settle()
	case p.settleObject(pair, main, why) == op.BranchSide:
		p.take(pair)
		return p.takeWhole(main, pair.After)
	default:
		p.leaveOut(pair)
		return nil
	}
	if !compare.Same(pair.Before, pair.After) || !t.delta.IsEmpty() {
		p.take(pair)
	}
	if err := t.alter(main, merged.object, !shape.SameColumns(sides[2].own)); err != nil {
		return err
	}
	return t.mergeRows(p.states.Activity.Rebuilt(pair.After.Path))
}

// side is a table in one of the states. renamed has its columns under the names that the branch has given them.
type side struct {
	own, renamed stored.Table
	definition   definition
}

// describeSides takes the base, the branch and the main database's table.
func (p *planner) describeSides(objects ...*compare.Object) ([]side, error) {
	sides := make([]side, len(objects))
	for i, o := range objects {
		var err error
		if sides[i].own, err = p.Describe(o.At.SQL()); err != nil {
			return nil, err
		}
	}
	for i, o := range objects {
		sides[i].renamed = p.states.Renamed(objects[0], sides[i].own, sides[1].own)
		sides[i].definition = definitionOf(o.Object, sides[i].own, sides[i].renamed)
	}
	return sides, nil
}

// seeSides puts the rows in the merged shape, and says why not if that would lose what one side has written.
func (t *tableMerge) seeSides(sides []side) (why string, loser op.Side, err error) {
	for i, rows := range []*compare.Rows{&t.base, &t.branch, &t.main} {
		if *rows, err = t.See(sides[i].renamed, t.shape); err != nil {
			return "", "", err
		}
	}
	if t.key, err = t.Key(t.base, t.branch, t.main); err != nil {
		return "", "", err
	}
	if t.delta, err = t.Delta(t.base, t.branch, t.key); err != nil {
		return "", "", err
	}
	for i, writer := range []op.Side{op.BranchSide, op.MainSide} {
		lost, err := t.findLostColumn(sides[0].renamed, sides[i+1].renamed)
		if err != nil || lost != "" {
			return fmt.Sprintf("%s has written values to the column %s that the other side's definition cannot hold",
				spell(writer), lost), writer, err
		}
	}
	for n, column := range t.shape.Columns {
		if t.main.Sources[n] >= 0 || !sqltext.One(column.Default).Calls("nextval") {
			continue
		}
		if added, err := t.mainsDelta(); err != nil || added.Inserted > 0 {
			return fmt.Sprintf("main has new rows, which have no number in the branch's new column %s", column.Name),
				"", err
		}
	}
	return "", "", nil
}

func (t *tableMerge) mainsDelta() (_ compare.Delta, err error) {
	if t.mains.Name == "" {
		t.mains, err = t.Delta(t.base, t.main, t.key)
	}
	return t.mains, err
}

// findRivalTable says why main's writes have no place in what the branch has made of the table, if they have none.
func (t *tableMerge) findRivalTable(pair compare.Pair, sides []side) (why string, err error) {
	after := sides[1].own
	after.Path = pair.After.Path
	reused := t.states.ReusedName(pair.Before, sides[0].own, after)
	isRemade := t.key == nil && t.delta.Inserted > 0 && t.states.Activity.Rebuilt(after.Path)
	if reused == "" && !isRemade {
		return "", nil
	}
	switch mains, err := t.mainsDelta(); {
	case err != nil || mains.IsEmpty() || (reused == "" && mains.Deleted == 0):
		return "", err
	case reused != "":
		why = fmt.Sprintf("main has written to it, and the branch has renamed %s and given that name to another",
			reused)
	default:
		why = "main has changed its rows, and the branch has made it afresh, with no primary key"
	}
	if between, err := t.Delta(t.main, t.branch, t.key); err != nil || between.IsEmpty() {
		return "", err
	}
	return why, nil
}

// findLostColumn returns a column to which a side has written what the merged shape would lose, or "".
func (t *tableMerge) findLostColumn(base, writer stored.Table) (string, error) {
	var (
		written compare.Delta
		key     []int
	)
	for n, column := range writer.Columns {
		isLost, err := t.lossOf(column, n)
		if isLost != "" && err == nil && written.Name == "" {
			written, key, err = t.Compare(base, writer)
		}
		if err != nil {
			return "", err
		} else if isLost == "" {
			continue
		}
		cell := append(slices.Clone(key), n)
		lost, err := t.Count(fmt.Sprintf("(SELECT %s FROM %s WHERE has AND %s EXCEPT ALL SELECT %s FROM %[2]s WHERE "+
			"had)",
			inspect.ExactKey(cell, "a"), written.Name, isLost, inspect.ExactKey(cell, "b")))
		if err != nil || lost > 0 {
			return column.Name, err
		}
	}
	return "", nil
}

// lossOf returns the condition under which the merged shape loses a value of a delta's column n, or "" if it never
// does.
func (t *tableMerge) lossOf(column stored.Column, n int) (string, error) {
	value, kept := fmt.Sprint("a", n), "NULL"
	if at := t.shape.Number(column.Name); at >= 0 {
		to := t.shape.Columns[at].Type
		if to == column.Type {
			return "", nil
		}
		there, errThere := t.Casts(column.Type, to)
		back, errBack := t.Casts(to, column.Type)
		if err := errors.Join(errThere, errBack); err != nil {
			return "", err
		} else if there && back {
			kept = fmt.Sprintf("TRY_CAST(%s AS %s)", value, to)
		}
	} else if column.Default != "" && !t.Varies(column.Default) { // which nobody need have written
		kept = column.Default
	}
	return fmt.Sprintf("%s IS NOT NULL AND %s(%[1]s) <> %[2]s(TRY_CAST((%[3]s) AS %[4]s))", value, inspect.KeyFunction,
		kept, column.Type), nil
}

// alter gives the main database's table the merged definition. Its rows stay as they are, in the merged shape.
func (t *tableMerge) alter(main *compare.Object, merged *stored.Object, hasOtherColumns bool) error {
	if !hasOtherColumns && merged.Definition() == main.Definition() {
		return nil
	}
	edit := t.edit(main, &compare.Object{Object: merged})
	edit.Change.Action, edit.InPlace = op.Alter, !hasOtherColumns && merged.SQL == main.SQL
	if !edit.InPlace {
		if err := errors.Join(t.saveRows(edit.Before, t.main), t.noteContents(edit.After)); err != nil {
			return err
		}
	}
	t.addEdits(edit)
	return nil
}

// mergeRows adds the steps that bring in the branch's rows. isRebuilt says that the branch made the table afresh.
func (t *tableMerge) mergeRows(isRebuilt bool) (err error) {
	varies, err := t.supplyDefaults()
	if err != nil || (t.delta.IsEmpty() && !varies) {
		return err
	}
	files := &t.files
	t.inserts, t.updates, t.deletes = files.inserts.newSet(t.shape), files.updates.newSet(t.shape),
		files.deletes.newSet(t.shape)
	if t.key != nil {
		err = t.mergeByKey()
	} else {
		err = t.mergeByValue(isRebuilt)
	}
	// Each action is the imagined one, which is the opposite of the merge's.
	t.addRows(t.deletes, op.Insert, varies)
	t.addRows(t.updates, op.Update, varies)
	t.addRows(t.inserts, op.Delete, varies)
	return err
}

// write turns a row of the main database from what is present into what is wanted. Either may be nil.
func (t *tableMerge) write(present, wanted []byte) error {
	switch {
	case bytes.Equal(present, wanted):
		return nil
	case present == nil:
		return t.files.inserts.add(&t.inserts, nil, wanted)
	case wanted == nil:
		return t.files.deletes.add(&t.deletes, present, nil)
	}
	return t.files.updates.add(&t.updates, present, wanted)
}

func (t *tableMerge) addRows(set stored.RowSet, action op.Verb, varies bool) {
	if set.Count() == 0 {
		return
	}
	fmt.Fprintf(t.digest, "%q %s %d", t.name, action, set.Count())
	if !varies {
		fmt.Fprint(t.digest, set.All)
	}
	t.steps = append(t.steps, stored.Step{Database: stored.Database{Name: t.Database}, Rows: &stored.RowStep{
		Change: op.Change{Table: t.name, Action: action, Rows: set.Count()}, RowSet: set,
	}})
}

// supplyDefaults gives the rows that one side has inserted a value in each column that the other has added with
// a default such as now(). It adds those values to the delta, and reports whether there may be any.
func (t *tableMerge) supplyDefaults() (varies bool, err error) {
	// values returns a delta's columns after, with the varying default of each that a side lacks.
	values := func(side compare.Rows) (sql string, differs bool) {
		list := make([]string, len(t.shape.Columns))
		for n, column := range t.shape.Columns {
			list[n] = fmt.Sprint("a", n)
			if side.Sources[n] < 0 && column.Default != "" && t.Varies(column.Default) {
				list[n], differs = fmt.Sprintf("CAST((%s) AS %s)", column.Default, column.Type), true
			}
		}
		return strings.Join(list, ", "), differs
	}
	forBranch, branchLacks := values(t.branch)
	forMain, mainLacks := values(t.main)
	if !branchLacks && !mainLacks {
		return false, nil
	}
	sum, err := t.Text(fmt.Sprintf("SELECT system.main.bit_xor(%s)::VARCHAR FROM %s",
		inspect.ExactKey(t.shape.Others(nil), "a"), t.delta.Name))
	if err != nil {
		return false, err
	}
	fmt.Fprint(t.digest, sum)
	before, after := t.shape.Each("b%d"), t.shape.Each("a%d")
	query := fmt.Sprintf("FROM %s WHERE had UNION ALL SELECT had, has, id, key, %s, %s FROM %[1]s WHERE NOT had",
		t.delta.Name, before, forBranch)
	if mainLacks {
		added, err := t.mainsDelta()
		if err != nil {
			return false, err
		}
		query += fmt.Sprintf(" UNION ALL SELECT true, true, id, key, %s, %s FROM %s WHERE NOT had AND key NOT IN "+
			"(SELECT key FROM %s WHERE NOT had)", after, forMain, added.Name, t.delta.Name)
	}
	t.delta.Name, err = t.Temp("%s", query)
	return true, err
}
