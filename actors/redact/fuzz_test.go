package redact

import (
	"strings"
	"testing"
)

func FuzzACredentialOfAnyTextIsMaskedAtAnyLength(f *testing.F) {
	f.Add("a'b;c $$ \"d\"\n", 30)
	f.Fuzz(func(t *testing.T, text string, limit int) {
		const mark = "§"
		literal := "'" + mark + strings.ReplaceAll(text, "'", "''") + mark + "'"
		for _, sql := range []string{
			"SET s3_secret_access_key = " + literal, "ATTACH 'a.db' (ENCRYPTION_KEY " + literal + ")",
			"CREATE SECRET s (TYPE s3, REGION " + literal + "); SELECT 1",
		} {
			if masked := Text(sql) + Start(sql, max(limit%100, 0)); strings.Contains(masked, mark) {
				t.Errorf("%q became %q", sql, masked)
			}
		}
	})
}
