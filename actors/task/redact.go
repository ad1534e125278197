package task

import (
	"regexp"
	"slices"
	"strings"
)

const (
	mask = "***"
	// maxShownSQL bounds what one task adds to the journal and to the tree.
	maxShownSQL = 64 << 10
)

var (
	// In connection strings: motherduck_token=…, password=…, X-Amz-Signature=….
	keyedCredential = regexp.MustCompile(
		`(?i)((?:token|password|pwd|secret|(?:access|account|api)_?key|key_id|signature|[?&]sig|credential)=)[^&;\s'"]+`)
	// In URLs: user:password@host.
	urlCredential = regexp.MustCompile(`(://[^/:@\s']*:)[^/@\s']+@`)
	// In options and settings: (ENCRYPTION_KEY '…'), SET s3_secret_access_key = '…'.
	optionCredential = regexp.MustCompile(`(?i)((?:token|password|secret|encryption_key|access_key|key_id)\s*(?:=|to)?\s*)'(?:[^']|'')*'`)
	createSecret     = regexp.MustCompile(`(?is)\bcreate\s+(?:\w+\s+){0,3}secret\b(?:'[^']*'|"[^"]*"|\$\w*\$.*?\$\w*\$|[^';])*`)
	// In CREATE SECRET a value may also be in double quotes or dollars.
	literal = regexp.MustCompile(`(?s)'(?:[^']|'')*'|"(?:[^"]|"")*"|\$\w*\$.*?\$\w*\$`)
)

// Redact masks the credentials in a database name, a statement or an error.
func Redact(text string) string {
	lower := strings.ToLower(text)
	if !slices.ContainsFunc([]string{"token", "password", "pwd", "secret", "key", "sig", "credential", "://"}, func(hint string) bool {
		return strings.Contains(lower, hint)
	}) {
		return text // as nearly all SQL is, and the patterns are slow
	}
	text = createSecret.ReplaceAllStringFunc(text, func(statement string) string {
		return literal.ReplaceAllString(statement, "'"+mask+"'")
	})
	text = optionCredential.ReplaceAllString(text, "$1'"+mask+"'")
	text = keyedCredential.ReplaceAllString(text, "${1}"+mask)
	return urlCredential.ReplaceAllString(text, "${1}"+mask+"@")
}

// Shown returns the record as it may be stored or displayed. Masking is left
// until then because most calls are never looked at.
func (r Record) Shown() Record {
	if len(r.SQL) > maxShownSQL {
		r.SQL = strings.ToValidUTF8(r.SQL[:maxShownSQL], "") + "…"
	}
	r.SQL = Redact(r.SQL)
	return r
}
