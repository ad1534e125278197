// Package sqltext reads SQL: a script becomes typed statements, which can be
// asked what they do and rewritten a token at a time. It is pure.
//
// It only reads as far as the tokens go. DuckDB's parser and its transactions
// have the last word on what a statement is and what it may write.
package sqltext

import "github.com/duckherd/duckherd/persistence/sqltoken"

// token is one token, with the white space and comments before it.
type token struct{ gap, text string }

func tokenize(sql string) (tokens []token) {
	for gap, text := range sqltoken.All(sql) {
		tokens = append(tokens, token{gap, text})
	}
	return tokens
}
