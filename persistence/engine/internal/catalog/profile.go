package catalog

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/duckherd/duckherd/persistence/engine/internal/catalog/probe"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/formats"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

const (
	sampleRows = 3
	// maxProfiled is how many columns get statistics, and profiledCells how many values those are taken from.
	maxProfiled, profiledCells = 200, 1_000_000
	// peekRows is how many rows of a large text file or workbook they are taken from.
	peekRows = 2000
	// A file up to these sizes is counted.
	smallText, smallWorkbook = 32 << 20, 1 << 20
)

// relation is something with rows.
type relation struct {
	from string
	// count is its rows, if they are known, and estimate a guess at them or 0.
	count    Count
	estimate int64
	// file is nil unless it is one, and isTable says that DuckDB can sample it without reading it all.
	file    *file
	isTable bool
}

// result is a result object.
type result struct {
	Rows    [][]json.RawMessage
	Warning string
}

func (d *DuckDB) ask(sql string) (result, error) { return d.askWithin(sql, 0) }

func (d *DuckDB) askWithin(sql string, limit time.Duration) (r result, err error) {
	raw, err := d.Ask(sql, limit)
	if err == nil {
		err = json.Unmarshal(raw, &r)
	}
	return r, err
}

// Probe implements [Source].
func (d *DuckDB) Probe(sql string, limit time.Duration) ([][]json.RawMessage, error) {
	r, err := d.askWithin(sql, limit)
	return r.Rows, err
}

func (d *DuckDB) count(from string) (*int64, error) {
	r, err := d.ask("SELECT count(*) FROM " + from)
	if err != nil {
		return nil, err
	}
	return new(probe.Number(r.Rows[0][0])), nil
}

// columnsOf returns the columns of a relation, and what is to be said of its files.
func (d *DuckDB) columnsOf(from string) (_ []Column, warning string, err error) {
	r, err := d.ask("DESCRIBE FROM " + from)
	return ColumnsOf(r.Rows), r.Warning, err
}

// ColumnsOf reads the rows of a DESCRIBE.
func ColumnsOf(described [][]json.RawMessage) (columns []Column) {
	for _, row := range described {
		c := Column{Nullable: string(row[2]) != `"NO"`}
		_, _ = json.Unmarshal(row[0], &c.Name), json.Unmarshal(row[1], &c.Type) // both are VARCHAR
		columns = append(columns, c)
	}
	return columns
}

// Profile implements [Source].
func (d *DuckDB) Profile(o *Object) (Profile, error) {
	about := d.about[o]
	isTable := about.schema.isDuckDB && (about.estimate != nil || (about.hidden != nil && !o.IsView))
	return d.profile(relation{from: o.From, count: o.Count, isTable: isTable})
}

func (r relation) isParquet() bool { return r.file != nil && r.file.Format == string(formats.Parquet) }

// isLarge reports whether it is a file that takes long to count.
func (r relation) isLarge() bool {
	return r.file != nil && !r.isParquet() &&
		(r.file.Bytes > smallText || (r.file.Format == string(formats.XLSX) && r.file.Bytes > smallWorkbook))
}

func (d *DuckDB) profile(r relation) (p Profile, err error) {
	p.Count = r.count
	if r.file != nil && !r.isLarge() {
		// With a star, so that what is past the head of the file has its say in the types.
		if p.Rows, err = d.count("(SELECT * FROM " + r.from + ")"); err != nil {
			return p, err
		}
	}
	columns, _, err := d.columnsOf(r.from)
	if err != nil {
		return p, err
	}
	limit := int64(profiledCells / max(min(len(columns), maxProfiled), 4))
	if r.isLarge() {
		limit = peekRows
	}
	rows := r.someRows(p.Count, limit)
	seen, err := d.takeStatistics(&p, rows, columns)
	if err != nil {
		return p, err
	}
	sample, err := d.ask(fmt.Sprintf("FROM %s LIMIT %d", r.from, sampleRows))
	if err != nil {
		return p, err
	}
	p.Sample = sample.Rows
	if sample.Warning != "" {
		p.Warnings = append(p.Warnings, sample.Warning)
	}
	switch {
	case p.Rows == nil && seen < limit, p.Rows != nil && *p.Rows <= seen:
		p.Count = Count{Rows: &seen}
		err = d.takeValues(&p, r, rows, seen)
		return p, err
	case p.Rows == nil && r.estimate > seen:
		p.Count = Count{Rows: &r.estimate}
	case p.Rows == nil:
		p.Count = Count{Rows: &seen}
		p.Warnings = append(p.Warnings, "There are at least rowCount rows: count them with a query.")
	}
	p.Estimated, p.Sampled = true, seen
	p.scale(seen)
	if r.isParquet() {
		if err := d.takeFooters(&p, r); err != nil {
			return p, err
		}
	}
	err = d.takeValues(&p, r, rows, seen)
	return p, err
}

