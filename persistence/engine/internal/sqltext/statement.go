package sqltext

import (
	"errors"
	"slices"
	"strings"
)

// Statement is one statement of a script. Its methods take the index of a
// token, and treat one beyond either end as empty.
type Statement struct {
	Kind Kind
	// Body is the index of the first token after an EXPLAIN or a PREPARE … AS. It is 0 for any other statement.
	Body int
	// Number is the statement's position in the script, from 1. Line is how many lines of the script come before it.
	Number, Line int

	tokens []token
}

// Split cuts a script into statements.
func Split(script string) ([]Statement, error) {
	if strings.ContainsRune(script, 0) {
		return nil, errors.New("the SQL contains a NUL character, where DuckDB would stop reading: use chr(0), " +
			"or a parameter")
	}
	var statements []Statement
	for tokens, line := tokenize(script), 0; len(tokens) > 0; {
		end := slices.IndexFunc(tokens, func(t token) bool { return t.text == ";" })
		if end < 0 {
			end = len(tokens)
		}
		if end > 0 {
			if len(statements) > 0 {
				// the first statement keeps its leading lines, so that its line numbers match the script's
				line, tokens[0].gap = line+strings.Count(tokens[0].gap, "\n"), ""
			}
			s := newStatement(tokens[:end:end])
			s.Number, s.Line = len(statements)+1, line
			statements = append(statements, s)
		}
		next := min(end+1, len(tokens))
		for _, t := range tokens[:next] {
			line += strings.Count(t.gap, "\n") + strings.Count(t.text, "\n")
		}
		tokens = tokens[next:]
	}
	return statements, nil
}

// One parses SQL that we generated, and that is a single statement.
func One(sql string) Statement { return newStatement(tokenize(sql)) }

func newStatement(tokens []token) Statement {
	s := Statement{tokens: tokens}
	switch {
	case s.Is(0, "explain"):
		s.Body = 1
		if kindOfVerb[s.Word(1)] == Maintenance && s.Len() > 2 {
			s.Body++
		}
		if s.Is(s.Body, "(") && kindOfVerb[s.Word(s.Body+1)] != Query {
			s.Body = s.After(s.Body)
		}
	case s.Is(0, "prepare"):
		s.Body = s.Find(1, "as") + 1
	}
	s.Kind = s.readKind()
	return s
}

// Len counts the tokens.
func (s Statement) Len() int { return len(s.tokens) }

// SQL returns the statement's text, with any rewrites.
func (s Statement) SQL() string {
	if s.tokens == nil {
		return ""
	}
	return s.tokens[0].gap + s.Text(0, s.Len())
}

// Text returns the text of the tokens from up to to, with the spaces and comments between them.
func (s Statement) Text(from, to int) string {
	var text strings.Builder
	for i := max(from, 0); i < min(to, s.Len()); i++ {
		if i > from {
			text.WriteString(s.tokens[i].gap)
		}
		text.WriteString(s.tokens[i].text)
	}
	return text.String()
}

// Token returns a token as it was written.
func (s Statement) Token(i int) string {
	if i < 0 || i >= s.Len() {
		return ""
	}
	return s.tokens[i].text
}

// Word returns a token in lower case.
func (s Statement) Word(i int) string { return strings.ToLower(s.Token(i)) }

// Name returns an identifier or a string in lower case, without its quotes.
func (s Statement) Name(i int) string { return Unquote(s.Word(i)) }

// String returns the value of a plain string literal.
func (s Statement) String(i int) (value string, ok bool) {
	return Unquote(s.Token(i)), strings.HasPrefix(s.Token(i), "'")
}

// Is reports whether a token is one of words, in any letter case.
func (s Statement) Is(i int, words ...string) bool {
	text := s.Token(i)
	return slices.ContainsFunc(words, func(word string) bool {
		return len(word) == len(text) && strings.EqualFold(word, text)
	})
}

// Has reports whether any token is one of words.
func (s Statement) Has(words ...string) bool {
	for i := range s.tokens {
		if s.Is(i, words...) {
			return true
		}
	}
	return false
}

// Any reports whether the index of any token passes a test.
func (s Statement) Any(passes func(i int) bool) bool {
	for i := range s.tokens {
		if passes(i) {
			return true
		}
	}
	return false
}

// Skip returns the first token from i on that is none of words.
func (s Statement) Skip(i int, words ...string) int {
	for s.Is(i, words...) {
		i++
	}
	return i
}

// After returns the token after the i-th, passing over a whole parenthesis.
func (s Statement) After(i int) int {
	for depth := 0; i < s.Len(); i++ {
		switch s.Token(i) {
		case "(":
			depth++
		case ")":
			depth--
		}
		if depth <= 0 {
			return i + 1
		}
	}
	return s.Len()
}

// Find returns the index of the first of words at or after from, at the same depth of parentheses, or -1.
func (s Statement) Find(from int, words ...string) int {
	for i := from; i < s.Len() && !s.Is(i, ")"); i = s.After(i) {
		if s.Is(i, words...) {
			return i
		}
	}
	return -1
}

// Clone returns a statement that can be rewritten without changing s.
func (s Statement) Clone() Statement {
	s.tokens = slices.Clone(s.tokens)
	return s
}

// Replace puts text in the place of the tokens from up to to. No token moves:
// the first holds the text, and the others become empty.
func (s Statement) Replace(from, to int, text string) {
	gap := s.tokens[from].gap
	if gap == "" && from > 0 {
		gap = " "
	}
	clear(s.tokens[from:to])
	s.tokens[from] = token{gap, text}
	if to < s.Len() && s.tokens[to].gap == "" {
		s.tokens[to].gap = " "
	}
}

// Wrap adds text before and after a span. The text stays even if the span's tokens are replaced.
func (s *Statement) Wrap(span Span, before, after string) {
	if span.To == s.Len() {
		s.Append("")
	}
	s.tokens[span.From].gap += " " + before
	s.tokens[span.To].gap = after + " " + s.tokens[span.To].gap
}

// Append adds text at the end, as one token.
func (s *Statement) Append(text string) { s.tokens = append(slices.Clip(s.tokens), token{" ", text}) }

// Reread tokenizes the rewritten SQL again.
func (s Statement) Reread() Statement { return s.WithSQL(s.SQL()) }

// WithSQL returns another statement in this one's place in the script.
func (s Statement) WithSQL(sql string) Statement {
	other := One(sql)
	other.Number, other.Line = s.Number, s.Line
	return other
}

// Mentions reports whether any token is name, or a quoted name or string that starts with name and a
// dot. name is in lower case.
func (s Statement) Mentions(name string) bool {
	for i := range s.tokens {
		if first, _, _ := strings.Cut(s.Name(i), "."); first == name {
			return true
		}
	}
	return false
}

// FoldedName returns an identifier or a string without its quotes, as [Fold] does.
func (s Statement) FoldedName(i int) string { return Fold(Unquote(s.Token(i))) }
