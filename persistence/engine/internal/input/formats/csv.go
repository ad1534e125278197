package formats

import (
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/input/csvfile"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/delimited"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/grid"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/readcall"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/textfile"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/version"
)

func (r *Reader) readCSV(src *source) (spelling, error) {
	given, all, err := r.optionsAndFiles(src)
	if all == nil {
		return spelling{}, err
	}
	if len(given.Without(knownOptions...)) > 0 || given.IsOn("all_varchar") || given.IsOff("auto_detect") {
		return r.readUnchecked(src, "read_csv", all, given)
	}
	var (
		surveys []*csvfile.File
		tables  []*grid.Table
		ofEach  [][]string
	)
	layout := given.Only(layoutOptions...).Call("csv", "")
	for _, f := range all {
		// The name is part of the key, as the folders that it shows become columns.
		key := layout + f.Path + "\x00" + f.Name
		surveyed, err := version.Recall(&r.library.surveys, key, f.Stamp, func() (*csvfile.File, error) {
			return csvfile.Survey(r.context(), r.copier(), f, given)
		})
		if err != nil {
			return spelling{}, unreadable(f.Name, err)
		}
		ofEach = append(ofEach, surveyed.Notes)
		if surveyed.Table.Columns != nil {
			surveys, tables = append(surveys, surveyed), append(tables, surveyed.Table)
		}
	}
	if surveys == nil {
		r.warnOfEmpty(src)
		return spelling{}, nil
	}
	readings := grid.DecideAll(given.Habits(), tables)
	if err := r.heedOptions(src, given, surveys, readings); err != nil {
		return spelling{}, err
	}
	columns, notes := distinctColumns(readings), ofEach[0]
	if len(all) > 1 {
		notes = notesOnEach(all, ofEach)
	}
	lacksSome := func(own []grid.Reading) bool { return len(own) < len(columns) }
	if !given.IsOn("union_by_name") && slices.ContainsFunc(readings, lacksSome) {
		notes = append(slices.Clip(notes), "Its files differ in their columns, which were matched by name. "+
			"Those that a file lacks are NULL.")
	}
	src.stamp = stampOfDefault(version.OfAll(all), len(src.Options))
	r.tell(src.name, src.stamp, notes, columns)
	for _, f := range surveys {
		r.doubtRows(src, "read_csv", given, f.Doubt(given))
	}
	return r.doubtColumns(src, "read_csv", given, columns, r.spellCSV(src, given, surveys, readings)), nil
}

// readUnchecked serves a call that says itself how to read its files, and so lacks at most their text as UTF-8.
// If it leaves the types to DuckDB, that looks at all rows.
func (r *Reader) readUnchecked(
	src *source, function string, all []version.File, given readcall.Options,
) (_ spelling, err error) {
	ctx, texts := r.context(), make([]textfile.Text, len(all))
	for i, f := range all {
		key := given.Only("encoding", "compression").Call("text", f.Path+"\x00"+f.Name)
		check := func() (textfile.Text, error) {
			isUTF8 := func(t textfile.Text) error { return delimited.CheckUTF8(ctx, t.Open) }
			return r.copier().AsUTF8(ctx, f, given, isUTF8)
		}
		if texts[i], err = version.Recall(&r.library.surveys, key, f.Stamp, check); err != nil {
			return spelling{}, r.context().Err() // DuckDB may be told to pass over the fault
		} else if texts[i].Note != "" {
			r.tell(f.Name, f.Stamp, []string{texts[i].Note}, nil)
		}
	}
	guessesTypes := !given.Has("columns", "sample_size") && !given.IsOn("all_varchar") && !given.IsOff("auto_detect")
	isCopied := slices.ContainsFunc(texts, func(t textfile.Text) bool { return t.Copy != nil })
	if guessesTypes {
		given["sample_size"] = "-1"
	} else if !given.Has("encoding") && !isCopied {
		return spelling{}, nil
	}
	if isCopied {
		delete(given, "compression")
	}
	argument, replaced := r.argumentOf(src, texts, given)
	return same(readcall.Selection(given.Without("encoding").Call(function, argument), nil, replaced)), nil
}

// distinctColumns returns the first reading of each name.
func distinctColumns(readings [][]grid.Reading) (columns []grid.Reading) {
	seen := map[string]bool{}
	for _, reading := range slices.Concat(readings...) {
		if key := strings.ToLower(reading.Name); !seen[key] {
			seen[key], columns = true, append(columns, reading)
		}
	}
	return columns
}

// spellCSV returns the expression that reads some files, with one call for each run of those that are alike.
func (r *Reader) spellCSV(
	src *source, given readcall.Options, surveys []*csvfile.File, readings [][]grid.Reading,
) string {
	passed := given.Only(passedOptions...)
	calls, keys := make([]csvfile.Call, len(surveys)), make([]string, len(surveys))
	for i, f := range surveys {
		calls[i] = f.Call(readings[i], given)
		r.noteConverted(readings[i]...)
		keys[i] = fmt.Sprint(calls[i], f.Text.Copy == nil)
	}
	isOneCall := len(slices.Compact(slices.Clone(keys))) == 1 && surveys[0].Text.Copy == nil
	if !isOneCall || calls[0].Excluded != nil || calls[0].Replaced != nil || hasDoubt(readings[0]) {
		src.showFilename(passed, readings[0])
	} else {
		f := surveys[0]
		src.isPlain = f.Table.Above <= 1 && !f.HasEmptyTexts && !given.Has("encoding")
		if src.targets != nil && f.Dialect != delimited.Standard && !given.Has("delim") {
			src.isPlain = false // COPY would guess the dialect anew, and might guess another
		}
	}
	var parts []string
	for from, to := 0, 0; from < len(surveys); from = to {
		var texts []textfile.Text
		for ; to < len(surveys) && keys[to] == keys[from]; to++ {
			texts = append(texts, surveys[to].Text)
		}
		argument, renamed := r.argumentOf(src, texts, passed)
		call := calls[from]
		reading := passed.Over(call.Options).Call("read_csv", argument)
		parts = append(parts, readcall.Selection(reading, call.Excluded, slices.Concat(call.Replaced, renamed)))
	}
	return readcall.Union(parts)
}

func hasDoubt(columns []grid.Reading) bool {
	return slices.ContainsFunc(columns, func(c grid.Reading) bool { return c.Doubt != nil })
}
