// Package redact masks credentials in text that is stored or shown.
package redact

import (
	"regexp"
	"slices"
	"strings"
)

const (
	// Mask stands in the place of a credential.
	Mask = "***"
	// MaxSQL bounds what one task adds to the journal and to the tree.
	MaxSQL = 64 << 10
)

var (
	// In connection strings: motherduck_token=…, password=…, X-Amz-Signature=….
	keyedCredential = regexp.MustCompile(
		`(?i)((?:token|passw(?:or)?d|pwd|secret|(?:access|account|api)_?key|key_id|signature|[?&]sig|credential)=)[^&;\s'"]+`)
	// In URLs: user:password@host.
	urlCredential = regexp.MustCompile(`(://[^/:@\s']*:)[^/@\s']+@`)
	// In options and settings: (ENCRYPTION_KEY '…'), SET s3_secret_access_key = '…'.
	optionCredential = regexp.MustCompile(`(?i)((?:token|passw(?:or)?d|secret|(?:encryption|access|api)_?key|key_id|` +
		`add_parquet_key\s*\([^,]*,)\s*(?::?=|to)?\s*)` +
		`(?s:'(?:[^']|'')*'|\be'(?:[^'\\]|''|\\.)*'|\$\w*\$.*?\$\w*\$)`)
	// The key of a database may also be written as a name or a number.
	bareKey      = regexp.MustCompile(`(?i)([(,]\s*encryption_key\s+)(?:"(?:[^"]|"")*"|\w+)(\s*[,)])`)
	createSecret = regexp.MustCompile(`(?is)\bcreate\s+(?:\w+\s+){0,3}secret\b(?:'[^']*'|"[^"]*"|\$\w*\$.*?\$\w*\$|[^';])*`)
	// In CREATE SECRET a value may also be in double quotes or dollars.
	literal = regexp.MustCompile(`(?s)'(?:[^']|'')*'|"(?:[^"]|"")*"|\$\w*\$.*?\$\w*\$`)
)

// Text masks the credentials in a database name, a statement or an error.
func Text(text string) string {
	lower := strings.ToLower(text)
	if !slices.ContainsFunc([]string{"token", "passw", "pwd", "secret", "key", "sig", "credential", "://"},
		func(hint string) bool {
			return strings.Contains(lower, hint)
		}) {
		return text // as nearly all SQL is, and the patterns are slow
	}
	text = createSecret.ReplaceAllStringFunc(text, func(statement string) string {
		return literal.ReplaceAllString(statement, "'"+Mask+"'")
	})
	text = optionCredential.ReplaceAllString(text, "$1'"+Mask+"'")
	text = bareKey.ReplaceAllString(text, "$1'"+Mask+"'$2")
	text = keyedCredential.ReplaceAllString(text, "${1}"+Mask)
	return urlCredential.ReplaceAllString(text, "${1}"+Mask+"@")
}

// Start returns the start of a text, masked first, so that the cut leaves no part of a credential.
func Start(text string, limit int) string {
	// The patterns would take seconds over the longest SQL. They see well past the
	// limit, and the quote ends a credential that is longer still.
	if seen := limit + 4*MaxSQL; len(text) > seen {
		masked := strings.TrimSuffix(Text(text[:seen]+"'"), "'")
		return strings.ToValidUTF8(masked[:min(len(masked), limit)], "") + "…"
	}
	return Clip(Text(text), limit)
}

// Clip cuts a text after limit bytes, and marks the cut.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
