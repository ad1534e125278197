package reuse

import (
	"strconv"
	"testing"

	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

func FuzzPuttingTheLiftedLiteralsBackGivesTheStatement(f *testing.F) {
	f.Add("SELECT a FROM t WHERE t.id = 12 AND \"n m\" <> 'it''s' AND b < 007 ORDER BY 1")
	f.Fuzz(func(t *testing.T, sql string) {
		written := sqltext.One(sql)
		shape, ok := shapeOf(written)
		if !ok || written.Has("$", "?") {
			return
		}
		var tokens []string
		for lifted, i := shape.lifted.Reread(), 0; i < lifted.Len(); i++ {
			token := lifted.Token(i)
			if token == "$" {
				i++
				n, _ := strconv.Atoi(lifted.Token(i))
				token = strconv.FormatInt(shape.literals[n-1].number, 10)
				if shape.literals[n-1].isText {
					token = sqltext.Literal(shape.literals[n-1].text)
				}
			}
			if token != written.Token(len(tokens)) {
				t.Fatalf("%q became %q", sql, shape.lifted.SQL())
			}
			tokens = append(tokens, token)
		}
		if len(tokens) != written.Len() {
			t.Errorf("%q became %q", sql, shape.lifted.SQL())
		}
	})
}
