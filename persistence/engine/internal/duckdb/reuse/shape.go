package reuse

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/sqltoken"
)

// shape is a statement whose literals have been lifted.
type shape struct {
	// lifted is written with $1, $2 and so on in the place of the literals.
	written, lifted sqltext.Statement
	literals        []literal
}

// literal is a string or an integer.
type literal struct {
	isText bool
	text   string
	number int64
}

// shapeOf lifts the literals of the comparisons with which the outermost WHERE starts, if there are any.
func shapeOf(s sqltext.Statement) (_ shape, ok bool) {
	var (
		lifted   sqltext.Statement
		literals []literal
	)
	for at := s.Find(0, "where"); at > 0; {
		operator := afterColumn(s, at+1)
		value, isLiteral := literalOf(s.Token(operator + 1))
		at = operator + 2
		isWhole := at == s.Len() || s.Is(at, "and", "group", "order", "limit")
		if !s.Is(operator, "=", "<", ">", "<=", ">=", "<>", "!=") || !isLiteral || !isWhole {
			break
		}
		if literals == nil {
			lifted = s.Clone()
		}
		literals = append(literals, value)
		lifted.Replace(operator+1, at, "$"+strconv.Itoa(len(literals)))
		if !s.Is(at, "and") {
			break
		}
	}
	return shape{s, lifted, literals}, literals != nil
}

// afterColumn returns the token after a name such as t.id, or -1 if none starts at i.
func afterColumn(s sqltext.Statement, i int) int {
	for ; sqltext.IsName(s.Token(i)); i += 2 {
		if !s.Is(i+1, ".") {
			return i + 1
		}
	}
	return -1
}

// literalOf reads only the plainest spelling of a value.
func literalOf(token string) (_ literal, ok bool) {
	if n, err := strconv.ParseInt(token, 10, 64); err == nil {
		return literal{number: n}, strconv.FormatInt(n, 10) == token
	}
	text := sqltext.Unquote(token)
	// After a comment with a quote in it, DuckDB replaces these even within a string.
	isWideSpace := func(r rune) bool { return r >= utf8.RuneSelf && sqltoken.IsSpace(r) }
	return literal{isText: true, text: text},
		sqltext.Literal(text) == token && utf8.ValidString(text) && !strings.ContainsFunc(text, isWideSpace)
}

func (s shape) kinds() string {
	kinds := make([]byte, len(s.literals))
	for i, l := range s.literals {
		kinds[i] = 'n'
		if l.isText {
			kinds[i] = 't'
		}
	}
	return string(kinds)
}

func (s shape) values() []duck.Value {
	values := make([]duck.Value, len(s.literals))
	for i, l := range s.literals {
		if l.isText {
			values[i] = duck.Text(l.text)
		} else {
			values[i] = duck.Whole(l.number)
		}
	}
	return values
}
