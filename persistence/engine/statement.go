package engine

import (
	"slices"
	"strings"
)

// token is one of DuckDB's tokens, with the white space and comments before it.
type token struct{ gap, text string }

// statement is one statement of a script. It is rewritten by changing tokens.
type statement struct {
	// plain is the text of a statement that was not worth tokenizing.
	plain  string
	tokens []token
	// body is the first token after an EXPLAIN or PREPARE … AS.
	body int
	// number counts from 1 within the script.
	number int
	// line counts the script's lines before it.
	line int
}

func newStatement(tokens []token, number int) statement {
	s := statement{tokens: tokens, number: number}
	switch s.word(0) {
	case "explain":
		s.body = 1
		if classOfVerb[s.word(1)] == maintenance && s.word(2) != "" {
			s.body++
		}
		if s.word(s.body) == "(" && classOfVerb[s.word(s.body+1)] != read {
			s.body = s.after(s.body)
		}
	case "prepare":
		s.body = s.find(1, "as") + 1
	}
	return s
}

func (s statement) clone() statement {
	s.tokens = slices.Clone(s.tokens)
	return s
}

func (s statement) sql() string { return s.plain + s.text(0, len(s.tokens)) }

func (s statement) text(from, to int) string {
	var text strings.Builder
	for i := from; i < to; i++ {
		if i > from {
			text.WriteString(s.tokens[i].gap)
		}
		text.WriteString(s.tokens[i].text)
	}
	return text.String()
}

// replace puts text in the place of the tokens from up to to. No token moves.
func (s statement) replace(from, to int, text string) {
	clear(s.tokens[from:to])
	s.tokens[from] = token{gap: " ", text: text}
	if to < len(s.tokens) {
		s.tokens[to].gap = " " + s.tokens[to].gap
	}
}

// word returns a token in lower case, or "" beyond either end.
func (s statement) word(i int) string {
	if i < 0 || i >= len(s.tokens) {
		return ""
	}
	return strings.ToLower(s.tokens[i].text)
}

func (s statement) is(i int, words ...string) bool { return slices.Contains(words, s.word(i)) }

// name returns an identifier or a string in lower case, without its quotes.
func (s statement) name(i int) string { return unquote(s.word(i)) }

// after returns the token after the i-th, passing over a whole parenthesis.
func (s statement) after(i int) int {
	for depth := 0; i < len(s.tokens); i++ {
		switch s.tokens[i].text {
		case "(":
			depth++
		case ")":
			depth--
		}
		if depth <= 0 {
			return i + 1
		}
	}
	return len(s.tokens)
}

// find returns the first of words at the depth of from, or -1.
func (s statement) find(from int, words ...string) int {
	for i := from; i < len(s.tokens) && s.tokens[i].text != ")"; i = s.after(i) {
		if s.is(i, words...) {
			return i
		}
	}
	return -1
}

func (s statement) has(words ...string) bool {
	for i := range s.tokens {
		if s.is(i, words...) {
			return true
		}
	}
	return false
}

// calls reports whether the statement names function before a parenthesis
// that does not list columns.
func (s statement) calls(function string) bool {
	for i := 1; i < len(s.tokens); i++ {
		if s.tokens[i].text != "(" || s.name(i-1) != function {
			continue
		}
		before := i - 2
		for s.is(before, ".") {
			before -= 2
		}
		if !s.is(before, "exists", "into", "recursive", "references", "table", "view", "with") {
			return true
		}
	}
	return false
}
