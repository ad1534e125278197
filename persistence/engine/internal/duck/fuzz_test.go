package duck

import (
	"strings"
	"testing"
)

func FuzzAnErrorQuotesOnlyALineOfItsSQL(f *testing.F) {
	f.Add(`{"exception_type":"Binder","exception_message":"no é","position":"9","location":"[9,3]"}`,
		"SELECT 1,\né FROM t")
	f.Add(`Catalog Error: {"exception_type":"Catalog","error_subtype":"MISSING_ENTRY","name":"t"}`, "FROM t")
	f.Add(`IO Error: No files found that match the pattern "a.csv"`, "")
	f.Fuzz(func(t *testing.T, message, sql string) {
		e := newError(message, sql)
		excerpt, hasSummary := strings.CutPrefix(e.Error(), e.Summary())
		if !hasSummary || len(excerpt) > 1000 || e.Line() > 1+strings.Count(sql, "\n") ||
			!strings.HasSuffix(e.TypeName(), "Exception") || (excerpt != "" && strings.Count(excerpt, "\n") != 3) {
			t.Errorf("got the %s %q in line %d", e.TypeName(), e, e.Line())
		}
	})
}
