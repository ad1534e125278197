package compare

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/inspect"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/spool"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/rowcode"
)

// Rows is a table's rows, seen with the columns of a shape that may be another table's.
type Rows struct {
	Table, Shape stored.Table
	// Sources has the number in Table of each of the shape's columns, or -1 if it lacks that.
	Sources []int
	values  []string
}

// See matches a table's columns with a shape's by name. One that the table lacks has its default, if that is always
// the same, and else NULL. A value that does not fit the shape's type is NULL too.
func (c *Conn) See(t, shape stored.Table) (Rows, error) {
	r := Rows{Table: t, Shape: shape}
	for _, column := range shape.Columns {
		source, value := t.Number(column.Name), "NULL"
		if source >= 0 && t.Columns[source].Type != column.Type {
			if casts, err := c.Casts(t.Columns[source].Type, column.Type); err != nil {
				return r, err
			} else if !casts {
				source = -1
			}
		}
		if source >= 0 {
			value = fmt.Sprint("t.c", source)
		} else if column.Default != "" && !c.Varies(column.Default) {
			value = column.Default
		}
		if source < 0 || t.Columns[source].Type != column.Type {
			value = fmt.Sprintf("TRY_CAST((%s) AS %s)", value, column.Type)
		}
		r.Sources, r.values = append(r.Sources, source), append(r.values, value)
	}
	return r, nil
}

// Casts reports whether DuckDB has a cast between two types.
func (c *Conn) Casts(from, to string) (bool, error) {
	p, err := c.Plan(fmt.Sprintf("SELECT TRY_CAST(v AS %s) FROM (SELECT CAST(NULL AS %s) AS v)", to, from))
	return p.ErrorType == "", err
}

// Where returns a query of the rows whose rowid meets a condition. Its columns are id, c0, c1 and so on.
func (r Rows) Where(condition string) string {
	columns := make([]string, len(r.values))
	for i, value := range r.values {
		columns[i] = fmt.Sprintf("%s AS c%d", value, i)
	}
	return fmt.Sprintf("(SELECT rowid AS id, %s FROM %s WHERE %s)", strings.Join(columns, ", "), r.Table.From(),
		condition)
}

// All returns a query of every row, as [Rows.Where] does.
func (r Rows) All() string { return r.Where("true") }

// Key returns the columns of a primary key that tells apart the rows of each side, or nil. The sides have one shape.
func (c *Conn) Key(sides ...Rows) ([]int, error) {
	shape := sides[0].Shape
	candidates := [][]int{keyIn(shape, shape)}
	for _, side := range sides {
		candidates = append(candidates, keyIn(side.Table, shape))
	}
	for _, key := range candidates {
		holds := key != nil && !slices.Contains(key, -1)
		for i := 0; i < len(sides) && holds; i++ {
			var err error
			if holds, err = c.isKey(sides[i], key); err != nil {
				return nil, err
			}
		}
		if holds {
			return key, nil
		}
	}
	return nil, nil
}

// keyIn returns the numbers that the columns of a table's primary key have in a shape.
func keyIn(t, shape stored.Table) (key []int) {
	for _, column := range t.Columns {
		if column.Key {
			key = append(key, shape.Number(column.Name))
		}
	}
	slices.Sort(key)
	return key
}

func (c *Conn) isKey(side Rows, key []int) (bool, error) {
	isDeclared := slices.Equal(keyIn(side.Table, side.Shape), key)
	for _, n := range key {
		if side.Sources[n] < 0 {
			return false, nil
		}
		isDeclared = isDeclared && side.Table.Columns[side.Sources[n]].Type == side.Shape.Columns[n].Type
	}
	if isDeclared {
		return true, nil
	}
	return c.IsDistinct(inspect.ExactKey(key, "c"), side.All())
}

// Delta is a TEMP table of the rows in which two sides differ. Its columns are had and has, which say whether each
// side has the row; id, which orders them; key, the [inspect.ExactKey] of what pairs them; b0, b1 and so on for the
// values before; and a0, a1 and so on for those after.
type Delta struct {
	Name string
	// Without a key, no row is Updated.
	Inserted, Updated, Deleted int64
}

// IsEmpty reports whether the sides have the same rows.
func (d Delta) IsEmpty() bool { return d.Inserted+d.Updated+d.Deleted == 0 }

// Delta compares two sides of one shape. It pairs their rows by a key, or if that is nil by all their values.
func (c *Conn) Delta(before, after Rows, key []int) (d Delta, err error) {
	suspects, err := c.suspects(before, after)
	if err != nil {
		return d, err
	}
	shape := before.Shape
	whole := inspect.ExactKey(shape.Others(nil), "c")
	side := func(r Rows) string {
		if key == nil {
			return fmt.Sprintf(`(SELECT *, key AS whole, row_number() OVER (PARTITION BY key ORDER BY id) AS copy
				FROM (SELECT *, %s AS key FROM %s))`, whole, r.Where(suspects))
		}
		return fmt.Sprintf("(SELECT *, %s AS key, %s AS whole, 1 AS copy FROM %s)", inspect.ExactKey(key, "c"), whole,
			r.Where(suspects))
	}
	d.Name, err = c.Temp(`SELECT b.id IS NOT NULL AS had, a.id IS NOT NULL AS has, coalesce(a.id, b.id) AS id,
			coalesce(a.key, b.key) AS key, %s, %s
		FROM %s b FULL JOIN %s a ON a.key = b.key AND a.copy = b.copy WHERE a.whole IS DISTINCT FROM b.whole`,
		shape.Each("b.c%[1]d AS b%[1]d"), shape.Each("a.c%[1]d AS a%[1]d"), side(before), side(after))
	if err != nil {
		return d, err
	}
	counts, err := c.Table(`SELECT (system.main.count(*) FILTER (NOT had))::VARCHAR,
		(system.main.count(*) FILTER (had AND has))::VARCHAR, (system.main.count(*) FILTER (NOT has))::VARCHAR FROM %s`, d.Name)
	if err == nil {
		_, err = fmt.Sscan(strings.Join(counts[0], " "), &d.Inserted, &d.Updated, &d.Deleted)
	}
	return d, err
}

