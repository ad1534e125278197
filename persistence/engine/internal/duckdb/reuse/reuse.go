// Package reuse keeps the prepared statements of plain reads, so that SQL of the same shape is parsed once.
//
// A statement's shape is its SQL with a parameter in the place of some literals. Running the shape with those values
// gives the answer of the statement itself, for these reasons:
//
//  1. Only an integer or a string that is a whole operand in WHERE column = literal AND … is lifted. Nothing takes
//     its name or its meaning from the text there, as a column's name, ORDER BY 1, LIMIT and a type's width do.
//  2. Each value gets the type that the parser gives to its literal: INTEGER or BIGINT by its size, or VARCHAR.
//  3. DuckDB keeps only the parse of a statement that scans a table. It binds and optimises that again for each run,
//     with a constant in the place of each parameter (RequireRebind, and bind_parameter_expression.cpp). So casts,
//     collations, statistics and indexes are chosen as for the literal. It keeps any other plan only for values of
//     just their parameters' types, which are those of the columns, so that a literal would need no cast either.
//  4. If a run fails, the statement runs again as it was written, so an error quotes its author's SQL.
//  5. A cache ends with its read-only transaction, which sees one state of the data and of the catalog, under one
//     policy. A plain read uses no file, view, macro, variable or clock.
//
// Each call is still vetted and checked as it was written. That costs little beside parsing.
//
// A read is given a LIMIT so that it can be computed whole. That is left out once the bound plan shows that the shape
// looks up a primary key, and so has one row at most.
package reuse

import (
	"cmp"
	"slices"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

const (
	// maxStatements is how many a cache remembers. The one that has gone unused for longest makes room.
	maxStatements = 32
	// maxWholeRows is the most rows that are computed whole, where a stream would stop at a cap.
	maxWholeRows = 2048
	// A statement is prepared at its use number prepareAt, and examined for a key at examineAt. Each step costs about
	// as much as it saves in that many uses.
	prepareAt, examineAt = 2, 16
)

// Cache has the plain reads of one transaction. Clear it as that ends. The zero value is ready.
type Cache struct {
	// entries has the latest last.
	entries []*entry
}

type entry struct {
	key  key
	uses int
	// prepared is nil until the statement is repeated, and for a shape that cannot be prepared.
	prepared *duck.Prepared
}

// key is the SQL of a statement or of a shape. For a shape, kinds has a letter for the kind of each literal.
type key struct{ sql, kinds string }

// Start starts a plain read that has no parameters. Its caller shows maxRows at most, unless that is 0. If the read
// is new and its result may be large, Start returns no rows and no error.
func (c *Cache) Start(conn duck.Conn, s sqltext.Statement, maxRows int) (*duck.Rows, error) {
	sql, isSmall := limited(s, maxRows)
	if shape, ok := shapeOf(s); ok && isSmall {
		if rows, err := c.runShape(conn, shape, maxRows); rows != nil || err != nil {
			return rows, err
		}
		return runOnce(conn, s, sql)
	}
	switch kept, err := c.Prepared(conn, sql); {
	case err != nil:
		return nil, err
	case kept != nil && isSmall:
		return kept.Query()
	case kept != nil:
		return kept.Stream()
	case isSmall:
		return runOnce(conn, s, sql)
	}
	return nil, nil
}

// limited returns the SQL of a read, with a LIMIT if that makes its result small, and whether it is small.
func limited(s sqltext.Statement, maxRows int) (sql string, isSmall bool) {
	if isSmall = s.HasFewerRows(maxWholeRows); isSmall || maxRows == 0 || maxRows >= maxWholeRows {
		return s.SQL(), isSmall
	}
	return s.Limited(maxRows + 1) // which shows whether there are more
}

func runOnce(conn duck.Conn, written sqltext.Statement, sql string) (*duck.Rows, error) {
	rows, err := conn.Query(sql)
	if duck.AsError(err).Class == duck.Parser { // it may speak of our LIMIT
		return nil, cmp.Or(conn.Parse(written.SQL()), err)
	}
	return rows, err
}

// runShape returns no rows and no error if the statement has to run as it was written.
func (c *Cache) runShape(conn duck.Conn, s shape, maxRows int) (rows *duck.Rows, err error) {
	sql, _ := limited(s.lifted, maxRows)
	e := c.use(key{sql, s.kinds()})
	err = conn.Attempt(func() (err error) {
		switch {
		case e.uses == prepareAt:
			err = e.prepare(conn, sql)
		case e.uses == examineAt && e.prepared != nil && sql != s.lifted.SQL() && looksUpKey(conn, s.written):
			err = e.prepare(conn, s.lifted.SQL())
		}
		if err == nil && e.prepared != nil {
			e.prepared.BindAll(s.values())
			rows, err = e.prepared.Query()
		}
		return err
	})
	if class := duck.AsError(err).Class; class == duck.Interrupt || class == duck.Fatal || class == duck.Internal {
		return nil, err
	}
	return rows, nil
}

func (e *entry) prepare(conn duck.Conn, sql string) error {
	prepared, err := conn.Prepare(sql)
	if err == nil {
		e.close()
		e.prepared = &prepared
	}
	return err
}

// Prepared returns the prepared statement of a plain read that has been seen before, or else nil.
func (c *Cache) Prepared(conn duck.Conn, sql string) (*duck.Prepared, error) {
	e := c.use(key{sql: sql})
	if e.prepared == nil && e.uses >= prepareAt {
		if err := e.prepare(conn, sql); err != nil {
			return nil, err
		}
	}
	return e.prepared, nil
}

// use counts a use of a statement.
func (c *Cache) use(k key) *entry {
	var e *entry
	if at := slices.IndexFunc(c.entries, func(e *entry) bool { return e.key == k }); at >= 0 {
		e = c.entries[at]
		c.entries = slices.Delete(c.entries, at, at+1)
	} else {
		e = &entry{key: k}
	}
	if len(c.entries) == maxStatements {
		c.entries[0].close()
		c.entries = slices.Delete(c.entries, 0, 1)
	}
	c.entries = append(c.entries, e)
	e.uses++
	return e
}

// Clear frees every statement.
func (c *Cache) Clear() {
	for _, e := range c.entries {
		e.close()
	}
	c.entries = nil
}

func (e *entry) close() {
	if e.prepared != nil {
		e.prepared.Close()
	}
}
