package catalog

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/duckherd/duckherd/actors/op"
)

const clipMark = "…[clipped]"

// caps are a client's on one result.
type caps op.Caps

// briefChars is the room of a brief list of which the caps leave out some entries anyway.
const briefChars = 5000

// cut is the part of a result that says what the caps left out, and what else its reader should know.
type cut struct {
	Truncated bool   `json:"truncated,omitempty"`
	Warning   string `json:"warning,omitempty"`
}

func (c cut) with(warnings ...string) cut {
	c.Warning = strings.TrimSpace(strings.Join(append(slices.Clip(warnings), c.Warning), " "))
	return c
}

// most returns how many of n entries can be shown at best, if none is shorter than some characters.
func (c caps) most(n, shortest int) int {
	return min(n, cmp.Or(c.Rows, n), cmp.Or(c.Chars/shortest, n))
}

func (c caps) allow(result json.RawMessage) bool {
	return c.Chars == 0 || utf8.RuneCount(result) <= c.Chars
}

// fit renders as many of a list's entries as the caps allow.
func fit[Entry any](c caps, entries []Entry, clipped bool, rest string, render func([]Entry, cut) any) json.RawMessage {
	first := func(n int) json.RawMessage {
		omitted := cut{Truncated: clipped || n < len(entries)}
		if n < len(entries) {
			omitted.Warning = fmt.Sprintf("Only the first %d of %d are listed. %s", n, len(entries), rest)
		} else if clipped {
			omitted.Warning = "Long texts end in " + clipMark + ". " + rest
		}
		return op.Marshal(render(append([]Entry{}, entries[:n]...), omitted))
	}
	n := c.most(len(entries), 10)
	whole := first(n)
	if c.Brief && (n < len(entries) || !c.allow(whole)) {
		c.Chars = min(c.Chars, briefChars+len(first(0)))
	}
	if c.allow(whole) {
		return whole
	}
	return first(sort.Search(n, func(n int) bool { return !c.allow(first(n + 1)) }))
}

// clip keeps one long text from crowding out the entries after it.
func (c caps) clip(text *string) (clipped bool) {
	return c.Chars > 0 && clipTo(text, max(c.Chars/10, 100))
}

// clipSQL leaves a definition more room than other texts, since a part of it tells little.
func (c caps) clipSQL(sql *string) (clipped bool) {
	return c.Chars > 0 && clipTo(sql, c.Chars/4)
}

func clipTo(text *string, limit int) (clipped bool) {
	if utf8.RuneCountInString(*text) <= limit {
		return false
	}
	*text = string([]rune(*text)[:limit]) + clipMark
	return true
}

// glimpse cuts a value short, as a sample needs no more.
func glimpse(value json.RawMessage) json.RawMessage {
	const limit = 100
	var text string
	if len(value) <= limit {
		return value
	} else if json.Unmarshal(value, &text) != nil {
		text = string(value)
	}
	if !clipTo(&text, limit) {
		return value
	}
	return op.Marshal(text)
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
