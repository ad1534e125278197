package formats

import (
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/grid"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/jsonfile"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/readcall"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/textfile"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/version"
)

func (r *Reader) readJSON(src *source) (spelling, error) {
	given, all, err := r.optionsAndFiles(src)
	if all == nil {
		return spelling{}, err
	}
	function := "read_json"
	if strings.Contains(src.Function, "ndjson") {
		function = "read_ndjson"
	}
	if given.Has("columns", "sample_size", "maximum_sample_files") || given.IsOff("auto_detect") {
		return r.readUnchecked(src, function, all, given)
	} else if version.OfAll(all).Size == 0 {
		r.warnOfEmpty(src)
		return spelling{}, nil
	}
	key := given.Call(function, fmt.Sprint(all[0].Path, len(all), src.name))
	f, err := version.Recall(&r.library.surveys, key, version.OfAll(all), func() (*jsonfile.Files, error) {
		return jsonfile.Survey(r.context(), jsonfile.Request{
			Function: function, Files: all, Options: given, Copier: r.copier(), Lend: r.Aside,
		})
	})
	if duck.AsError(err).Class != "" { // the statement meets it too, and quotes the user's own names
		return spelling{}, r.context().Err()
	} else if err != nil {
		return spelling{}, unreadable(src.name, err)
	}
	call := given.Without("encoding").Over(f.Needs)
	readings := r.readingsOfJSON(src, f, given)
	notes := slices.DeleteFunc([]string{f.Texts[0].Note}, func(note string) bool { return note == "" })
	src.stamp = stampOfDefault(version.OfAll(all), len(src.Options))
	r.tell(src.name, src.stamp, notes, readings)
	if !slices.ContainsFunc(f.Columns, func(c readcall.Column) bool { return strings.EqualFold(c.Name, "filename") }) {
		src.showFilename(call, nil)
	}
	if slices.ContainsFunc(f.Texts, func(t textfile.Text) bool { return t.Copy != nil }) {
		delete(call, "compression")
	}
	argument, replaced := r.argumentOf(src, f.Texts, call)
	if !f.CanPin {
		return same(readcall.Selection(call.Over(jsonfile.EveryObject).Call(function, argument), nil, replaced)), nil
	}
	columns := slices.Clone(f.Columns)
	for i, c := range columns {
		at := slices.IndexFunc(readings, func(reading grid.Reading) bool { return reading.Name == c.Name })
		if at < 0 {
			continue
		}
		columns[i].Type = readings[at].Type
		if readcall.NeedsConversion(readings[at]) {
			columns[i].Type = grid.Varchar
			replaced = append(replaced, readcall.Converted(readings[at]))
		}
	}
	r.noteConverted(readings...)
	call = readcall.Options{"columns": readcall.ColumnsOption(columns)}.Over(call.Without("union_by_name",
		"auto_detect"))
	src.isPlain = replaced == nil && f.Texts[0].Copy == nil
	return r.doubtColumns(src, function, given, readings,
		readcall.Selection(call.Call(function, argument), nil, replaced)), nil
}

// readingsOfJSON returns those of the columns that hold dates, or numbers among strings. Any other
// string stays a string.
func (r *Reader) readingsOfJSON(src *source, f *jsonfile.Files, given readcall.Options) (readings []grid.Reading) {
	habits := given.Habits()
	habits.Notation = new(grid.Point)
	for _, reading := range f.Strings.Decide(habits) {
		kind := f.Columns[slices.IndexFunc(f.Columns,
			func(c readcall.Column) bool { return c.Name == reading.Name })].Type
		isKeptAsText := slices.Contains(r.asText, reading.Name) ||
			slices.ContainsFunc(src.targets, func(c readcall.Column) bool {
				return strings.EqualFold(c.Name, reading.Name) && readcall.IsText(c.Type)
			})
		switch {
		case kind.IsDate() && !reading.Type.IsDate() && given.Has("dateformat", "timestampformat"):
			continue
		case isKeptAsText, reading.Doubt != nil && !reading.Doubt.Type.IsDate():
			readcall.Retype(&reading, grid.Varchar)
		case reading.Type.IsNumber() && slices.Contains(f.Mixed, reading.Name):
		case reading.Type.IsNumber():
			readcall.Retype(&reading, grid.Varchar)
			reading.Note = grid.Quote(reading.Name) + " is text, and sorts and compares as text, " +
				"but its texts may be numbers in quotes."
		case !reading.Type.IsDate() && reading.Type != grid.Varchar:
			readcall.Retype(&reading, grid.Varchar)
		}
		reading.Trim = reading.Trim || (reading.Type != grid.Varchar && f.HasEmpty[reading.Name]) // which makes it NULL
		readings = append(readings, reading)
	}
	return readings
}
