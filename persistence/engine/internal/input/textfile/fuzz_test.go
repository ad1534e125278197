package textfile

import (
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/transform"
)

func FuzzPassingOverASCIIChangesNoText(f *testing.F) {
	f.Add("a long stretch of plain text, M\xe1laga and \x80\x81, and another long stretch")
	f.Fuzz(func(t *testing.T, text string) {
		want, _ := charmap.Windows1252.NewDecoder().String(text)
		if got, _, err := transform.String(pastASCII{charmap.Windows1252.NewDecoder()}, text); got != want {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	})
}
