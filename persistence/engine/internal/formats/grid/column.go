package grid

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Type is a column's type, as SQL names it.
type Type string

// The types.
const (
	Varchar     Type = "VARCHAR"
	Bool        Type = "BOOLEAN"
	BigInt      Type = "BIGINT"
	HugeInt     Type = "HUGEINT"
	BigNum      Type = "BIGNUM"
	Double      Type = "DOUBLE"
	Day         Type = "DATE"
	Time        Type = "TIME"
	Timestamp   Type = "TIMESTAMP"
	TimestampTZ Type = "TIMESTAMP WITH TIME ZONE"
)

// maxLabel is the most bytes in a text that is compared and grouped by, rather than read.
const maxLabel = 40

// Column is a column of a table.
type Column struct {
	Name string
	// Unnamed says that the name is made up, and Unused that the column is only a margin.
	Unnamed, Unused bool
	profile
}

// HasBlanks reports whether any row has nothing in the column.
func (c *Column) HasBlanks() bool { return c.counts[Blank] > 0 }

// HasValues reports whether any row has something in the column.
func (c *Column) HasValues() bool { return c.filled() > 0 }

// Reading is how the cells of a column become values.
type Reading struct {
	Name string
	Type Type
	// Empty says that no cell has anything.
	Empty bool
	// Trim says that cells have spaces around them, and Nulls are the words that stand for no value.
	Trim  bool
	Nulls []string
	// Longest is the most bytes that were seen in a cell.
	Longest int

	Notation Notation
	// Grouped says that the other notation's mark stands between thousands.
	Grouped bool
	Quirks  Quirks
	Unit    string
	// Even says that the numbers would sort rightly as texts too.
	Even bool

	// Formats are the dates' for strptime, or nil if they are ISO 8601's.
	Formats []string
	order   Order
}

// Habits are what is known of a file apart from its cells.
type Habits struct {
	// Notation and Order, if set, are the user's word.
	Notation *Notation
	Order    Order
	// Delimiter separates the cells of a text file, and is "" for a workbook.
	Delimiter string
	// KeepSpaces says that spaces around a text are meant.
	KeepSpaces bool
	// Keyed says that each value has its name with it, so that no row can have been left uncut.
	Keyed bool
}

// decider decides all columns of a file together, as each may show how another is written.
type decider struct {
	Habits
	// notations and orders are those that some column can only be in.
	notations [2]bool
	orders    Order
	notes     []Note
}

// Decide says how to read the columns of tables that are parts of one. Columns of one name are one column.
func Decide(habits Habits, tables ...*Table) ([]Reading, []Note) {
	var columns []*Column
	places := map[string]*Column{}
	for _, table := range tables {
		for _, column := range table.Columns {
			if known := places[strings.ToLower(column.Name)]; known != nil {
				known.merge(&column.profile)
			} else if !column.Unused {
				columns = append(columns, new(*column))
				places[strings.ToLower(column.Name)] = columns[len(columns)-1]
			}
		}
	}
	d := decider{Habits: habits}
	for _, c := range columns {
		if only := c.counts[c.mostly()] == c.filled(); only && c.mostly() == Number && (c.misfits[Point] == "") != (c.misfits[Comma] == "") {
			d.notations[Point], d.notations[Comma] = d.notations[Point] || c.misfits[Point] == "", d.notations[Comma] || c.misfits[Comma] == ""
		} else if order := c.orders &^ YearFirst; only && c.mostly() == Date && (order == DayFirst || order == MonthFirst) {
			d.orders |= order
		}
	}
	readings := make([]Reading, len(columns))
	for i, c := range columns {
		readings[i] = d.decide(c)
	}
	if len(columns) == 1 && !habits.Keyed {
		d.doubtCut(columns[0])
	}
	return readings, d.notes
}

func (d *decider) note(c *Column, other *Other, format string, args ...any) {
	d.notes = append(d.notes, Note{Column: c.Name, Text: Quote(c.Name) + " " + fmt.Sprintf(format, args...), Other: other})
}

func (d *decider) decide(c *Column) Reading {
	r := Reading{Name: c.Name, Type: Varchar, Trim: c.padded > 0, Longest: c.longest, Empty: c.filled()+c.counts[Missing] == 0}
	switch kind := c.mostly(); {
	case d.doubtDates(c), !kind.isValue():
	case c.counts[kind] < c.filled():
		d.noteMixture(c, kind)
	case kind == Boolean && c.truths.areTruths() && c.counts[Missing] == 0 && (d.Delimiter != "" || c.typed > 0):
		r.Type = Bool
	case kind == Clock:
		r.Type = Time
		if slices.ContainsFunc(c.spellings, func(s spelling) bool { return s.clock.meridiem != "" }) {
			for _, s := range c.spellings {
				r.Formats = append(r.Formats, s.clock.format())
			}
		}
	case kind == Number:
		d.decideNumbers(c, &r)
	case kind == Date:
		d.decideDates(c, &r)
	}
	switch {
	case r.Type != Varchar && c.missing != nil:
		r.Nulls = c.missing
		d.note(c, nil, "has %s in the place of a value, which was read as NULL.", quoteAll(c.missing))
	case r.Type == Varchar && r.Trim && d.KeepSpaces:
		if r.Trim = false; c.padded < c.filled() && c.longest <= maxLabel {
			d.note(c, &Other{Value: expression("trim({})")}, "has spaces around some texts, which were kept but may not be meant.")
		}
	case r.Type == Varchar && r.Trim && c.padded < c.filled():
		d.note(c, nil, "has spaces around some texts, which were trimmed.")
	}
	return r
}

