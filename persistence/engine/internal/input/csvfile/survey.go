// Package csvfile turns the survey of a CSV file into what its reader needs: the notes on
// what was left out, the choices that the file leaves open, and the options for DuckDB.
package csvfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/duckherd/duckherd/persistence/engine/internal/input/delimited"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/readcall"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/textfile"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/version"
)

// File is a CSV file that has been surveyed.
type File struct {
	*delimited.File
	// Text is what DuckDB reads, which is a tidy copy unless the file is regular.
	Text textfile.Text
	// Notes say what was left out of the file, or assumed of it.
	Notes []string
	// shifted is the first line whose cells seem to be under the wrong names.
	shifted int
	// keepsUnused says that its margins are columns too.
	keepsUnused bool
}

// Survey reads all of a file, and copies it if DuckDB could not read it as it is.
func Survey(ctx context.Context, copier textfile.Copier, f version.File, given readcall.Options) (_ *File, err error) {
	surveyed := &File{}
	surveyed.Text, err = copier.AsUTF8(ctx, f, given, func(t textfile.Text) (err error) {
		if start := t.Start(); bytes.Count(start, []byte{0}) > len(start)/3 && !textfile.HasByteOrderMark(start) {
			return errors.New("it has NUL characters between its letters. If it is UTF-16, " +
				"give encoding = 'utf-16le' or 'utf-16be'")
		}
		surveyed.File, err = delimited.Survey(ctx, t.Open, surveyOptions(given))
		return err
	})
	if err != nil {
		return nil, err
	}
	start, tidied := surveyed.Text.Start(), delimited.Tidied{}
	if !surveyed.IsRegular && surveyed.Table.Columns != nil {
		surveyed.Text.Copy, err = copier.Write(f.Name, func(to io.Writer) (err error) {
			tidied, err = surveyed.Tidy(ctx, surveyed.Text.Open, to)
			return err
		})
	}
	surveyed.shifted = tidied.Shifted
	surveyed.explain(strings.ToLower(string(start)), tidied)
	return surveyed, err
}

// surveyOptions returns what the options say of a file's cells.
func surveyOptions(o readcall.Options) delimited.Options {
	character := func(name string) *byte {
		if !o.Has(name) {
			return nil
		}
		return new((o.Text(name) + "\x00")[0])
	}
	skip, _ := strconv.Atoi(strings.Trim(o["skip"], "'")) // without one, none are skipped
	return delimited.Options{
		Delimiter: strings.ReplaceAll(o.Text("delim"), `\t`, "\t"),
		Quote:     character("quote"),
		Escape:    character("escape"),
		Comment:   (o.Text("comment") + "\x00")[0],
		Skip:      skip,
		Nulls:     o.Texts("nullstr"),
		Header:    o.Header(o.Has("skip")),
		Strict:    o.IsOn("strict_mode"),
		DropOdd:   o.IsOn("ignore_errors") && !o.IsOn("null_padding"),
	}
}

// explain notes what was left out of the file or assumed of it.
func (f *File) explain(start string, tidied delimited.Tidied) {
	f.Notes = slices.Clone(f.Table.Notes)
	add := func(when bool, format string, args ...any) {
		if when {
			f.Notes = append(f.Notes, fmt.Sprintf(format, args...))
		}
	}
	startsWith := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(start, prefix) })
	}
	for _, other := range f.Table.Others {
		add(true, "The table below, from %s, was left out: read it with skip = %d.", other.Excerpt, other.Row-1)
	}
	add(f.Text.Note != "", "%s", f.Text.Note)
	add(startsWith("<!doctype", "<html", "<?xml", "<table"),
		"It starts as a web page or XML does, and so is no CSV. Its download may have failed.")
	add(startsWith(`[{"`, `{"`, "[\n", "{\n"), "It starts as JSON does. If it is that, use read_json.")
	add(f.Table.KeepsBlank && f.Table.IsBare, "%s read as NULL, as the file has one column.",
		english.Plural(f.Table.Blank, "empty line was", "empty lines were"))
	add(f.Table.KeepsBlank && !f.Table.IsBare, "Rows of bare separators were read as rows of NULLs.")
	add(f.EndsRowsInSeparator(), "Its rows end in a separator that the header lacks. If a name is missing, give names.")
	add(tidied.Blank > 0, "%s left out.", english.Plural(tidied.Blank, "empty row was", "empty rows were"))
	add(f.Dropped > 0, "%s left out, for too many or too few cells.", english.Plural(f.Dropped, "row was", "rows were"))
	add(tidied.Short > 0 && !f.HasLongRows(), "%s fewer cells than the others, and NULL for the rest.",
		english.Plural(tidied.Short, "row has", "rows have"))
	add(f.StrayQuote > 0, "A quote in line %d closes nothing, and was read as text.", f.StrayQuote)
}
