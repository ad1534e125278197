package sqlite

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/duckherd/duckherd/persistence/engine/internal/input/grid"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// Blob is the type of a column that holds bytes which are no text.
const Blob grid.Type = "BLOB"

// Column is a column with the type that holds all its values. In SQLite any column may hold anything.
type Column struct {
	Name string
	Type grid.Type
	// Note says why the type is not the declared one, or what was read as NULL.
	Note string

	declared grid.Type
	seen     contents
	// stray is the first value that is not of the declared type.
	stray string
	// epoch is the second from which its numbers count, if they are dates.
	epoch int64
}

// contents is a set of the sorts of values.
type contents uint16

const (
	integers contents = 1 << iota
	// wideIntegers do not all fit a DOUBLE.
	wideIntegers
	reals
	emptyTexts
	dates
	timestamps
	zonedTimestamps
	// counted are dates as Julian days, or as seconds or a fraction of them since an epoch.
	counted
	texts
	blobs
)

// holds has for each type the values that it takes, from the narrowest type to the widest.
var holds = []struct {
	grid.Type
	contents
}{
	{grid.BigInt, emptyTexts | integers | wideIntegers},
	{grid.Double, emptyTexts | integers | reals},
	{grid.Day, emptyTexts | dates},
	{grid.Timestamp, emptyTexts | dates | timestamps | counted},
	{grid.TimestampTZ, emptyTexts | dates | timestamps | counted | zonedTimestamps},
	{grid.Varchar, blobs - 1},
	{Blob, blobs<<1 - 1},
}

func takes(t grid.Type) contents {
	for _, each := range holds {
		if each.Type == t {
			return each.contents
		}
	}
	return 0
}

// typeOf follows SQLite's rules of affinity, and the common names for dates. A column without a type has none.
func typeOf(declared string) grid.Type {
	declared = strings.ToUpper(declared)
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(declared, part) })
	}
	switch {
	case has("INT", "BOOL"):
		return grid.BigInt
	case has("CHAR", "CLOB", "TEXT"):
		return grid.Varchar
	case has("BLOB"):
		return Blob
	case has("REAL", "FLOA", "DOUB", "DEC", "NUM", "MONEY"): //nolint:misspell // as SQLite matches them
		return grid.Double
	case has("DATETIME", "TIMESTAMP"):
		return grid.Timestamp
	case has("DATE"):
		return grid.Day
	}
	return ""
}

func (c *Column) isTemporal() bool { return c.declared == grid.Day || c.declared == grid.Timestamp }

// instantOf reads a number in a column of dates. The usual units differ so much that its size tells which it is in.
func (c *Column) instantOf(value any) (micros int64, ok bool) {
	const unixJulian, millisPerDay = 2440587.5, 86400e3
	var n float64
	switch v := value.(type) {
	case int64:
		n = float64(v)
	case float64:
		n = v
	default:
		return 0, false
	}
	switch size := math.Abs(n); {
	case !c.isTemporal():
		return 0, false
	case n > 2.3e6 && n < 2.6e6: // the years 1585 to 2406
		return int64(math.Round((n-unixJulian)*millisPerDay)) * 1e3, true
	case n == 0, size >= 1e8 && size < 1e10:
		return c.epoch*1e6 + int64(math.Round(n*1e6)), true
	case size >= 1e11 && size < 1e13:
		return int64(math.Round(n * 1e3)), true
	case size >= 1e14 && size < 9e15:
		return int64(n), true
	}
	return 0, false
}

func (c *Column) sort(value any) contents {
	if _, isDate := c.instantOf(value); isDate {
		return counted
	}
	switch v := value.(type) {
	case nil:
		return 0
	case int64:
		if v > 1<<53 || v < -1<<53 {
			return wideIntegers
		}
		return integers
	case float64:
		return reals
	case string:
		if v == "" {
			return emptyTexts
		}
		if c.isTemporal() {
			if _, kind, ok := grid.Instant(v); ok {
				return map[grid.Type]contents{grid.Day: dates, grid.Timestamp: timestamps,
					grid.TimestampTZ: zonedTimestamps}[kind]
			}
		}
		if utf8.ValidString(v) {
			return texts
		}
	}
	return blobs
}

// Survey decides the types of a table's columns, by their declarations alone unless it readsRows.
func (f *File) Survey(table string, readsRows bool) (columns []Column, err error) {
	declared, err := f.texts("SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden <> 1", table)
	if err != nil || declared == nil {
		return nil, err
	}
	var epoch int64
	if declared[0][0] == "Z_PK" { // Apple's Core Data counts from 2001
		epoch = time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
	}
	for _, row := range declared {
		columns = append(columns, Column{Name: row[0], declared: typeOf(row[1]), epoch: epoch})
	}
	if readsRows {
		// After the first rows, SQLite itself passes over those that are like them, which is many times as quick.
		const head = 2048
		whole, err := f.sortValues(table, columns, "", head)
		if err == nil && !whole {
			_, err = f.sortValues(table, columns, unlike(columns), math.MaxInt)
		}
		if err != nil {
			return nil, err
		}
	}
	for i := range columns {
		columns[i].decide()
	}
	return columns, nil
}