// someRows is a query for about limit rows of a relation that has so many.
func (r relation) someRows(count Count, limit int64) string {
	if r.isTable && count.Rows != nil && *count.Rows > 4*limit {
		return fmt.Sprintf("FROM %s TABLESAMPLE system(%f%%) REPEATABLE (1)", r.from,
			100*float64(max(limit, 50_000))/float64(*count.Rows))
	}
	return fmt.Sprintf("FROM %s LIMIT %d", r.from, limit)
}

// isOrdered reports whether the least and the greatest of a type's values tell anything.
func isOrdered(columnType string) bool {
	t := sqltext.One(columnType)
	return !t.Is(0, "struct", "map", "union", "tuple", "blob", "json", "variant", "geometry", "bit", `"NULL"`) &&
		!t.Is(t.Len()-1, "]")
}

// takeStatistics reads the rows of a query, and returns how many there were.
func (d *DuckDB) takeStatistics(p *Profile, rows string, columns []Column) (seen int64, err error) {
	const each = 4
	figures := []string{"count(*)"}
	for i, c := range columns {
		p.Columns = append(p.Columns, Statistics{Name: c.Name, Type: c.Type})
		if i >= maxProfiled {
			continue
		}
		cell, least, greatest := sqltext.Identifier(c.Name), "NULL", "NULL"
		if c.Type == "VARCHAR" {
			least, greatest = "left(min("+cell+"), 200)", "left(max("+cell+"), 200)"
		} else if isOrdered(c.Type) {
			least, greatest = "min("+cell+")", "max("+cell+")"
		}
		// count(DISTINCT) would take a hash table for each column and thread.
		figures = append(figures, "count("+cell+")",
			fmt.Sprintf("coalesce(list_unique(list(if(%s IS NULL, NULL, hash(%[1]s)))), 0)", cell), least, greatest)
	}
	found, err := d.ask("SELECT " + strings.Join(figures, ", ") + " FROM (" + rows + ")")
	if err != nil || len(found.Rows) == 0 || len(found.Rows[0]) < len(figures) {
		return 0, err
	}
	row := found.Rows[0]
	seen, row = probe.Number(row[0]), row[1:]
	for i := range len(row) / each {
		c, own := &p.Columns[i], row[i*each:]
		c.Nulls, c.Distinct, c.Min, c.Max = new(seen-probe.Number(own[0])), new(probe.Number(own[1])), own[2], own[3]
	}
	if len(columns) > maxProfiled {
		p.Warnings = append(p.Warnings, fmt.Sprintf("Only the first %d columns have statistics.", maxProfiled))
	}
	return seen, nil
}

// scale turns the counts of some rows into estimates for all. A column whose values seldom repeat is taken to go on so.
func (p *Profile) scale(seen int64) {
	factor := float64(*p.Rows) / float64(max(seen, 1))
	for _, c := range p.Columns {
		if c.Nulls == nil {
			continue
		}
		if values := float64(seen - *c.Nulls); float64(*c.Distinct) > 0.99*values {
			*c.Distinct = int64(math.Round(float64(*c.Distinct) * factor))
		}
		*c.Nulls = int64(math.Round(float64(*c.Nulls) * factor))
	}
}

// takeFooters takes the nulls and the range of numbers and dates from what Parquet files record of all their rows.
func (d *DuckDB) takeFooters(p *Profile, r relation) error {
	var figures []string
	var columns []*Statistics
	for i := range p.Columns[:min(len(p.Columns), maxProfiled)] {
		c := &p.Columns[i]
		if !isOrdered(c.Type) || sqltext.One(c.Type).Is(0, "varchar", "enum", "interval") {
			continue
		}
		columns = append(columns, c)
		figures = append(figures,
			fmt.Sprintf(`min(TRY_CAST(stats_min_value AS %s)) FILTER (%s),
				max(TRY_CAST(stats_max_value AS %[1]s)) FILTER (%[2]s),
			if(bool_and(stats_null_count IS NOT NULL) FILTER (%[2]s), sum(stats_null_count) FILTER (%[2]s), NULL)`,
				c.Type, "path_in_schema = "+sqltext.Literal(c.Name)))
	}
	if figures == nil {
		return nil
	}
	found, err := d.ask("SELECT " + strings.Join(figures, ", ") + " FROM parquet_metadata(" +
		sqltext.Literal(r.file.Name) + ")")
	for i := 0; err == nil && len(found.Rows) > 0 && 3*i+2 < len(found.Rows[0]); i++ {
		c, own := columns[i], found.Rows[0][3*i:]
		if string(own[0]) != "null" && string(own[1]) != "null" {
			c.Min, c.Max = own[0], own[1]
		}
		if string(own[2]) != "null" {
			c.Nulls = new(probe.Number(own[2]))
		}
	}
	return err
}
