package grid

import (
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Notation is a way to write a number, named for its decimal mark.
type Notation uint8

// The notations: 1,234.5 and 1.234,5.
const (
	Point Notation = iota
	Comma
)

// Mark is the decimal mark.
func (n Notation) Mark() string { return ".,"[n : n+1] }

// Other is the notation that n is not.
func (n Notation) Other() Notation { return 1 - n }

// Quirks is a set of the ways in which numbers differ from SQL's, besides their marks and units.
type Quirks uint16

// The quirks.
const (
	// Brackets, TrailingMinus and TypographicMinus are (5), 5- and −5.
	Brackets Quirks = 1 << iota
	TrailingMinus
	TypographicMinus
	// FullWidth is the digits of East Asian keyboards.
	FullWidth
	// Spaced is a space or an apostrophe between thousands, or a space beside a sign, a bracket or a unit.
	Spaced
	Plus
	plainSpace
	leadingZero
	negative
	// inexact is an exponent, or a number that is not finite.
	inexact
)

// GroupMarks may stand between thousands in either notation.
const GroupMarks = " \u00a0\u202f\u2009'’"

// WideDigits are [FullWidth] characters, and NarrowDigits what they stand for.
const (
	WideDigits   = "０１２３４５６７８９．，－"
	NarrowDigits = "0123456789.,-"
)

// number is a text that is a number in one notation or in both.
type number struct {
	as     [2]reading
	quirks Quirks
	unit   string
	// body is the digits and marks, without sign or unit.
	body string
}

// reading is a number in one notation.
type reading struct {
	fits bool
	// fraction says that it has a decimal mark or an exponent, and grouped the other notation's mark.
	fraction, grouped bool
	// digits and scale count those before and after the decimal mark.
	digits, scale int
	amount        float64
}

func (n *number) read(text string, typed bool) bool {
	*n = number{}
	if amount, ok := notFinite(text); ok {
		n.body, n.quirks, n.as[Point] = text, inexact, reading{fits: true, fraction: true, amount: amount}
		n.as[Comma] = n.as[Point]
		return true
	}
	if !isDigit(text[0]) || !isDigit(text[len(text)-1]) {
		if text = n.unwrap(text); text == "" {
			return false
		}
	}
	n.body = text
	n.as[Point] = n.readBody(Point)
	n.as[Comma] = n.as[Point]
	if !typed && (!n.as[Point].fits || len(text) != n.as[Point].digits) {
		n.as[Comma] = n.readBody(Comma)
	}
	if len(text) > 1 && text[0] == '0' && isDigit(text[1]) {
		n.quirks |= leadingZero
	}
	return n.as[Point].fits || n.as[Comma].fits
}

func notFinite(text string) (float64, bool) {
	if last := text[len(text)-1] | ' '; len(text) > len("-infinity") || (last != 'n' && last != 'f' && last != 'y') {
		return 0, false
	}
	switch strings.ToLower(text) {
	case "nan":
		return math.NaN(), true
	case "inf", "infinity":
		return math.Inf(1), true
	case "-inf", "-infinity":
		return math.Inf(-1), true
	}
	return 0, false
}

// unwrap takes the sign and the unit off a number, or returns "".
func (n *number) unwrap(text string) string {
	if strings.Contains(text, "\xef\xbc") && strings.ContainsAny(text, WideDigits) {
		n.quirks |= FullWidth
		text = strings.Map(narrow, text)
	}
	first, last := strings.IndexFunc(text, isDigitRune), strings.LastIndexFunc(text, isDigitRune)
	if first < 0 {
		return ""
	}
	if first > 0 && text[first-1] == '.' && (first == 1 || !unicode.IsLetter(rune(text[first-2]))) {
		first--
	}
	if text[last+1:] == "." {
		last++
	}
	before, after := text[:first], text[last+1:]
	if strings.ContainsAny(before, Spaces) || strings.ContainsAny(after, Spaces) {
		n.quirks |= Spaced
	}
	if strings.Contains(before, "(") && strings.Contains(after, ")") {
		before, after = strings.Replace(before, "(", "", 1), strings.Replace(after, ")", "", 1)
		n.quirks |= Brackets | negative
	} else if rest, ok := strings.CutSuffix(after, "-"); ok {
		after = rest
		n.quirks |= TrailingMinus | negative
	} else if before = trim(before); before != "" {
		before = n.cutSign(before)
	}
	before, after = trim(before), trim(after)
	n.unit = before + after
	if (before != "" && (after != "" || !isCurrency(before))) || (after != "" && !isUnit(after)) {
		return ""
	}
	// 5m may be millions, and 3g a network.
	if len(after) == 1 && unicode.IsLetter(rune(after[0])) && text[last+1] != ' ' {
		return ""
	}
	if len(before) == 3 && isASCIILetter(before[0]) && isASCIILetter(text[first-1]) { // CAD1001 is a code
		return ""
	}
	return text[first : last+1]
}

func (n *number) cutSign(before string) string {
	for _, sign := range []struct {
		text   string
		quirks Quirks
	}{{"-", negative}, {"−", negative | TypographicMinus}, {"–", negative | TypographicMinus}, {"+", Plus}} {
		rest, ok := strings.CutPrefix(before, sign.text)
		if !ok && before != "" && !isASCIILetter(before[0]) { // $-5, but not USD-5
			rest, ok = strings.CutSuffix(before, sign.text)
		}
		if ok {
			n.quirks |= sign.quirks
			return rest
		}
	}
	return before
}

func narrow(r rune) rune {
	if strings.ContainsRune(WideDigits, r) {
		return r - ('０' - '0')
	}
	return r
}

func isDigitRune(r rune) bool { return r >= '0' && r <= '9' }

func isASCIILetter(c byte) bool { return c|' ' >= 'a' && c|' ' <= 'z' }

func (n *number) readBody(notation Notation) reading {
	var (
		r           reading
		text        = n.body
		mark, group = notation.Mark()[0], rune(0)
		run, runs   int
	)
	for text != "" && text[0] != mark && text[0]|' ' != 'e' {
		if isDigit(text[0]) {
			r.amount, r.digits, run, text = r.amount*10+float64(text[0]-'0'), r.digits+1, run+1, text[1:]
			continue
		}
		c, size := utf8.DecodeRuneInString(text)
		isGroup := c == rune(notation.Other().Mark()[0]) || strings.ContainsRune(GroupMarks, c)
		fits := run == 3 || (runs == 0 && run > 0 && run < 3) || (run == 2 && c == ',') // 12,34,567 is Indian
		if !isGroup || !fits || n.body[0] == '0' || (group != 0 && c != group) {
			return reading{}
		}
		group, run, runs, text = c, 0, runs+1, text[size:]
	}
	if group != 0 && run != 3 {
		return reading{}
	}
	if r.fraction = text != ""; r.fraction && text[0] == mark {
		scale := 1.0
		for text = text[1:]; text != "" && isDigit(text[0]); text = text[1:] {
			scale /= 10
			r.scale++
			r.amount += scale * float64(text[0]-'0')
		}
	}
	if text != "" {
		power, err := strconv.Atoi(text[1:])
		// 2310009E13 is a code.
		if text[0]|' ' != 'e' || err != nil || group != 0 || (r.digits > 3 && isDigit(text[1])) {
			return reading{}
		}
		r.amount *= math.Pow10(power)
		if math.IsInf(r.amount, 0) {
			return reading{}
		}
		n.quirks |= inexact
	}
	switch group {
	case 0:
	case '.', ',':
		r.grouped = true
	case ' ':
		n.quirks |= Spaced | plainSpace
	default:
		n.quirks |= Spaced
	}
	if n.quirks&negative != 0 {
		r.amount = -r.amount
	}
	r.fits = true
	return r
}

// plain spells the number as SQL does.
func (n *number) plain(notation Notation) string {
	text := strings.Map(func(r rune) rune {
		switch {
		case r == rune(notation.Mark()[0]):
			return '.'
		case r == '.' || r == ',' || strings.ContainsRune(GroupMarks, r):
			return -1
		}
		return r
	}, n.body)
	if n.quirks&negative != 0 {
		return "-" + text
	}
	return text
}

// sureDigits is how many digits of any number a DOUBLE keeps.
const sureDigits = 15

// needsDecimal reports whether a DOUBLE would lose digits of a number with a fraction.
// Programs print a DOUBLE with up to 17 digits, and those lose nothing.
func (n *number) needsDecimal(notation Notation) bool {
	const moneyScale = 4
	r := n.as[notation]
	if r.scale == 0 || r.digits+r.scale <= sureDigits {
		return false
	}
	text := n.plain(notation)
	if len(strings.TrimLeft(strings.Replace(text, ".", "", 1), "-0")) <= sureDigits {
		return false
	}
	amount, _ := strconv.ParseFloat(text, 64)
	return r.scale <= moneyScale || strconv.FormatFloat(amount, 'f', r.scale, 64) != text
}

// NeedsExactType reports whether a number as SQL spells it is kept neither by a DOUBLE nor in 64 bits,
// but by a DECIMAL or a HUGEINT.
func NeedsExactType(text []byte) bool {
	var n number
	if len(text) <= sureDigits || len(text) > maxDecimal || !n.read(string(text), true) || n.quirks&inexact != 0 {
		return false
	}
	r := n.as[Point]
	return n.needsDecimal(Point) || (!r.fraction && (r.amount > math.MaxUint64 || r.amount < math.MinInt64))
}

// mayBeList reports whether the commas of a number could also part whole numbers, as in 1,2 or 101,102.
func (n *number) mayBeList() bool {
	first, rest, _ := strings.Cut(n.body, ",")
	hasShortGroup := n.as[Point].grouped && len(first) < 3
	return n.quirks == 0 && n.unit == "" && first != "0" && !hasShortGroup &&
		!strings.Contains(n.body, ".") && !strings.Contains(","+rest, ",0")
}

// isAddress reports whether a number with dots between thousands is also an IP address.
func (n *number) isAddress() bool {
	if n.as[Point].fits || strings.Count(n.body, ".") != 3 {
		return false
	}
	_, err := netip.ParseAddr(n.body)
	return err == nil
}

var currencies = []string{
	"US$", "R$", "C$", "A$", "kr", "kr.", "zł", "Kč", "Ft", "Fr.", "Rs.", "Rs", "円", "元",
	"USD", "EUR", "GBP", "CHF", "JPY", "CNY", "CAD", "AUD", "INR", "SEK", "NOK", "DKK", "PLN", "CZK", "BRL", "MXN",
}

var measures = []string{
	"%", "‰", "kg", "g", "mg", "t", "lb", "lbs", "oz", "km", "m", "cm", "mm", "mi", "ft", "m²", "m³",
	"ms", "s", "sec", "min", "h", "km/h", "mph", "l", "ml", "L", "mL", "°", "°C", "°F",
	"Hz", "hz", "V", "v", "W", "w", "kW", "kWh", "kwh", "MWh", "kB", "KB", "MB", "mb", "GB", "gb",
	"pcs", "Stk", "Stk.",
}

func isCurrency(text string) bool {
	r, size := utf8.DecodeRuneInString(text)
	return (size == len(text) && unicode.Is(unicode.Sc, r)) || slices.Contains(currencies, text)
}

func isUnit(text string) bool { return isCurrency(text) || slices.Contains(measures, text) }
