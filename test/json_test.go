package test

import (
	"testing"
)

func TestAJSONFileGivesItsRowsOrNamesTheCause(t *testing.T) {
	w := newWorld(t)
	c := w.mcp()
	w.expectFiles(c, ".json", map[string]saved{
		"clean": {
			content: `[{"zip": "01234", "day": "2024-01-15", "o": {"n": 1.5}}]`,
			rows:    `[["01234","2024-01-15",{"n":1.5}]]`,
		},
		"marked":   {content: "\ufeff[{\"n\": 1}, {\"n\": 2}]", rows: "[[1],[2]]"},
		"no value": {content: `[{"n": 1.5}, {"n": "n/a"}]`, rows: "[[1.5],[null]]", warning: `"n/a"`},
		"mixed": {
			content: `[{"t": "Avatar"}, {"t": 1776}]`, sql: "SELECT count(*) FROM {} WHERE t LIKE 'Ava%'",
			rows: "[[1]]",
		},
		"empty strings": {
			content: `[{"n": 5, "d": "2024-01-15", "k": ""}, {"n": "", "d": "", "k": "a"}]`,
			rows:    `[[5,"2024-01-15",""],[null,null,"a"]]`,
		},
		"many digits": {
			content: `[{"n": 1234567890123456.78, "w": 123456789012345678901, "k": "\"{", "o": [0.1234567890123456789012]},
				{"n": 0.01, "w": 1}]`,
			sql:  "SELECT sum(n)::TEXT, sum(w)::TEXT, max(k), typeof(max(o)) FROM {}",
			rows: `[["1234567890123456.79","123456789012345678902","\"{","DOUBLE[]"]]`,
		},
		"brackets": {content: `[{"t": "[REC]"}, {"t": 1776}]`, rows: `[["[REC]"],["1776"]]`},
		"mixed within": {
			content: `[{"o": {"t": "Avatar"}}, {"o": {"t": 1776}}]`,
			sql:     "SELECT count(*) FROM {} WHERE o.t = 'Avatar'", rows: "[[1]]",
		},
		"dates": {
			content: `[{"d": "03-04-2026"}]`, rows: `[["03-04-2026"]]`, warning: "as written",
			depends: "SELECT max(d) FROM {}", readings: []string{`[["2026-04-03"]]`, `[["2026-03-04"]]`},
		},
		"nested dates": {content: `[{"o": {"d": "03-04-2026"}}]`, rows: `[[{"d":"03-04-2026"}]]`},
		"in quotes": {
			content: `[{"n": "1,200.50"}, {"n": "3"}]`, rows: `[["1,200.50"],["3"]]`, warning: "numbers in quotes",
		},
		"spaces": {content: `[{"k": "a"}, {"k": " a "}]`, rows: `[["a"],[" a "]]`, warning: "spaces"},
	})
	for content, cause := range map[string]string{
		"// note\n[]": "comment", "```json\n[]\n```": "code fence", `[{"n": 1},]`: "comma after its last",
		"[{'n': 1}]": "single quotes", "{\"n\": 1},\n{\"n\": 2}": "no array",
	} {
		w.write("bad.json", content)
		c.refuses("FROM 'bad.json'", cause)
	}
}
