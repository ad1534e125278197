package sqltext

import (
	"slices"
	"testing"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck/ducktest"
)

func FuzzQuotedTextIsOneTokenThatReadsBackAsItWas(f *testing.F) {
	f.Add("it's \"a\" -- /* $$ \\' `b`")
	f.Fuzz(func(t *testing.T, text string) {
		s := One("SELECT " + Literal(text) + ", " + Identifier(text) + " z")
		value, isString := s.String(1)
		if s.Len() != 5 || !isString || value != text || Unquote(s.Token(3)) != text {
			t.Errorf("%q reads back as %q in %d tokens", text, value, s.Len())
		}
	})
}

func FuzzThePartsOfAStatementLieWithinIt(f *testing.F) {
	for _, sql := range []string{
		"WITH c AS (FROM read_csv(['a.csv', 'b'], delim := ';') x) SELECT c.*, COLUMNS('a') FROM c JOIN 'b.json' ON " +
			"true",
		"INSERT INTO s.t (a, b) SELECT ?, $n FROM glob('*') ON CONFLICT (a) DO UPDATE SET b = 1 RETURNING *",
		"UPDATE t AS u SET (a, b) = (1, 2), c = f(d := 3) FROM v WHERE u.k = v.k",
		"MERGE INTO t USING v ON t.k = v.k WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (1)",
		"WITH gone AS (DELETE FROM t USING v WHERE a RETURNING a) FROM gone ORDER BY a LIMIT 5",
		"COPY (FROM 'a.parquet') TO 'b.csv' (HEADER)", "CREATE OR REPLACE TEMP VIEW a.b AS FROM t",
		"SET search_path = 'a'", "FROM t LIMIT?", "$?$$?",
	} {
		f.Add(sql)
	}
	c := ducktest.Connect(f, ducktest.Open(f, ":memory:"))
	f.Fuzz(func(t *testing.T, sql string) {
		statements, _ := Split(sql)
		if len(statements) != 1 {
			return
		}
		s := statements[0]
		stars, _ := s.Stars()
		spans := s.CopyTargets()
		for _, source := range s.FileSources() {
			spans = append(spans, source.Span, source.Argument)
		}
		for _, at := range slices.Concat(stars, s.FileNames()) {
			spans = append(spans, Span{From: at, To: at + 1})
		}
		for _, span := range spans {
			if s.IsBalanced() && (span.From < 0 || span.To > s.Len()+1) {
				t.Errorf("%q has %d tokens, and a part at %v", sql, s.Len(), span)
			}
			s.Text(span.From, span.To)
		}
		for _, w := range s.RowWrites() {
			s.InsertedColumns(w)
			watched := s.Clone()
			if s.IsBalanced() && c.Parse(s.SQL()) == nil && w.Verb != "copy" && (w.Verb != "insert" || w.Overwrites) &&
				watched.Watch(w, "true", []string{"a"}) && c.Parse(watched.SQL()) != nil {
				t.Errorf("%q became %q, which DuckDB does not parse", sql, watched.SQL())
			}
		}
		for call := range s.CallsOf(func(string) bool { return true }) {
			s.Arguments(call.Open, []string{"a", "d"})
		}
		s.Limited(5)
		s.HasFewerRows(5)
		if numbered := s.WithNumberedParams(); numbered.Has("?") || (s.Has("?") && !numbered.Has("$")) {
			t.Errorf("%q became %q", sql, numbered.SQL())
		}
	})
}
