package notebook

import (
	"slices"
	"testing"

	"github.com/duckherd/duckherd/persistence/engine/internal/sent"
	"github.com/duckherd/duckherd/persistence/notes"
)

func textsOf(entries []*entry) (texts []string) {
	for _, e := range entries {
		texts = append(texts, e.Text)
	}
	return texts
}

func TestAPersonsWordComesFirstAndThenTheWiderSubject(t *testing.T) {
	x := newIndex("", &notes.Contents{Notes: []*notes.Note{
		{ID: "1", About: "Orders", Text: "a draft"},
		{ID: "2", About: "orders", Text: "the table", Confirmed: true},
		{ID: "3", About: "orders.total", Text: "a column", Confirmed: true},
		{ID: "4", About: "people", Text: "another table", Confirmed: true},
	}})
	if got := textsOf(x.byTable["orders"]); !slices.Equal(got, []string{"the table", "a column", "a draft"}) {
		t.Errorf("got %q", got)
	}
}

func TestAClientGetsEachVersionOfANoteOnceInAnyEngine(t *testing.T) {
	dir := t.TempDir()
	saying := func(text string) []*entry {
		return newIndex("", &notes.Contents{Notes: []*notes.Note{{ID: "1", Text: text}}}).all
	}
	first := sent.Log[*entry]{Dir: dir}
	first.Release("ann", first.Claim("ann", saying("net")))
	taken := first.Claim("ann", saying("net"))
	if len(taken) != 1 || first.Claim("ann", saying("net")) != nil {
		t.Fatalf("a note that was given back was not taken just once: %q", textsOf(taken))
	}
	first.Save("ann", taken)

	next := sent.Log[*entry]{Dir: dir}
	for _, test := range []struct {
		client, text string
		want         int
	}{{"ann", "net", 0}, {"ann", "gross", 1}, {"bo", "net", 1}} {
		if got := next.Claim(test.client, saying(test.text)); len(got) != test.want {
			t.Errorf("%+v: got %q", test, textsOf(got))
		}
	}
}
