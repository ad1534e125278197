package grid

import (
	"math"
	"slices"
	"strings"
)

// few bounds the distinct texts and spellings that are kept of a column.
const few = 8

// profile is what has been seen of a column.
type profile struct {
	counts [kinds]int
	// typed counts the cells that the file stores as values, and padded those with spaces around them.
	typed, padded int
	// missing and strays are the first distinct words for no value, and the first other texts.
	missing, strays []string
	// longest is the most bytes in a value.
	longest int
	truths  truths

	// misfits has for each notation the first number that is not in it, and twofold the first that is another in each.
	misfits           [2]string
	twofold           string
	fraction, grouped [2]bool
	// wholeToo says that a number has no mark at all, and trailingZero that one ends as 1.10 does.
	wholeToo, trailingZero   bool
	quirks                   Quirks
	units                    []string
	unsigned                 bool
	fewestDigits, mostDigits int
	least, greatest          float64
	total, subtotal          [2]float64

	spellings []spelling
	orders    Order
	// unordered is the first date that would be another in another order, and lateYear the first whose century is in doubt.
	unordered, lateYear string
	// ranges are those of the first and the last number of the dates.
	ranges [2]struct{ low, high int }
}

func newProfile(blanks int) profile {
	p := profile{orders: anyOrder, fewestDigits: math.MaxInt, least: math.Inf(1), greatest: math.Inf(-1)}
	p.counts[Blank], p.ranges[0].low, p.ranges[1].low = blanks, math.MaxInt, math.MaxInt
	return p
}

func remember(texts []string, text string) []string {
	if len(texts) > few || slices.Contains(texts, text) {
		return texts
	}
	return append(texts, strings.Clone(text))
}

func rememberFirst(first *string, text string) {
	if *first == "" {
		*first = strings.Clone(text)
	}
}

func (p *profile) add(v *value) {
	p.counts[v.kind]++
	if v.padded {
		p.padded++
	}
	if v.Typed {
		p.typed++
	}
	p.longest = max(p.longest, len(v.Text))
	switch v.kind {
	case Missing:
		if len(p.missing) < 4*few && !slices.Contains(p.missing, v.Text) { // there are fewer such words
			p.missing = append(p.missing, strings.Clone(v.Text))
		}
	case Text:
		p.strays = remember(p.strays, v.Text)
	case Boolean:
		p.truths |= truthOf(v.Text)
	case Number:
		p.addNumber(v)
	case Date:
		p.addDate(v)
	case Clock:
		p.addSpelling(spelling{clock: v.date.clock})
	}
}

func (p *profile) addNumber(v *value) {
	n := &v.number
	for notation, r := range n.as {
		if !r.fits {
			rememberFirst(&p.misfits[notation], v.Text)
			continue
		}
		p.fraction[notation] = p.fraction[notation] || r.fraction
		p.grouped[notation] = p.grouped[notation] || r.grouped
		p.total[notation] += r.amount
		p.subtotal[notation] += r.amount
		p.fewestDigits, p.mostDigits = min(p.fewestDigits, r.digits), max(p.mostDigits, r.digits)
		p.least, p.greatest = min(p.least, r.amount), max(p.greatest, r.amount)
	}
	if n.as[Point].fits && n.as[Comma].fits && n.as[Point].grouped != n.as[Comma].grouped {
		rememberFirst(&p.twofold, v.Text)
	} else if n.as[Point].fits && !n.as[Point].fraction {
		p.wholeToo = true
	}
	p.trailingZero = p.trailingZero || (n.as[Point].fraction && n.body[len(n.body)-1] == '0' && !strings.HasSuffix(n.body, ".0"))
	p.quirks |= n.quirks
	p.unsigned = p.unsigned || n.quirks&negative == 0
	if n.unit != "" {
		p.units = remember(p.units, n.unit)
	}
}

func (p *profile) addSpelling(s spelling) {
	if len(p.spellings) <= few && !slices.Contains(p.spellings, s) {
		p.spellings = append(p.spellings, s)
	}
}

func (p *profile) addDate(v *value) {
	d := &v.date
	p.addSpelling(d.spelling)
	// A number above 31 is the year. Up to 68 strptime takes it for this century's, and spreadsheets for the last.
	if year := max(d.numbers[0], d.numbers[2]); d.shortYear && year > 31 && year <= 68 {
		rememberFirst(&p.lateYear, v.Text)
	}
	if d.isOrdered() {
		return
	}
	p.orders &= d.orders
	if d.numbers[0] != d.numbers[1] || d.shortYear {
		rememberFirst(&p.unordered, v.Text)
	}
	for i, n := range []int{d.numbers[0], d.numbers[2]} {
		p.ranges[i].low, p.ranges[i].high = min(p.ranges[i].low, n), max(p.ranges[i].high, n)
	}
}

// filled counts the cells that are neither blank nor missing.
func (p *profile) filled() (n int) {
	for _, count := range p.counts[Text:] {
		n += count
	}
	return n
}

// mostly returns the commonest kind of those cells, or Blank.
func (p *profile) mostly() Kind {
	most := slices.Max(p.counts[Text:])
	if most == 0 {
		return Blank
	}
	return Text + Kind(slices.Index(p.counts[Text:], most))
}

// merge adds what was seen of the column in another file.
func (p *profile) merge(other *profile) {
	for kind, count := range other.counts {
		p.counts[kind] += count
	}
	p.typed, p.padded, p.longest = p.typed+other.typed, p.padded+other.padded, max(p.longest, other.longest)
	p.missing, p.strays, p.units = union(p.missing, other.missing), union(p.strays, other.strays), union(p.units, other.units)
	p.truths, p.quirks, p.orders = p.truths|other.truths, p.quirks|other.quirks, p.orders&other.orders
	p.wholeToo, p.unsigned = p.wholeToo || other.wholeToo, p.unsigned || other.unsigned
	p.fewestDigits, p.mostDigits = min(p.fewestDigits, other.fewestDigits), max(p.mostDigits, other.mostDigits)
	p.least, p.greatest = min(p.least, other.least), max(p.greatest, other.greatest)
	p.spellings = union(p.spellings, other.spellings)
	rememberFirst(&p.twofold, other.twofold)
	rememberFirst(&p.unordered, other.unordered)
	rememberFirst(&p.lateYear, other.lateYear)
	p.trailingZero = p.trailingZero || other.trailingZero
	for i := range 2 {
		rememberFirst(&p.misfits[i], other.misfits[i])
		p.fraction[i], p.grouped[i] = p.fraction[i] || other.fraction[i], p.grouped[i] || other.grouped[i]
		p.ranges[i].low, p.ranges[i].high = min(p.ranges[i].low, other.ranges[i].low), max(p.ranges[i].high, other.ranges[i].high)
	}
}

func union[T comparable](a, b []T) []T {
	a = slices.Clip(a)
	for _, each := range b {
		if !slices.Contains(a, each) {
			a = append(a, each)
		}
	}
	return a
}
