package tools

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/duckherd/duckherd/actors/task"
)

// Declared is a tool from a tools file.
type Declared struct {
	Name, Description, SQL string
	Params                 []Param
	Writes                 bool
	Task                   TaskMode
	Timeout                time.Duration
	// Text is `output: text`.
	Text bool
	// SQLAt is where the SQL stands, for reporting its mistakes.
	SQLAt Place
}

// Place is a line of a file.
type Place struct {
	File string
	Line int
	// folded says that the text here does not keep its lines.
	folded bool
}

// Below returns the place of a later line of the text that starts here.
func (p Place) Below(lines int) Place {
	if !p.folded {
		p.Line += lines
	}
	return p
}

// Problem is one mistake in a tools file.
type Problem struct {
	Place
	Message string
}

// Problems is every mistake that was found, one a line.
type Problems []Problem

// Sorted orders the problems by file and line, in place.
func (p Problems) Sorted() Problems {
	slices.SortStableFunc(p, func(a, b Problem) int { return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line) })
	return p
}

func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = fmt.Sprintf("%s:%d: %s", problem.File, max(problem.Line, 1), problem.Message)
	}
	return strings.Join(lines, "\n")
}

func (d Declared) tool(s Settings) *Tool {
	access := task.ScratchOnly
	if d.Writes {
		access = task.ReadWrite
	}
	t := &Tool{
		Name: d.Name, Description: d.Description, ReadOnly: !d.Writes, Destructive: d.Writes, Task: d.Task, Timeout: d.Timeout,
		params: append(slices.Clone(d.Params), timeoutParam),
	}
	if d.Task != Never {
		t.params = append(t.params, backgroundParam)
	}
	t.invoke = func(args arguments) Invocation {
		query := s.query(d.SQL, access)
		for _, p := range d.Params {
			bound := task.Param{Name: p.Name, Value: args[p.Name], Type: p.Type}
			if p.Type == array {
				bound.Type = p.Items.Type
			}
			query.Params = append(query.Params, bound)
		}
		if d.Text {
			query.MaxRows = 1
		}
		return Invocation{Query: query, Text: d.Text}
	}
	return t
}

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
