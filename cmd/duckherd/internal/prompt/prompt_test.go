package prompt

import (
	"slices"
	"strings"
	"testing"
)

func TestAScriptIsCutAtItsOwnSemicolons(t *testing.T) {
	for script, want := range map[string][]string{
		"SELECT 1; SELECT\n2;;\n-- the end;\n":          {"SELECT 1", " SELECT\n2"},
		"\uFEFFSELECT ';\r\n.quit\n', $$;$$ /* ;\n*/;x": {"SELECT ';\r\n.quit\n', $$;$$ /* ;\n*/", "x"},
		"/* a;\nb */\nSELECT\u00a0\";\";":               {"SELECT\u00a0\";\""},
		"/* a\n*/\n.tables\nSELECT t\n.a;\nEXIT;\n":     {".tables", "SELECT t\n.a", ".quit"},
	} {
		var got []string
		for reader := FromScript(strings.NewReader(script)); ; {
			next, err := reader.Next("")
			if err != nil {
				break
			}
			got = append(got, next)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q gave %q", script, got)
		}
	}
}

func TestTheHistoryHasAStatementOnOneLine(t *testing.T) {
	if got := onOneLine("  SELECT a, -- the first\n\t'b  c';"); got != "SELECT a, 'b  c';" {
		t.Error(got)
	}
}
