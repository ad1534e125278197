package grid

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file notes columns that are read as they stand, but may mean something else.

// Expression returns SQL that is made of a column's.
type Expression func(column string) string

func expression(format string) Expression {
	return func(column string) string { return strings.ReplaceAll(format, "{}", column) }
}

// doubtNumbers looks at a column that was read as plain numbers.
func (d *decider) doubtNumbers(c *Column, r *Reading) {
	switch {
	case c.mayBeSerials():
		d.note(c, &Other{Value: expression("TIMESTAMP '1899-12-30' + to_seconds(round({} * 86400))")}, "was read as numbers, but may be dates as spreadsheets count them.")
	case c.quirks&exponent != 0 && c.greatest >= 1e11 && c.isCode():
		d.note(c, nil, "has numbers with an exponent, as a spreadsheet saves long codes. Their last digits are lost, unless it is saved again as text.")
	case r.Type == Double && c.mostDigits > 15 && c.typed == 0:
		d.note(c, &Other{AllText: true}, "has numbers of more digits than a DOUBLE keeps, which were rounded. As text they keep them all.")
	}
}

// mayBeSerials reports whether numbers count the days to a date. The less its name is a date's, the nearer to our time it must be.
func (c *Column) mayBeSerials() bool {
	const year1954, year2000, year2018, year2032, year2040, year2064 = 20000, 36526, 43101, 48214, 51136, 60000
	isParticiple := func(word string) bool { return len(word) > 4 && strings.HasSuffix(word, "ed") } // as created or shipped
	name := strings.ToLower(c.Name)
	if c.least > year1954 && c.greatest < year2064 && (strings.Contains(name, "date") || strings.Contains(name, "datum") ||
		c.isNamed("day", "fecha", "at", "on", "timestamp", "when", "dob", "born", "birthday")) {
		return true
	}
	isRound := math.Mod(c.least, 10) == 0 && math.Mod(c.greatest, 10) == 0
	if c.least >= year2018 && c.greatest < year2032 && c.least < c.greatest && !isRound && !c.fraction[Point] && !c.isCode() &&
		!c.isNamed("n", "count", "total", "sum", "amount", "value", "price", "cost", "salary", "pay", "income", "revenue", "sales", "balance", "population", "port", "pid", "postal") {
		return true
	}
	return c.least >= year2000 && c.greatest < year2040 && (slices.ContainsFunc(Words(c.Name), isParticiple) ||
		c.isNamed("time", "start", "end", "due", "since", "until", "from", "to", "expires", "expiry", "deadline", "week", "month", "period", "dt", "data", "tag", "jour", "日期", "日付"))
}

// monthNames are those of the languages in which spreadsheets are most used, and monthPatterns tell them apart in SQL.
const (
	monthNames = "january february march april may june july august september october november december " +
		"jänner märz mrz mai juni juli oktober dezember januari februari maart mrt mei augustus " +
		"janvier février mars avril juin juillet août septembre octobre novembre décembre " +
		"enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre " +
		"gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre " +
		"janeiro fevereiro março maio junho julho setembro outubro novembro dezembro"
	monthPatterns = "['j[aä]n|ene|gen', 'f[eé][bv]', 'm[aä]+r|mr', 'a[pvb]r', 'ma[yig]|mei', 'jui?n|giu', 'jui?l|lug', 'aug|aoû|ago', 'se[pt]', 'o[cktu]t', 'nov', 'd[eéi][cz]']"
)

// namedDate is what a date with a month's name has besides.
type namedDate struct{ day, longYear, clock bool }

// readNamedDate takes dates that strptime does not, such as 3. März 2024, and months, such as Jan-24.
func readNamedDate(text string) (_ namedDate, ok bool) {
	var months, short, long int
	for _, word := range Words(text) {
		_, err := strconv.Atoi(word)
		switch {
		case err == nil && len(word) == 4:
			long++
		case err == nil && len(word) <= 2:
			short++
		case len(word) >= 3 && strings.Contains(" "+monthNames, " "+word):
			months++
		case word != "de" && word != "of":
			return namedDate{}, false
		}
	}
	isMonth := short == 1 && strings.Contains(text, "-") && !isDigit(text[0])
	return namedDate{day: short+long > 1, longYear: long > 0, clock: strings.Contains(text, ":")},
		months == 1 && (long == 1 || (long == 0 && (short > 1 || isMonth)))
}

// doubtDates reports whether a column is of dates in a spelling that is not read, and if so notes that.
func (d *decider) doubtDates(c *Column) bool {
	if c.strays == nil || c.counts[Text]+c.counts[Date] < c.filled() {
		return false
	}
	form, _ := readNamedDate(c.strays[0])
	for _, text := range c.strays {
		if other, ok := readNamedDate(text); !ok || other != form {
			return false
		}
	}
	year, day := `2000 + regexp_extract({}, '\d\d$')::INT`, "1"
	if form.longYear {
		year = `regexp_extract({}, '\d{4}')::INT`
	}
	if form.day {
		day = `regexp_extract({}, '\b\d\d?\b')::INT`
	}
	var other *Other
	if !form.clock {
		month := "list_position([regexp_matches(lower({}), m) FOR m IN " + monthPatterns + "], true)"
		other = &Other{Value: expression(fmt.Sprintf("make_date(%s, %s, %s)", year, month, day))}
	}
	d.note(c, other, "is text, and sorts and compares as text, but %s may be a date.", Quote(c.strays[0]))
	return true
}

// doubtCut looks at the only column of a table, whose texts may be whole rows:
// with a rare separator, in quotes, or pasted into one column of a sheet.
func (d *decider) doubtCut(c *Column) {
	if c.counts[Text] < c.filled() || c.strays == nil {
		return
	}
	for _, separator := range []string{",", ";", `\t`, `\|`, `\^`, "~", ":", " {2,}", " +"} {
		cut := regexp.MustCompile(separator)
		names := cut.Split(c.Name, -1)
		isNumeric := slices.Repeat([]bool{true}, len(names))
		differs := slices.ContainsFunc(c.strays, func(text string) bool {
			cells := cut.Split(text, -1)
			for i := range min(len(cells), len(names)) {
				_, err := strconv.ParseFloat(strings.Trim(cells[i], ` "`), 64)
				isNumeric[i] = isNumeric[i] && err == nil
			}
			return len(cells) != len(names)
		})
		// Names and sentences have spaces and commas too, and no number in the same place in each.
		isProse := (strings.Contains(separator, " ") || strings.Contains(c.strays[0], ", ")) && (!slices.Contains(isNumeric, true) || (separator == " +" && len(names) < 3))
		if len(names) < 2 || differs || isProse {
			continue
		}
		split := &Split{Column: c.Name, Pattern: separator, Numeric: isNumeric}
		for _, name := range names {
			split.Names = append(split.Names, strings.Trim(name, ` "`))
		}
		d.notes = append(d.notes, Note{Text: fmt.Sprintf("It is one column, %s, but each of its texts may be a row of %d cells.", Quote(c.Name), len(names)), Other: &Other{Split: split}})
		return
	}
}

// Split cuts the texts of a column into columns.
type Split struct {
	Column, Pattern string
	Names           []string
	Numeric         []bool
}
