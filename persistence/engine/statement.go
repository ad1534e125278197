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

// class groups statements by what the policy must do about them.
type class int

const (
	unknown     class = iota
	read              // expected to leave tables alone; its transaction makes sure
	write             // changes tables or the catalog
	copying           // COPY, in any direction
	export            // EXPORT DATABASE
	importing         // IMPORT DATABASE
	control           // BEGIN, COMMIT, ROLLBACK
	setting           // SET, RESET, USE
	pragma            // PRAGMA
	attach            // ATTACH
	detach            // DETACH
	extension         // LOAD, INSTALL
	secret            // CREATE SECRET, DROP SECRET
	maintenance       // CHECKPOINT, VACUUM, ANALYZE
)

var classOfVerb = map[string]class{
	"(": read, "call": read, "deallocate": read, "desc": read, "describe": read, "execute": read,
	"from": read, "pivot": read, "pivot_longer": read, "pivot_wider": read, "select": read, "show": read,
	"summarize": read, "table": read, "unpivot": read, "values": read, "with": read,

	"alter": write, "comment": write, "create": write, "delete": write, "drop": write,
	"insert": write, "merge": write, "truncate": write, "update": write,

	"abort": control, "begin": control, "commit": control, "end": control, "rollback": control, "start": control,

	"copy": copying, "export": export, "import": importing,
	"reset": setting, "set": setting, "use": setting, "pragma": pragma,
	"attach": attach, "detach": detach, "install": extension, "load": extension,
	"analyse": maintenance, "analyze": maintenance, "checkpoint": maintenance, "vacuum": maintenance,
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

func unquote(text string) string {
	if len(text) < 2 || (text[0] != '"' && text[0] != '\'') {
		return text
	}
	quote := text[:1]
	return strings.ReplaceAll(text[1:len(text)-1], quote+quote, quote)
}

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
		if s.tokens[i].text == "(" && s.name(i-1) == function && !s.is(i-2, "into", "recursive", "table", "view", "with") {
			return true
		}
	}
	return false
}

func (s statement) verb() string {
	if s.word(s.body) == "force" {
		return s.word(s.body + 1)
	}
	return s.word(s.body)
}

// object returns the index of the word that says what a CREATE, DROP or ALTER acts on.
func (s statement) object() int {
	i := s.body + 1
	for s.is(i, "or", "replace", "local", "temp", "temporary", "persistent", "recursive", "unique") {
		i++
	}
	return i
}

func (s statement) class() class {
	if s.tokens == nil {
		return read
	}
	if s.is(s.body, "create", "drop", "alter") {
		switch s.word(s.object()) {
		case "secret":
			return secret
		case "database", "extension", "external": // these change the instance in ways that cannot be restored
			return unknown
		}
	}
	return classOfVerb[s.verb()]
}

func (s statement) createsTemporary() bool {
	return s.verb() == "create" && s.class() == write && s.is(s.object()-1, "temp", "temporary")
}

// expectsToWrite is a guess that saves trying a read-only transaction first.
func (s statement) expectsToWrite() bool {
	switch s.class() {
	case write:
		return !s.createsTemporary()
	case copying:
		return s.find(s.body, "from") >= 0
	case pragma:
		return !s.isAssignment() && !slices.Contains(readingPragmas, s.name(1))
	case importing, attach, secret:
		return true
	}
	return false
}

// endsWithCall reports whether all that the statement does is lost with its connection.
func (s statement) endsWithCall() bool {
	return s.class() == setting || s.isAssignment() || s.createsTemporary() || s.word(0) == "prepare"
}