// Compare returns the delta of two tables in the shape of the second, and the key that pairs their rows.
func (c *Conn) Compare(before, after stored.Table) (_ Delta, key []int, _ error) {
	was, errBefore := c.See(before, after)
	is, errAfter := c.See(after, after)
	if err := errors.Join(errBefore, errAfter); err != nil {
		return Delta{}, nil, err
	}
	key, err := c.Key(was, is)
	if err != nil {
		return Delta{}, nil, err
	}
	delta, err := c.Delta(was, is, key)
	return delta, key, err
}

const (
	// windowRows is how many rowids are compared at a time.
	windowRows = 1 << 21
	// mostSuspects is the number past which it is not worth listing them.
	mostSuspects = 1 << 22
)

// suspects returns a condition on the rowid that leaves out rows which both sides have. It relies on nothing but speeds
// the comparison greatly: the states of a database give most rows the same rowid, so those cancel each other unjoined.
func (c *Conn) suspects(before, after Rows) (string, error) {
	last, err := c.Number("SELECT greatest((SELECT system.main.max(rowid) FROM %s), (SELECT system.main.max(rowid) "+
		"FROM %s))",
		before.Table.From(), after.Table.From())
	if err != nil {
		return "", err
	}
	var differing spool.Batch
	window := make([]uint64, min(last+1, windowRows))
	for start := int64(0); start <= last; start += windowRows {
		clear(window)
		if err := cmp.Or(c.foldInto(window, start, before), c.foldInto(window, start, after), c.Stopped()); err != nil {
			return "", err
		}
		for i, difference := range window {
			if difference != 0 {
				differing.Add(start+int64(i), nil)
			}
		}
		if len(differing.Rows) > mostSuspects {
			return "true", nil
		}
	}
	if differing.Rows == nil {
		return "false", nil
	}
	return differing.Condition(), nil
}

// foldInto XORs the fingerprint of each row into its place in a window of rowids.
func (c *Conn) foldInto(window []uint64, start int64, side Rows) error {
	token, stop := c.Listen(func(chunk duck.Chunk, _ duck.Vector) error {
		var buffer [duck.ChunkRows]uint64
		hashes, ids := buffer[:chunk.Size()], chunk.Column(1)
		err := rowcode.Fingerprint(chunk, 2, chunk.Width(), hashes)
		for row, hash := range hashes {
			if at := duck.Cell[int64](ids, row) - start; at >= 0 && at < int64(len(window)) {
				window[at] ^= hash // each thread has rows of its own
			}
		}
		return err
	})
	defer stop()
	_, err := c.Count(fmt.Sprintf("%s WHERE %s(%s, id, %s)",
		side.Where(fmt.Sprintf("rowid BETWEEN %d AND %d", start, start+int64(len(window))-1)),
		inspect.WatchFunction, token, side.Shape.Each("c%d")))
	return err
}

// SameRows reports whether two tables have the same columns and rows.
func (c *Conn) SameRows(a, b stored.Table) (bool, error) {
	if !a.SameColumns(b) {
		return false, nil
	}
	for _, measure := range []string{"system.main.count(*)",
		"system.main.sum(" + inspect.Fingerprint(a.Others(nil)) + ")"} {
		differs, err := c.Number("SELECT ((SELECT %[1]s FROM %[2]s) IS DISTINCT FROM (SELECT %[1]s FROM "+
			"%[3]s))::INTEGER",
			measure, a.From(), b.From())
		if err != nil || differs != 0 {
			return false, err
		}
	}
	return true, nil
}

// EachRow calls use with each row of a query, encoded. The bytes are valid only during that call.
func (c *Conn) EachRow(query string, use func(row []byte) error) error {
	var row []byte
	return c.Scan(query, 0, func(chunk *duck.Rows, encode rowcode.Encoder) error {
		for i := range chunk.Size() {
			row = encode(row[:0], i)
			if err := use(row); err != nil {
				return err
			}
		}
		return c.Stopped()
	})
}

// FirstRows returns the first rows of a query that has the columns of a shape under a prefix, and an id.
func (c *Conn) FirstRows(from string, shape stored.Table, prefix string, limit int) (rows [][]byte, err error) {
	query := fmt.Sprintf("SELECT %s FROM %s ORDER BY id LIMIT %d", shape.Each(prefix+"%d"), from, limit)
	err = c.EachRow(query, func(row []byte) error {
		rows = append(rows, bytes.Clone(row))
		return nil
	})
	return rows, err
}
