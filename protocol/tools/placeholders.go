package tools

import (
	"regexp"
	"strings"
)

// sqlPart matches the start of a parameter, or of text that can hold none.
var sqlPart = regexp.MustCompile(`(?s)--[^\n]*|/\*|[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|\$(?:[A-Za-z_]\w*)?\$|\$\w+|\?|[A-Za-z_][\w$]*`)

// placeholder is a parameter in SQL, with the number of lines before it.
type placeholder struct {
	text  string
	lines int
}

// placeholders finds the parameters of a script without a database, which the
// start of a server must not need.
func placeholders(sql string) []placeholder {
	var found []placeholder
	for lines := 0; ; {
		at := sqlPart.FindStringIndex(sql)
		if at == nil {
			return found
		}
		part, rest := sql[at[0]:at[1]], sql[at[1]:]
		switch {
		case part == "/*":
			rest = afterComment(rest)
		case part[0] == '$' && strings.HasSuffix(part[1:], "$"):
			_, rest, _ = strings.Cut(rest, part)
		case part[0] == '$' || part == "?":
			found = append(found, placeholder{part, lines + strings.Count(sql[:at[0]], "\n")})
		}
		lines += strings.Count(sql[:len(sql)-len(rest)], "\n")
		sql = rest
	}
}

// afterComment skips to the end of a block comment, in which others may nest.
func afterComment(sql string) string {
	for depth := 1; depth > 0 && sql != ""; {
		switch {
		case strings.HasPrefix(sql, "/*"):
			depth, sql = depth+1, sql[2:]
		case strings.HasPrefix(sql, "*/"):
			depth, sql = depth-1, sql[2:]
		default:
			sql = sql[1:]
		}
	}
	return sql
}
