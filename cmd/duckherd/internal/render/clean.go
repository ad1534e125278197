package render

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// steers reports whether a terminal would obey r, and not merely show it.
func steers(r rune) bool {
	return unicode.IsControl(r) || (r >= 0x2028 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp))
}

// Clean spells out control characters, so that text stays text.
func Clean(text string) string {
	return escape(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// JSON does the same for JSON, whose meaning it keeps.
func JSON(json []byte) string {
	return escape(string(json), func(r rune) string {
		if r == '\n' { // between values: inside a string it is escaped already
			return "\n"
		}
		return fmt.Sprintf(`\u%04x`, r)
	})
}

func escape(text string, spell func(rune) string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, steers) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if steers(r) {
			out.WriteString(spell(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// oneLine squeezes the start of some SQL onto a line.
func oneLine(sql string) string {
	const enough = 1000
	return Clean(strings.Join(strings.Fields(sql[:min(len(sql), enough)]), " "))
}
