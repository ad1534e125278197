package grid

import (
	"strings"
	"time"
)

// Order is the order of the three numbers of a date.
type Order uint8

// The orders, of which several may be a set.
const (
	DayFirst Order = 1 << iota
	MonthFirst
	YearFirst

	anyOrder = DayFirst | MonthFirst | YearFirst
)

func (o Order) String() string {
	return map[Order]string{DayFirst: "day first", MonthFirst: "month first", YearFirst: "year first"}[o]
}

// spelling is how a date is written, but for the order of its numbers.
type spelling struct {
	// weekday is the directive of a day's name before the date, with its mark.
	weekday string
	// fields are directives of strptime. They are empty where the order must say.
	fields [3]string
	// marks follow each field.
	marks     [3]string
	shortYear bool
	clock     clock
}

// clock is how a time of day is written. The zero value is none.
type clock struct {
	given, seconds bool
	// fraction, meridiem and zone are directives, with the mark before them.
	fraction, meridiem, zone string
}

func (s spelling) isOrdered() bool { return s.fields[0] != "" }

// isISO reports whether SQL's cast reads it.
func (s spelling) isISO() bool {
	return s.fields == [3]string{"%Y", "%m", "%d"} && s.marks[0] == "-" && s.weekday == "" && s.clock.meridiem == "" &&
		s.clock.zone != " %z" && (s.marks[2] == "" || s.marks[2] == " " || s.marks[2] == "T")
}

func (s spelling) year() string {
	if s.shortYear {
		return "%y"
	}
	return "%Y"
}

func (s spelling) directives(order Order) [3]string {
	year := s.year()
	switch {
	case s.isOrdered():
		return s.fields
	case order == MonthFirst:
		return [3]string{"%m", "%d", year}
	case order == YearFirst:
		return [3]string{year, "%m", "%d"}
	}
	return [3]string{"%d", "%m", year}
}

// format returns the spelling as strptime takes it.
func (s spelling) format(order Order) string {
	format := s.weekday
	for i, directive := range s.directives(order) {
		format += directive + s.marks[i]
	}
	return format + s.clock.format()
}

func (c clock) format() string {
	if !c.given {
		return ""
	}
	format := "%H:%M"
	if c.meridiem != "" {
		format = "%I:%M"
	}
	if c.seconds {
		format += ":%S"
	}
	return format + c.fraction + c.meridiem + c.zone
}

// date is a text that is a date, with or without a time, in some orders.
type date struct {
	spelling
	orders  Order
	numbers [3]int
	// since is the time of day, and offset how far the zone is ahead of UTC.
	since, offset time.Duration
}

// cursor is the unread rest of a cell.
type cursor string

func (c *cursor) take(choices ...string) string {
	for _, choice := range choices {
		if rest, ok := strings.CutPrefix(string(*c), choice); ok {
			*c = cursor(rest)
			return choice
		}
	}
	return ""
}

func (c *cursor) number() (n, digits int) {
	for ; digits < len(*c) && digits < 10 && isDigit((*c)[digits]); digits++ {
		n = n*10 + int((*c)[digits]-'0')
	}
	*c = (*c)[digits:]
	return n, digits
}

// name takes one of some names, or its first three letters. It returns its place from 1, and its form's directive.
func (c *cursor) name(count int, nameOf func(int) string, short, long string) (place int, directive string) {
	letters := 0
	for letters < len(*c) && isASCIILetter((*c)[letters]) {
		letters++
	}
	for i := 1; i <= count && letters >= 3; i++ {
		name := nameOf(i)
		if (letters == 3 || letters == len(name)) && strings.EqualFold(string((*c)[:letters]), name[:letters]) {
			*c = (*c)[letters:]
			if letters == 3 {
				return i, short
			}
			return i, long
		}
	}
	return 0, ""
}

func (c *cursor) month() (n int, directive string) {
	return c.name(12, func(i int) string { return time.Month(i).String() }, "%b", "%B")
}

// weekday takes a day's name, and returns its directive with the mark after it.
func (c *cursor) weekday() string {
	_, directive := c.name(7, func(i int) string { return time.Weekday(i - 1).String() }, "%a", "%A")
	if directive == "" {
		return ""
	}
	return directive + c.take(", ", " ")
}

// dateMarks may follow the first two fields of a date.
var dateMarks = []string{
	"-", "/", ". ", ".", ", ", " ", "年", "月",
	"st, ", "nd, ", "rd, ", "th, ", "st ", "nd ", "rd ", "th ",
}

func (d *date) read(text string) bool {
	if len(text) < len("1/1/24") || (!isDigit(text[0]) && !strings.ContainsAny(text[len(text)-1:], "0123456789MmCTZ")) {
		return false
	}
	*d = date{}
	rest := cursor(text)
	d.weekday = rest.weekday()
	var digits [3]int
	for i := range d.numbers {
		if d.numbers[i], digits[i] = rest.number(); digits[i] == 0 {
			if d.numbers[i], d.fields[i] = rest.month(); d.fields[i] == "" {
				return false
			}
		}
		if i < 2 {
			if d.marks[i] = rest.take(dateMarks...); d.marks[i] == "" {
				return false
			}
		}
	}
	d.marks[2] = rest.take("日 ", "日", "T", ", ", " ")
	if rest != "" {
		d.since = d.clock.read(&rest)
		if !d.clock.given {
			return false
		}
		d.readZone(&rest)
	} else if d.marks[2] != "" && d.marks[2] != "日" {
		return false
	}
	if rest != "" || !d.arrange(digits) {
		return false
	}
	for order := DayFirst; order <= YearFirst; order <<= 1 {
		if _, exists := d.day(order); !exists {
			d.orders &^= order
		}
	}
	return d.orders != 0
}

