package engine

import (
	"strings"

	"github.com/duckdb/duckdb-go/v2/mapping"
)

// caster has DuckDB spell what only it can: zoned timestamps, geometries and
// the names of nested types. The call's own connection is busy streaming, so
// it borrows another when first needed.
type caster struct {
	db    *instance
	place place
	// zone repeats the call's time zone and calendar, if it may have set them.
	zone    string
	session *session
	// err is the first failure. It is checked once per row, not once per value.
	err error
}

func (t *transaction) newCaster() (*caster, error) {
	c := &caster{db: t.guard.db, place: t.session.place}
	if t.stateful {
		zone, err := t.session.texts("SELECT system.main.current_setting('TimeZone'), system.main.current_setting('Calendar')")
		if err != nil {
			return nil, err
		}
		c.zone = "SET SESSION TimeZone = " + quoteLiteral(zone[0][0]) + "; SET SESSION Calendar = " + quoteLiteral(zone[0][1])
	}
	return c, nil
}

func (c *caster) close() {
	switch {
	case c.session == nil:
	case c.zone == "":
		c.db.pool.giveBack(c.session)
	default:
		c.db.pool.discard(c.session)
	}
}

// ask returns the first column of a query that yields n rows. It consumes arg.
func (c *caster) ask(n int, sql string, arg mapping.Value) []string {
	if c.session == nil && c.err == nil {
		c.session, c.err = c.db.borrow(c.place)
		if c.err == nil && c.zone != "" {
			c.err = c.session.exec(c.zone)
		}
	}
	answers := make([]string, n)
	if c.err != nil {
		mapping.DestroyValue(&arg)
		return answers
	}
	var rows [][]string
	rows, c.err = c.session.texts(sql, arg)
	for i, row := range rows {
		answers[i] = row[0]
	}
	return answers
}

// toText casts values of one type to VARCHAR. It consumes them.
func (c *caster) toText(values []mapping.Value) []string {
	defer destroyValues(values)
	list := mapping.CreateListValue(mapping.GetValueType(values[0]), values)
	return c.ask(len(values), "SELECT CAST(unnest($1) AS VARCHAR)", list)
}

func (c *caster) geometry(wkb []byte) string {
	return c.ask(1, "SELECT CAST(system.main.ST_GeomFromWKB($1) AS VARCHAR)", mapping.CreateBlob(wkb))[0]
}

func (c *caster) typeName(t mapping.LogicalType) string {
	null := []mapping.Value{mapping.CreateNullValue()}
	defer destroyValues(null)
	list := mapping.CreateListValue(t, null)
	if list.Ptr == nil {
		return "UNKNOWN"
	}
	return strings.TrimSuffix(c.ask(1, "SELECT system.main.typeof($1)", list)[0], "[]")
}