// unlike spells the condition that a row may have a sort of value that has not been seen in its column.
func unlike(columns []Column) string {
	conditions := make([]string, len(columns))
	for i, c := range columns {
		cases := "WHEN 'null' THEN 0"
		ifSeen := func(sort contents, when string) {
			if c.seen&sort != 0 {
				cases += " WHEN " + when
			}
		}
		if c.isTemporal() {
			ifSeen(counted, "'integer' THEN {} NOT BETWEEN 1e8 AND 9e9 AND {} NOT BETWEEN 1e11 AND 9e12")
			ifSeen(timestamps, "'text' THEN {} IS NOT datetime({}, '+0 days')")
			ifSeen(dates, "'text' THEN {} IS NOT date({}, '+0 days')")
		} else {
			ifSeen(blobs, "'blob' THEN 0")
			ifSeen(texts, "'text' THEN {} = ''")
			ifSeen(reals, "'real' THEN 0")
			ifSeen(integers, "'integer' THEN {} NOT BETWEEN -9e15 AND 9e15")
		}
		conditions[i] = strings.ReplaceAll("CASE typeof({}) "+cases+" ELSE 1 END", "{}",
			"+t."+sqltext.Identifier(c.Name))
	}
	return " WHERE 1 IN (" + strings.Join(conditions, ", ") + ")"
}

func (f *File) sortValues(table string, columns []Column, where string, limit int) (whole bool, err error) {
	rows, err := f.read(table, columns, where)
	if err != nil {
		return false, err
	}
	defer rows.Close()
	for range limit {
		if err = rows.Next(); errors.Is(err, io.EOF) {
			return true, nil
		} else if err != nil {
			return false, err
		}
		for i, value := range rows.Values {
			c := &columns[i]
			if sort := c.sort(value); sort&^c.seen != 0 {
				c.seen |= sort
				if c.stray == "" && sort&(texts|blobs) != 0 {
					c.stray = spell(value)
				}
			}
		}
	}
	return false, nil
}

func (c *Column) decide() {
	c.Type = c.declared
	if c.declared == "" && c.seen&^emptyTexts == 0 {
		c.Type = grid.Varchar
	}
	for i := 0; c.Type == "" || c.seen&^takes(c.Type) != 0; i++ {
		c.Type = holds[i].Type
	}
	isText := c.Type == grid.Varchar || c.Type == Blob
	switch hasValues := c.seen&^(emptyTexts|texts|blobs) != 0; {
	case isText && c.declared != c.Type && hasValues && c.stray != "":
		c.Note = fmt.Sprintf("%s holds %s among values of another type, so it is %s, and sorts and compares as that.",
			grid.Quote(c.Name), grid.Quote(c.stray), c.Type)
	case isText && c.declared != c.Type && hasValues:
		c.Note = fmt.Sprintf("%s holds values that no one type keeps exactly, so it is text, "+
			"and sorts and compares as text.", grid.Quote(c.Name))
	case !isText && c.seen&emptyTexts != 0:
		c.Note = grid.Quote(c.Name) + " has empty texts in the place of values, which were read as NULL."
	}
}

// spell writes a value as SQLite casts it to text.
func spell(value any) string {
	switch v := value.(type) {
	case int64:
		return strconv.FormatInt(v, 10)
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < 1e15 {
			return strconv.FormatFloat(v, 'f', 1, 64)
		}
		return strconv.FormatFloat(v, 'g', -1, 64)
	case []byte:
		return string(v)
	}
	return value.(string)
}

// Convert reads a value. It does not fit if the survey did not see its like.
func (c *Column) Convert(value any) (_ grid.Value, fits bool) {
	sort := c.sort(value)
	text, isText := value.(string)
	switch {
	case isText && sort == blobs && c.Type == grid.Varchar: // SQLite cannot be asked for text that is not UTF-8
		return grid.Value{Text: strings.ToValidUTF8(text, "\ufffd")}, true
	case sort&^takes(c.Type) != 0:
		return grid.Value{}, false
	case value == nil:
		return grid.Value{Null: true}, true
	case c.Type == grid.Varchar || c.Type == Blob:
		return grid.Value{Text: spell(value)}, true
	case sort == emptyTexts:
		return grid.Value{Null: true}, true
	case sort == counted:
		micros, _ := c.instantOf(value)
		return grid.Value{Int: micros}, true
	}
	switch v := value.(type) {
	case int64:
		return grid.Value{Int: v, Float: float64(v)}, true
	case float64:
		return grid.Value{Float: v}, true
	}
	at, _, _ := grid.Instant(text)
	if c.Type == grid.Day {
		return grid.Value{Int: at.Unix() / (24 * 60 * 60)}, true
	}
	return grid.Value{Int: at.UnixMicro()}, true
}