// arrange tells from the lengths of the fields what each may be.
func (d *date) arrange(digits [3]int) bool {
	short := func(i int) bool { return digits[i] == 1 || digits[i] == 2 }
	d.orders, d.shortYear = anyOrder, digits[2] == 2 && digits[0] != 4
	switch named := d.fields; {
	case digits[0] == 4 && short(2) && (short(1) || named[1] != ""):
		d.fields[0], d.fields[2] = "%Y", "%d"
		if named[1] == "" {
			d.fields[1] = "%m"
		}
		return (d.marks[0] == d.marks[1] || d.marks[0] == "年") && d.numbers[0] > 0 &&
			(d.marks[0] != "." || digits[1]+digits[2] == 4) // 2024.1.2 is a version
	case digits[2] != 2 && digits[2] != 4:
		return false
	case named[0] != "" && short(1):
		d.fields[1], d.fields[2] = "%d", d.year()
		return true
	case named[1] != "" && short(0):
		d.fields[0], d.fields[2] = "%d", d.year()
		return true
	}
	if !d.shortYear || digits[0]+digits[1] < 4 {
		d.orders &^= YearFirst
	}
	isVersion := d.marks[0] == "." && d.shortYear && digits[0]+digits[1] < 4
	return short(0) && short(1) && d.marks[0] == d.marks[1] && strings.Trim(d.marks[0], ", ") != "" && !isVersion &&
		(d.shortYear || d.numbers[2] >= 1000)
}

// day returns the date's midnight, and whether the calendar has that day.
func (d *date) day(order Order) (_ time.Time, exists bool) {
	var year, month, day int
	for i, directive := range d.directives(order) {
		switch n := d.numbers[i]; directive {
		case "%Y":
			year = n
		case "%y": // as strptime has it
			year = 1969 + (n+31)%100
		case "%d":
			day = n
		default:
			month = n
		}
	}
	midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return midnight, month >= 1 && month <= 12 && day >= 1 && (day <= 28 || midnight.Day() == day)
}

func (d *date) readZone(rest *cursor) {
	if rest.take("Z") != "" {
		d.clock.zone = "%z"
		return
	} else if rest.take(" UTC", " GMT") != "" {
		d.clock.zone = " %Z"
		return
	}
	sign := rest.take("+", "-", " +", " -")
	if sign == "" {
		return
	}
	hours, digits := rest.number()
	minutes := 0
	if digits == 4 {
		hours, minutes = hours/100, hours%100
	} else if rest.take(":") != "" {
		minutes, _ = rest.number()
	}
	if digits != 2 && digits != 4 {
		*rest = "?"
	}
	d.offset = time.Duration(hours*60+minutes) * time.Minute
	if strings.HasSuffix(sign, "-") {
		d.offset = -d.offset
	}
	d.clock.zone = "%z"
	if len(sign) > 1 {
		d.clock.zone = " %z"
	}
}

// read reads a time of day. If there is none, the clock is not given.
func (c *clock) read(rest *cursor) time.Duration {
	hour, digits := rest.number()
	if digits == 0 || digits > 2 || rest.take(":") == "" {
		return 0
	}
	minute, digits := rest.number()
	second, nanos := 0, 0
	if c.seconds = digits == 2 && rest.take(":") != ""; c.seconds {
		second, digits = rest.number()
	}
	if c.seconds && rest.take(".") != "" {
		var places int
		if nanos, places = rest.number(); places > 6 {
			c.fraction = ".%n"
		} else {
			c.fraction = ".%f"
		}
		for ; places < 9; places++ {
			nanos *= 10
		}
	}
	if half := rest.take(" AM", " PM", " am", " pm", "AM", "PM", "am", "pm"); half != "" {
		c.meridiem = "%p"
		if half[0] == ' ' {
			c.meridiem = " %p"
		}
		if hour == 0 || hour > 12 {
			return 0
		}
		hour %= 12
		if strings.ContainsAny(half, "Pp") {
			hour += 12
		}
	}
	c.given = digits == 2 && hour < 24 && minute < 60 && second < 60
	return time.Duration((hour*60+minute)*60+second)*time.Second + time.Duration(nanos)
}

// readDuration reads hours, minutes and seconds, as in -38:30:00.5.
func readDuration(text string) time.Duration {
	duration, _ := time.ParseDuration(strings.Replace(strings.Replace(text, ":", "h", 1), ":", "m", 1) + "s")
	return duration
}

// readClock reads a time of day that stands alone.
func (d *date) readClock(text string) bool {
	rest := cursor(text)
	d.clock = clock{}
	d.since = d.clock.read(&rest)
	return d.clock.given && rest == ""
}
