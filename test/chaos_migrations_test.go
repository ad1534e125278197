package test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Each client migrates a table of its own, and so knows just what that must be after any answer.
// All of them also insert into the table contested and rebuild it, which must lose no row.

// shape is the columns of a client's table, after the key k. Each holds k plus its offset.
type shape []shapeColumn

type shapeColumn struct {
	name, kind string
	offset     int
}

const shapeRows = 5

var firstShape = shape{{"first", "INTEGER", 1}}

func (s shape) query() string {
	columns := []string{"k"}
	for _, c := range s {
		columns = append(columns, fmt.Sprintf("(k + %d)::%s AS %s", c.offset, c.kind, c.name))
	}
	return fmt.Sprintf("SELECT %s FROM range(%d) t(k)", strings.Join(columns, ", "), shapeRows)
}

// content is what a result shows of a table of that shape.
func (s shape) content() content {
	want := content{Columns: []string{"k"}, ColumnTypes: []string{"BIGINT"}}
	for k := range shapeRows {
		want.Rows = append(want.Rows, []int{k})
	}
	for _, c := range s {
		want.Columns, want.ColumnTypes = append(want.Columns, c.name), append(want.ColumnTypes, c.kind)
		for k := range want.Rows {
			want.Rows[k] = append(want.Rows[k], k+c.offset)
		}
	}
	return want
}

type content struct {
	Columns, ColumnTypes []string
	Rows                 [][]int
}

// migration returns SQL that changes the client's table, and the shape that it leaves.
func (p *chaosClient) migration() (sql string, next shape) {
	next = slices.Clone(p.shape)
	at, name, by := p.random.IntN(len(next)), fmt.Sprint("c", p.random.Uint32()), 1+p.random.IntN(99)
	old, alter := next[at], "ALTER TABLE "+p.table
	switch dice := p.random.IntN(5); {
	case dice == 0:
		next[at].name = name
		return fmt.Sprintf("%s RENAME %s TO %s", alter, old.name, name), next
	case dice == 1:
		next[at].kind, next[at].offset = map[string]string{"INTEGER": "BIGINT", "BIGINT": "INTEGER"}[old.kind],
			old.offset+by
		return fmt.Sprintf("%s ALTER %s TYPE %s USING %[2]s + %[4]d", alter, old.name, next[at].kind, by), next
	case dice == 2:
		next[at] = shapeColumn{name, old.kind, by}
		return "CREATE OR REPLACE TABLE " + p.table + " AS " + next.query(), next
	case len(next) > 2:
		return alter + " DROP " + old.name, slices.Delete(next, at, at+1)
	}
	return fmt.Sprintf("%s ADD %s INTEGER; UPDATE %s SET %[2]s = k + %[4]d", alter, name, p.table, by),
		append(next, shapeColumn{name, "INTEGER", by})
}

// expectShape reads the client's table on a branch, or on the database itself for "".
func (p *chaosClient) expectShape(branch string, want shape, after string) (ok bool) {
	arguments := object{"sql": "FROM " + p.table + " ORDER BY k", "timeout_ms": ample}
	if branch != "" {
		arguments["branch"] = branch
	}
	result := p.succeed("execute_query", arguments)
	var got content
	if result != nil && (json.Unmarshal(result, &got) != nil || fmt.Sprint(got) != fmt.Sprint(want.content())) {
		p.history.fault("after %s, %v gave %.400s, and not %v", after, arguments, result, want)
	}
	return result != nil
}

// migrate changes the client's table, and may take that back.
func (p *chaosClient) migrate() {
	sql, next := p.migration()
	before := p.shape
	result := p.race("execute_query", object{"sql": sql}, 60)
	if result != nil {
		p.shape = next
		p.history.count("migrations")
	}
	p.expectShape("", p.shape, sql)
	if result != nil && p.random.IntN(2) == 0 {
		p.undoTo(before, result, sql)
	}
}

// undoTo takes back the change of a result, which no later work stands in the way of.
func (p *chaosClient) undoTo(before shape, result json.RawMessage, sql string) {
	if p.race("undo", object{"change_id": changeIn(result)}, 60) != nil {
		p.shape = before
		p.history.count("migrations undone")
	}
	p.expectShape("", p.shape, "the undo of "+sql)
}

func changeIn(result json.RawMessage) string {
	var change written
	_ = json.Unmarshal(result, &change) // an undo of no id is a fault
	return change.ChangeID
}

func (p *chaosClient) insertContested() {
	row := p.history.newRow()
	p.history.promise(row, absent)
	if p.race("execute_query", object{"sql": p.insertInto("contested", row)}, 15) != nil {
		p.history.promise(row, present)
	}
}

// rebuildContested copies a table while others insert into it, and may ask for its old rows back.
func (p *chaosClient) rebuildContested() {
	sql := []string{
		"CREATE OR REPLACE TABLE contested AS FROM contested WHERE (SELECT sleep_ms(20)) IS NULL",
		"ALTER TABLE contested ALTER n TYPE BIGINT",
		"ALTER TABLE contested ALTER n TYPE INTEGER",
	}[p.random.IntN(3)]
	if result := p.race("execute_query", object{"sql": sql}, 100); result != nil {
		p.history.count("rebuilds")
		p.pause(20 * time.Millisecond)
		if p.random.IntN(2) == 0 && p.race("undo", object{"change_id": changeIn(result)}, 100, "UndoConflict") != nil {
			p.history.count("rebuilds undone")
		}
	}
}