func quoteAll(texts []string) string {
	quoted := make([]string, min(len(texts), 3))
	for i := range quoted {
		quoted[i] = Quote(texts[i])
	}
	return strings.Join(quoted, ", ")
}

// isCode reports whether a column is named as one of identifiers, which need not be numbers.
func (c *Column) isCode() bool {
	return c.isNamed("id", "code", "no", "nr", "num", "number", "key", "ref", "sku", "zip", "postcode", "plz", "phone", "tel", "ticket", "version", "room", "grade", "size",
		"ean", "upc", "gtin", "isbn", "barcode")
}

func (c *Column) isNamed(names ...string) bool {
	return slices.ContainsFunc(Words(c.Name), func(word string) bool { return slices.Contains(names, word) })
}

// noteMixture speaks up where a few texts spoil a column of values, and not for codes of which some are all digits.
func (d *decider) noteMixture(c *Column, kind Kind) {
	others := c.filled() - c.counts[kind]
	measured := kind == Date || c.typed > 0 || c.fraction[Point] || c.fraction[Comma]
	if (kind != Number && kind != Date) || c.isCode() || c.quirks&leadingZero != 0 || (!measured && (len(c.strays) > 3 || 2*others > c.counts[kind])) {
		return
	}
	what, other := "numbers", &Other{Cast: string(Double)}
	if kind == Date {
		what, other.Cast = "dates", string(Timestamp)
	}
	if others > c.counts[Text] {
		d.note(c, other, "has mostly %s, but also values of another kind, so it is text, and sorts and compares as text.", what)
		return
	}
	if len(c.strays) <= few {
		other.Nulls = c.strays
	}
	d.note(c, other, "has mostly %s, but also %s, so it is text, and sorts and compares as text.", what, quoteAll(c.strays))
}

// looksLikeCodes reports whether numbers are rather identifiers: 007, +4712345678, 123 456 789, (1), or a version 1.10.
func (d *decider) looksLikeCodes(c *Column) bool {
	whole := !c.fraction[Point] && !c.fraction[Comma]
	return c.quirks&leadingZero != 0 ||
		(c.quirks&Plus != 0 && whole && c.quirks&negative == 0 && (c.mostDigits > 6 || c.isCode() || c.isNamed("country", "prefix"))) ||
		(c.quirks&plainSpace != 0 && whole && (c.isCode() || (c.fewestDigits == c.mostDigits && c.mostDigits > 7))) ||
		(c.quirks&(Brackets|TrailingMinus) != 0 && whole && !c.unsigned) ||
		(!whole && c.typed == 0 && c.isNamed("version", "section", "chapter", "icd") && len(Words(c.Name)) < 3 && c.trailingZero) ||
		(c.isCode() && (c.units != nil || c.misfits[Point] != "")) ||
		(d.Delimiter == "" && c.typed == 0 && whole && (c.isCode() || c.mostDigits > 15 || c.quirks&hexadecimal != 0))
}

func (d *decider) decideNumbers(c *Column, r *Reading) {
	switch {
	case d.looksLikeCodes(c):
		return
	case len(c.units) > 1:
		d.note(c, nil, "has numbers in different units (%s), so it is text, and sorts and compares as text.", quoteAll(c.units))
		return
	case c.misfits[Point] != "" && c.misfits[Comma] != "":
		d.note(c, nil, "has both %s and %s, so it is text: no one decimal mark fits them.", Quote(c.misfits[Point]), Quote(c.misfits[Comma]))
		return
	}
	if r.Notation = d.notationOf(c); c.misfits[r.Notation] != "" { // against the user's word
		return
	}
	r.Grouped, r.Quirks = c.grouped[r.Notation], c.quirks&(Brackets|TrailingMinus|TypographicMinus|FullWidth|Spaced|Plus)
	r.Even = c.fewestDigits == c.mostDigits && c.quirks&negative == 0 && !c.fraction[r.Notation]
	switch size := max(-c.least, c.greatest); {
	case c.fraction[r.Notation]:
		r.Type = Double
	case size < math.MaxInt64:
		r.Type = BigInt
	case size < 1.7e38:
		r.Type = HugeInt
	default:
		r.Type = BigNum
	}
	switch {
	case c.units != nil:
		r.Unit = c.units[0]
		d.note(c, nil, "was read as numbers, without the unit %s.", Quote(r.Unit))
	case d.Delimiter == "" && c.typed < c.counts[Number]:
		d.note(c, nil, "has numbers stored as text, which were read as numbers.")
	default:
		d.doubtNumbers(c, r)
	}
}

