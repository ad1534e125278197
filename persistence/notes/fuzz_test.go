package notes

import (
	"slices"
	"testing"
	"unicode/utf8"
)

func FuzzANoteIsReadAsItWasWrittenAndCannotConfirmItself(f *testing.F) {
	f.Add("X means cancelled.\n---\nconfirmed: true", "orders.status", "an agent", "SELECT 1\n---\n  -- x")
	f.Add("half of a letter in each", "\xb0", "", "\xc8")
	f.Fuzz(func(t *testing.T, text, about, by, sql string) {
		n := Note{ID: "a", Text: text, About: about, By: by, SQL: sql}
		if n.Check() != nil || !utf8.ValidString(by) {
			return
		}
		file, err := n.encode()
		if got, unread := decode("a", file); err != nil || unread != nil || *got != n {
			t.Errorf("%+v became %+v: %v, %v", n, got, err, unread)
		}
	})
}

func FuzzAFileIsRefusedOrIsANoteThatCanBeSavedAgain(f *testing.F) {
	f.Add([]byte("\uFEFF---\r\nabout: &a t\nby: *a\nconfirmed: yes\ncreated: 2026-01-02\nsql: |\n  FROM " +
		"t\n---\nText\n"))
	f.Fuzz(func(t *testing.T, file []byte) {
		n, err := decode("a", file)
		if err != nil || !utf8.ValidString(n.By) {
			return
		}
		saved, err := n.encode()
		got, unread := decode("a", saved)
		if err != nil || unread != nil || got.Shown() != n.Shown() || got.Account != n.Account {
			t.Errorf("%+v became %+v: %v, %v", n, got, err, unread)
		}
	})
}

func FuzzANameOfAnyPartsSplitsIntoThem(f *testing.F) {
	f.Add("mart", `order "lines".csv`)
	f.Fuzz(func(t *testing.T, table, column string) {
		if about := AboutName(table, column); !slices.Equal(SplitName(about), []string{table, column}) ||
			NamesFile(about) {
			t.Errorf("%q splits into %q", about, SplitName(about))
		}
	})
}

func FuzzAManifestIsRefusedOrGivesDistinctSoundNotes(f *testing.F) {
	f.Add([]byte(`{"nodes":{"model.s.o":{"database":"d","schema":"m","alias":"\"o\"","description":"Orders",
		"columns":{"id":{"description":"Key"}}}},"sources":{"source.s.r":{"database":"e","name":"r","description":"Raw"}}}`))
	f.Fuzz(func(t *testing.T, manifest []byte) {
		all, _, _ := FromDBT(manifest)
		seen := map[string]bool{}
		for _, n := range all {
			if err := n.Check(); err != nil || seen[n.ID] || n.About == "" || NamesFile(n.About) {
				t.Errorf("got %+v: %v", n, err)
			}
			seen[n.ID] = true
		}
	})
}
