package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/protocol/auth"
	"github.com/duckherd/duckherd/protocol/control"
)

// Daemons describes each daemon in a few lines. Paths are never cut, so that they can be copied.
func (s Screen) Daemons(daemons []control.Status) string {
	var blocks []string
	for _, d := range daemons {
		kind := "shared"
		if d.Private {
			kind = "private"
		}
		blocks = append(blocks, fmt.Sprintf("%s\n  pid %d, %s, up %s, %s, %s\n  %s %s\n  %s %s\n",
			s.Bold(Clean(d.Database)), d.PID, kind, Span(d.UptimeMS), Count(d.Clients, "client"),
			Count(d.Tasks, "task"),
			s.Faint("socket"), Clean(d.Socket), s.Faint("log   "), Clean(cmp.Or(d.LogFile, "standard error"))))
		if d.URL != "" {
			blocks[len(blocks)-1] += fmt.Sprintf("  %s %s\n", s.Faint("url   "), Clean(cmp.Or(d.PublicURL, d.URL)))
		}
	}
	return strings.Join(blocks, "\n")
}

// Tokens lists tokens, one a line.
func (s Screen) Tokens(tokens []auth.Token) string {
	const minute = "2006-01-02 15:04"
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
	return s.list(t, "No tokens.")
}

// Notes shows each note whole, since a person confirms what they read here.
// Its text is indented, so that none can pass for the heading of another.
func (s Screen) Notes(notes []op.Note) string {
	var blocks []string
	for _, n := range notes {
		marks := []string{s.paint(yellow, "unconfirmed")}
		if n.Confirmed {
			marks = []string{"confirmed"}
		}
		if n.Stale {
			marks = append(marks, s.paint(red, "stale"))
		}
		if n.Replaces != "" {
			marks = append(marks, "replaces "+Clean(n.Replaces))
		}
		heading := []string{s.Bold(Clean(n.ID)), strings.Join(marks, ", "), Clean(cmp.Or(n.About, "(the database)"))}
		if n.By != "" {
			heading = append(heading, s.Faint("by "+Clean(n.By)))
		}
		block := strings.Join(heading, gutter) + "\n" + indented(n.Text, "    ")
		if n.SQL != "" {
			block += indented(n.SQL, "    sql> ")
		}
		blocks = append(blocks, block)
	}
	return strings.Join(blocks, "\n")
}

func indented(text, prefix string) string {
	var out strings.Builder
	for line := range strings.SplitSeq(text, "\n") {
		out.WriteString(prefix + Clean(strings.ReplaceAll(line, "\t", "    ")) + "\n")
	}
	return out.String()
}
