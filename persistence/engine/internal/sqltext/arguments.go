package sqltext

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// IsName reports whether a token is a keyword or an identifier.
func IsName(token string) bool {
	first, _ := utf8.DecodeRuneInString(token)
	return unicode.IsLetter(first) || first == '_' || first == '"'
}

// IsBalanced reports whether no parenthesis of the statement closes one that stands outside it.
func (s Statement) IsBalanced() bool {
	return One("("+s.Text(0, s.Len())+")").After(0) == s.Len()+2
}

// Arguments returns the SQL of each argument in the parenthesis at open, keyed by its name in lower
// case. An unnamed argument gets the name of the parameter at its position, or else its number from 1.
func (s Statement) Arguments(open int, parameters []string) map[string]string {
	arguments := map[string]string{}
	for i := open + 1; s.Is(i-1, "(", ",") && i < s.Len() && !s.Is(i, ")"); i = s.EndOfValue(i) + 1 {
		name, value := strconv.Itoa(len(arguments)+1), i
		if s.Is(i+1, ":=", "=>") {
			name, value = s.Name(i), i+2
		} else if len(arguments) < len(parameters) {
			name = parameters[len(arguments)]
		}
		arguments[name] = s.Text(value, s.EndOfValue(i))
	}
	return arguments
}

// WithArguments returns the body of a macro with its arguments in the place of its parameters.
func (s Statement) WithArguments(arguments map[string]string) Statement {
	body := s.Clone()
	for i := range s.tokens {
		value, isParameter := arguments[s.Name(i)]
		// In (header = header), the first word is an option's name and not a parameter.
		isOption := s.Is(i+1, "=") && s.Is(i-1, "(") && s.Is(i-2, ",") && s.Is(i+2, s.Token(i))
		isUse := IsName(s.Token(i)) && !s.Is(i-1, ".", "as", "$") && !s.Is(i+1, "(", ":=", "=>") && !isOption
		if isParameter && isUse {
			body.Replace(i, i+1, "("+value+")")
		}
	}
	return body.Reread()
}

// WithParams returns a prepared statement with the arguments of an EXECUTE in the place of its parameters.
func (s Statement) WithParams(arguments map[string]string) Statement {
	body := s.Clone()
	for i := range s.tokens {
		if value, isGiven := arguments[s.Name(i+1)]; isGiven && s.Is(i, "$") {
			body.Replace(i, i+2, "("+value+")")
		}
	}
	return body.Reread()
}

// WithNumberedParams returns the statement with $1, $2 and so on in the place of each ?.
func (s Statement) WithNumberedParams() Statement {
	var sql strings.Builder
	next := 0
	for i, t := range s.tokens {
		sql.WriteString(t.gap)
		if t.text == "?" && t.gap == "" { // a $ would become part of a name or another $ before it, as in LIMIT?
			sql.WriteString(" ")
		}
		switch {
		case t.text != "?":
			sql.WriteString(t.text)
		case IsNumber(s.Token(i+1)) && s.tokens[i+1].gap == "":
			sql.WriteString("$")
		default:
			next++
			sql.WriteString("$" + strconv.Itoa(next) + " ")
		}
	}
	return s.WithSQL(sql.String())
}