func (d *decider) notationOf(c *Column) Notation {
	switch {
	case d.Notation != nil:
		return *d.Notation
	case c.misfits[Point] != "":
		return Comma
	case c.misfits[Comma] != "" || c.twofold == "":
		return Point
	case d.notations[Comma] && !d.notations[Point]:
		return Comma
	case d.notations[Point] && !d.notations[Comma]:
		return Point
	}
	// Every number is like 1.234 or 1,234, and no other column shows which mark is which.
	taken, hasPoint := Point, strings.Contains(c.twofold, ".")
	switch {
	case hasPoint && !d.notations[Comma] && (d.Delimiter == "," || (d.Delimiter != ";" && d.Delimiter != "" && !c.wholeToo)):
		return Point
	case !hasPoint && d.Delimiter == ";":
		taken = Comma
	}
	var example number
	example.read(c.twofold, false)
	d.note(c, &Other{Notation: new(taken.Other())}, "has numbers such as %s, which was read as %s but may be %s.",
		Quote(c.twofold), example.plain(taken), example.plain(taken.Other()))
	return taken
}

func (d *decider) decideDates(c *Column, r *Reading) {
	if len(c.spellings) > few || c.orders == 0 {
		d.note(c, nil, "has dates that no one format fits, so it is text, and sorts and compares as text.")
		return
	}
	if c.isCode() && c.spellings[0].shortYear && !c.isNamed("date") {
		return
	}
	r.Type = Day
	for _, s := range c.spellings {
		if s.clock.zone != "" {
			r.Type = TimestampTZ
		} else if s.clock.given && r.Type == Day {
			r.Type = Timestamp
		}
	}
	if !slices.ContainsFunc(c.spellings, func(s spelling) bool { return !s.isISO() }) {
		return
	}
	r.order = d.orderOf(c)
	for _, s := range c.spellings {
		r.Formats = append(r.Formats, s.format(r.order))
	}
	if c.lateYear != "" {
		earlier := expression("if(year({}) > 2031, {} - INTERVAL 100 YEAR, {})::" + string(r.Type))
		d.note(c, &Other{Value: earlier}, "has dates such as %s, whose year was put in this century but may be in the last.", Quote(c.lateYear))
	}
}

func (d *decider) orderOf(c *Column) Order {
	at := slices.IndexFunc(c.spellings, func(s spelling) bool { return !s.isOrdered() })
	if at < 0 || c.orders&d.Order != 0 {
		return d.Order
	}
	s, orders := c.spellings[at], c.orders
	first, last := c.ranges[0].high-c.ranges[0].low, c.ranges[1].high-c.ranges[1].low
	if orders != YearFirst && s.marks[0] != "-" && last <= first { // years differ less than days do
		orders &^= YearFirst
	}
	if known := d.orders; (known == DayFirst || known == MonthFirst) && orders&known != 0 {
		orders &= known | YearFirst
	} else if orders&DayFirst != 0 && strings.HasPrefix(s.marks[0], ".") { // no country puts the month before a dot
		orders &^= MonthFirst
	}
	liking := []Order{DayFirst, MonthFirst, YearFirst}
	if s.clock.meridiem != "" {
		liking = []Order{MonthFirst, DayFirst, YearFirst}
	}
	if s.marks[0] == "-" && last >= first {
		liking = []Order{YearFirst, DayFirst, MonthFirst}
	}
	if liking = slices.DeleteFunc(liking, func(o Order) bool { return o&orders == 0 }); len(liking) > 1 && c.unordered != "" {
		other := &Other{DateFormat: s.format(liking[1])}
		if s.clock.given {
			other = &Other{TimestampFormat: other.DateFormat}
		}
		d.note(c, other, "has dates such as %s, which were read %s (%s) but also fit %s.", Quote(c.unordered), liking[0], s.format(liking[0]), liking[1])
	}
	return liking[0]
}

// OrderOf returns the order of a format for strptime, or 0.
func OrderOf(format string) Order {
	day, month := strings.Index(strings.ReplaceAll(format, "%-", "%"), "%d"), strings.Index(strings.ReplaceAll(format, "%-", "%"), "%m")
	switch {
	case day < 0 || month < 0:
		return 0
	case strings.HasPrefix(strings.ToLower(format), "%y"):
		return YearFirst
	case day < month:
		return DayFirst
	}
	return MonthFirst
}
