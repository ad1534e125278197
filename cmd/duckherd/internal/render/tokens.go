package render

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/protocol/auth"
)

// Tokens lists tokens, one a line.
func (s Screen) Tokens(tokens []auth.Token) string {
	const minute = "2006-01-02 15:04"
	if len(tokens) == 0 {
		return "No tokens.\n"
	}
	t := table{header: []string{"NAME", "ROLE", "CREATED", "EXPIRES", "DATABASE", "CLAIMS"}}
	for _, token := range tokens {
		expires := token.Expires.Local().Format(minute)
		if token.Expires.IsZero() {
			expires = "never"
		} else if token.Expired() {
			expires = s.paint(yellow, "expired")
		}
		var claims []string
		for _, name := range slices.Sorted(maps.Keys(token.Claims)) {
			claims = append(claims, name+"="+token.Claims[name])
		}
		t.rows = append(t.rows, []string{
			Clean(token.Name), Clean(string(token.Role)), token.Created.Local().Format(minute), expires,
			Clean(cmp.Or(token.Database, "all")), Clean(strings.Join(claims, " ")),
		})
	}
	text, _ := t.draw(s)
	return text
}
