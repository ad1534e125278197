package inspect

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/rowcode"
)

// LookUp returns the table that a name means. One that does not exist, or that
// DuckDB does not store itself, has no Path. The plan of a scan holds every
// name and type, so a table is described only when that plan is new.
func (c Conn) LookUp(name string) (stored.Table, error) {
	text, err := c.planText("FROM " + name)
	if err != nil {
		return stored.Table{}, err
	}
	key := xxh3.HashString128(text)
	if t, known := c.described.get(key); known {
		return t, nil
	}
	t, err := c.describeScan(readPlan(text))
	if err == nil {
		c.described.put(key, t)
	}
	return t, err
}

// Describe is [Conn.LookUp] with the present key, defaults and NOT NULLs.
func (c Conn) Describe(name string) (stored.Table, error) {
	p, err := c.Plan("FROM " + name)
	if err != nil {
		return stored.Table{}, err
	}
	return c.describeScan(p)
}

func (c Conn) describeScan(p Plan) (stored.Table, error) {
	scan := p.first()
	t := stored.Table{Path: scan.FunctionData.QualifiedName.Path}
	if t.Path == nil {
		return t, nil
	}
	rows, err := c.Table("DESCRIBE %s", t.Path.SQL())
	for i, row := range rows {
		t.HidesRowID = t.HidesRowID || strings.EqualFold(row[0], "rowid")
		if slices.Contains(scan.Columns, scannedColumn{i}) {
			t.Columns = append(t.Columns, stored.Column{
				Name: row[0], Type: row[1], NotNull: row[2] == "NO", Key: row[3] == "PRI", Default: row[4],
			})
		} else {
			t.Generated = append(t.Generated, i)
		}
	}
	return t, err
}

// Contents returns the checksum of a table's rows.
func (c Conn) Contents(t stored.Table) (string, error) {
	var (
		mu    sync.Mutex
		total stored.Sum
	)
	token, stop := c.Listen(func(chunk duck.Chunk, _ duck.Vector) error {
		encode, err := rowcode.NewComparer(chunk, 1)
		if err != nil {
			return err
		}
		var (
			part    stored.Sum
			encoded []byte
		)
		for row := range chunk.Size() {
			encoded = encode(encoded[:0], row)
			part.Add(encoded)
		}
		mu.Lock()
		defer mu.Unlock()
		total.Merge(part)
		return nil
	})
	defer stop()
	_, err := c.Count(fmt.Sprintf("%s WHERE %s(%s, %s)", t.From(), WatchFunction, token, t.Each("c%d")))
	return total.String(), err
}

// AddedContents returns a checksum of the distinct values in a column that an ALTER added. Rows
// inserted later change it only if they are given a value in that column.
func (c Conn) AddedContents(t stored.Table, column int, hasDefault bool) (string, error) {
	text, err := c.Text(fmt.Sprintf("SELECT coalesce(system.main.bit_xor(DISTINCT %s(c%d)), "+
		"0)::VARCHAR FROM %s WHERE %t OR c%[2]d IS NOT NULL",
		KeyFunction, column, t.From(), hasDefault))
	return text, bare(err)
}

// AreUnique reports whether the given columns identify each row of a table.
func (c Conn) AreUnique(t stored.Table, columns []int) (bool, error) {
	now, err := c.Describe(t.Path.SQL())
	if err != nil {
		return false, err
	}
	isKey := func(n int) bool { return now.Columns[n].Key }
	if slices.ContainsFunc(columns, isKey) && !slices.ContainsFunc(now.Others(columns), isKey) {
		return true, nil
	}
	return c.IsDistinct(Fingerprint(columns), t.From())
}

// LargeValue is the size in bytes from which a value is not worth reading unless it changes.
const LargeValue = 32 << 10

// Size is roughly how large a table is. It affects only speed, never a result.
type Size struct {
	Rows int64
	// Large has the columns that hold a text or blob of [LargeValue] or more.
	Large []int

	measured time.Time
}

// SizeOf asks DuckDB's statistics, at most once a minute or after [Instance.ForgetSizes].
func (c Conn) SizeOf(t stored.Table) (Size, error) {
	key := t.Path.Key() + t.Nulls("")
	if size, known := c.sizes.get(key); known && time.Since(size.measured) < time.Minute {
		return size, nil
	}
	// No rowid passes the filter, so no value is read. The join still gives stats() a row to run on.
	rows, err := c.Table("SELECT (SELECT system.main.count(*) FROM %[1]s)::VARCHAR, %[2]s "+
		"FROM (SELECT 1) LEFT JOIN (SELECT * FROM %[1]s WHERE rowid %% 2 = 3) ON true",
		t.From(), t.Each("system.main.stats(c%d)::JSON::VARCHAR"))
	if err != nil {
		return Size{}, err
	}
	size := Size{measured: time.Now()}
	size.Rows, _ = strconv.ParseInt(rows[0][0], 10, 64) // it is a count
	for i, text := range rows[0][1:] {
		var stats struct {
			Longest int64 `json:"max_string_length"`
		}
		if json.Unmarshal([]byte(text), &stats) == nil && stats.Longest >= LargeValue {
			size.Large = append(size.Large, i)
		}
	}
	c.sizes.put(key, size)
	return size, nil
}

// ForgetSizes comes after a write that may have made a table much larger.
func (in *Instance) ForgetSizes() { in.sizes.clear() }
