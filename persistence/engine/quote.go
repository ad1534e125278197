package engine

import "strings"

func quoteLiteral(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

func quoteName(s string) string { return `"` + strings.ReplaceAll(s, `"`, `""`) + `"` }

func unquote(text string) string {
	if len(text) < 2 || (text[0] != '"' && text[0] != '\'') {
		return text
	}
	quote := text[:1]
	return strings.ReplaceAll(text[1:len(text)-1], quote+quote, quote)
}

func isLiteral(text string) bool { return strings.HasPrefix(text, "'") }
