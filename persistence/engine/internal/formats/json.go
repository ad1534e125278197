package formats

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/formats/grid"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

const (
	// mixed is the type of a JSON column whose values differ in theirs, and unknown that of one with only nulls.
	mixed   grid.Type = "JSON"
	unknown grid.Type = `"NULL"`

	byteOrderMark = "\ufeff"
)

// jsonFiles is what a survey of a source's JSON files found.
type jsonFiles struct {
	// needs has the options that DuckDB lacks to read them.
	needs options
	// sampled are the columns of DuckDB's own reading, and columns those of all that was surveyed.
	sampled, columns []column
	// texts are the columns that hold strings at the top level.
	texts *grid.Table
	whole bool
	// canPin says that DuckDB reads the same when it is told the columns.
	canPin bool
	// narrow has the BIGINT columns whose first values a DOUBLE holds too.
	narrow map[string]bool
	// otherFormat is a format that fits dates within other values as well as the one that DuckDB chose.
	otherFormat string
}

func (r *Reader) findJSON(src *source) (*finding, error) {
	given, known := optionsOf(src)
	if !known || given.has("columns", "sample_size", "maximum_sample_files") || given.isOff("auto_detect") {
		return nil, nil
	}
	all, err := r.filesOf(src)
	if all == nil {
		return nil, err
	} else if versionOfAll(all).size == 0 {
		r.warn(src.name + " is empty.")
		return nil, nil
	}
	function := "read_json"
	if strings.Contains(src.Function, "ndjson") {
		function = "read_ndjson"
	}
	v := versionOfAll(all)
	survey := func(whole bool) (*jsonFiles, error) {
		key := given.call(function, fmt.Sprint(all[0].path, len(all), src.name))
		return recall(r.library, key, v, func(known *jsonFiles) bool { return known.whole || !whole }, func() (found *jsonFiles, err error) {
			err = r.Aside(func(c duck.Conn) error {
				found, err = surveyJSON(c, function, all, given, whole)
				return err
			})
			return found, err
		})
	}
	surveyed, err := survey(v.size <= smallFile && all[0].isSmall())
	if err != nil {
		return nil, r.context().Err() // the statement meets any other error too
	}
	found := r.planJSON(src, function, given, surveyed)
	inDoubt := slices.ContainsFunc(found.notes, func(note grid.Note) bool { return note.Other.MayBeSettled() && r.mayShow(note.Column) })
	unrepeatable := r.thorough || src.stored
	switch {
	case surveyed.whole || r.peeks():
	case found.inflexible || inDoubt || !surveyed.canPin,
		// No guard sees a key that only later objects have, but DuckDB's own reading of all columns fails on one.
		(unrepeatable || r.showsUnknownKeys(surveyed)) && (given.has("ignore_errors") || !r.readsThrough(src, given.over(surveyed.needs).call(function, src.argument), v)),
		unrepeatable && !r.readsThrough(src, found.guarded, v):
		if surveyed, err = survey(true); err != nil {
			return nil, r.context().Err()
		}
		found = r.planJSON(src, function, given, surveyed)
	case unrepeatable:
		found.guarded = ""
	}
	found.asWritten = !surveyed.canPin || v.size <= smallFile // told the columns of a large file, DuckDB saves its sampling
	found.version, r.mayLackColumns = v, r.mayLackColumns || !surveyed.whole
	return found, nil
}

// showsUnknownKeys reports whether the statement would show a key that only later objects have.
func (r *Reader) showsUnknownKeys(f *jsonFiles) bool {
	s := r.written
	if stars, implied := s.Stars(); stars != nil || implied || s.Has("summarize") {
		return true
	}
	for i := range s.Len() {
		isWhole := func(c column) bool {
			return strings.EqualFold(c.name, s.Name(i)) && strings.Contains(string(c.kind), "STRUCT(")
		}
		if !s.Is(i+1, ".") && slices.ContainsFunc(f.columns, isWhole) {
			return true
		}
	}
	return false
}

// ends returns the first and the last bytes of a file, without the spaces around them.
func ends(path string) (start, end []byte) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil
	}
	defer file.Close()
	const length = 256
	start, _ = io.ReadAll(io.LimitReader(file, length))
	if _, err := file.Seek(-length, io.SeekEnd); err != nil {
		return bytes.TrimSpace(start), bytes.TrimSpace(start)
	}
	end, _ = io.ReadAll(file)
	return bytes.TrimSpace(start), bytes.TrimSpace(end)
}

func surveyJSON(c duck.Conn, function string, all []file, given options, whole bool) (*jsonFiles, error) {
	literals := make([]string, len(all))
	for i, f := range all {
		literals[i] = f.literal()
	}
	f := &jsonFiles{needs: options{}, whole: whole, canPin: true}
	read := func(more options) string {
		return "FROM system.main." + more.over(f.needs.over(options{"hive_partitioning": "false"}.over(given.without("filename", "hive_types")))).call(function, "["+strings.Join(literals, ", ")+"]")
	}
	describe := func(more options) (columns []column, err error) {
		rows, err := c.Texts("SELECT column_name, column_type FROM (DESCRIBE " + read(more) + ")")
		for _, row := range rows {
			columns = append(columns, column{row[0], grid.Type(row[1])})
		}
		return columns, err
	}
	var err error
	if f.sampled, err = describe(nil); err != nil {
		return nil, err
	}
	f.columns = f.sampled
	// After a byte order mark DuckDB takes an array for one value.
	start, _ := ends(all[0].path)
	if rest, marked := bytes.CutPrefix(start, []byte(byteOrderMark)); marked && bytes.HasPrefix(bytes.TrimSpace(rest), []byte("[")) && len(f.sampled) == 1 && !given.has("format") {
		if f.needs["format"] = "'array'"; c.Exec(read(nil)+" LIMIT 1") != nil {
			clear(f.needs)
		}
	}
	mayPassSample := len(all) > 1 || !all[0].isSmall() || all[0].version.size > 3*headRows
	if whole && mayPassSample {
		f.columns, err = describe(everyObject)
	} else if len(f.needs) > 0 {
		f.columns, err = describe(nil)
	}
	if err != nil {
		return nil, err
	}
	isNestedDate := func(c column) bool {
		return !isTemporal(c.kind) && sqltext.One(string(c.kind)).Has("date", "timestamp")
	}
	isUnkeyed := len(f.columns) == 1 && f.columns[0].name == "json"
	if isUnkeyed || slices.ContainsFunc(f.columns, isNestedDate) { // told its columns, DuckDB looks for no date format, and expects objects
		digest := func(more options) string {
			text, _ := c.Text("SELECT hash(list(t::VARCHAR))::VARCHAR FROM (" + read(more) + " LIMIT 100) t")
			return text
		}
		f.canPin = digest(options{"columns": columnsOption(f.columns)}) == digest(nil)
		for _, format := range []string{"%m-%d-%y", "%d-%m-%y", "%m-%d-%Y", "%d-%m-%Y"} {
			if f.canPin || f.otherFormat != "" || given.has("dateformat") {
				break
			}
			other := options{"dateformat": sqltext.Literal(format)}
			if columns, _ := describe(other); slices.Equal(columns, f.sampled) && digest(other) != digest(nil) {
				f.otherFormat = format
			}
		}
	}
	if !whole && f.canPin {
		f.findNarrow(c, read)
	}
	return f, f.surveyTexts(c, read)
}

func (f *jsonFiles) findNarrow(c duck.Conn, read func(options) string) {
	integers := slices.DeleteFunc(slices.Clone(f.columns), func(c column) bool { return c.kind != grid.BigInt })
	if len(integers) == 0 {
		return
	}
	rows, _ := c.Texts("SELECT (max(abs(COLUMNS(*)::DOUBLE)) < 1e14)::VARCHAR FROM (" + read(options{"columns": columnsOption(integers)}) + " LIMIT 2048)") // or none is
	f.narrow = map[string]bool{}
	for i, isNarrow := range slices.Concat(rows...) {
		f.narrow[integers[i].name] = isNarrow == "true"
	}
}

// everyObject has DuckDB sample all there is.
var everyObject = options{"sample_size": "-1", "maximum_sample_files": "-1"}

func (f *jsonFiles) surveyTexts(c duck.Conn, read func(options) string) error {
	var texts []column
	var header []grid.Cell
	for _, c := range f.columns {
		if (c.kind == grid.Varchar || c.kind == mixed || isTemporal(c.kind)) && f.canPin && strings.TrimSpace(c.name) == c.name && c.name != "" {
			texts, header = append(texts, column{c.name, grid.Varchar}), append(header, grid.Cell{Text: c.name})
		}
	}
	survey := grid.Survey{Header: grid.AlwaysFirstRow, KeepRows: true}
	if texts == nil {
		f.texts = survey.Finish(true)
		return nil
	}
	survey.Add(header)
	query, limit := read(options{"columns": columnsOption(texts)}), 0
	if !f.whole {
		query, limit = query+" LIMIT "+strconv.Itoa(headRows), headRows
	}
	_, err := eachRow(c, query, limit, func(cells []grid.Cell, _ int) { survey.Add(cells) })
	f.texts = survey.Finish(true)
	return err
}

func (r *Reader) planJSON(src *source, function string, given options, f *jsonFiles) *finding {
	found := &finding{with: given.caller(function, src.argument)}
	if len(f.needs) > 0 {
		found.misread = append(found.misread, "its byte order mark makes its array one row")
	} else if !slices.Equal(f.sampled, f.columns) {
		found.misread = append(found.misread, "later objects have keys or types that the first lack")
	}
	if f.otherFormat != "" {
		found.notes = append(found.notes, grid.Note{
			Text: "The order of day, month and year in its dates is a guess, as they also fit " + f.otherFormat + ".", Other: &grid.Other{DateFormat: f.otherFormat},
		})
	}
	if !f.canPin {
		found.exact = given.over(f.needs.over(everyObject)).call(function, src.argument)
		return found
	}
	habits := given.habits()
	habits.KeepSpaces, habits.Keyed = true, true
	readings, notes := grid.Decide(habits, f.texts)
	conversions := map[string]grid.Reading{}
	for _, reading := range readings {
		at := slices.IndexFunc(f.columns, func(c column) bool { return c.name == reading.Name })
		if at < 0 {
			continue
		}
		kind := f.columns[at].kind
		own := slices.DeleteFunc(slices.Clone(notes), func(note grid.Note) bool { return note.Column != reading.Name })
		hasFormat := given.has("dateformat", "timestampformat") && isTemporal(kind)
		switch {
		case hasFormat:
		case isTemporal(reading.Type) && (reading.Formats != nil || isTemporal(kind) || reading.Nulls == nil), isNumber(reading.Type) && kind == mixed:
			conversions[reading.Name] = reading
			found.notes = append(found.notes, withCasts(own)...)
			if reading.Type != kind || reading.Formats != nil {
				found.misread = append(found.misread, fmt.Sprintf("%s is %s in the format %s", grid.Quote(reading.Name), reading.Type, strings.Join(reading.Formats, " or ")))
			}
		case isTemporal(kind):
			conversions[reading.Name] = grid.Reading{Name: reading.Name, Type: grid.Varchar, Trim: false}
			found.misread = append(found.misread, grid.Quote(reading.Name)+" is taken for dates, but is text")
		case isNumber(reading.Type) && !reading.Even:
			found.notes = append(found.notes, grid.Note{
				Column: reading.Name, Other: &grid.Other{Value: func(cell string) string { return converted(reading, cell, false) }},
				Text: grid.Quote(reading.Name) + " is text, and sorts and compares as text, but its texts may be numbers in quotes.",
			})
		case kind == mixed || reading.Type == grid.Varchar:
			found.notes = append(found.notes, withCasts(own)...)
		}
	}
	call := given.over(f.needs)
	fits := slices.ContainsFunc(f.columns, func(c column) bool { return strings.EqualFold(c.name, "filename") }) || fitsSubquery(src, call)
	found.exact = f.spell(call, function, src.argument, conversions, false)
	if !f.whole {
		found.guarded = f.spell(call, function, src.argument, conversions, true)
	}
	found.inflexible = !fits
	return found
}

// withCasts returns notes whose other reading needs no option that read_json lacks.
func withCasts(notes []grid.Note) []grid.Note {
	for i, note := range notes {
		if other := note.Other; other != nil && (other.Nulls != nil || other.Notation != nil) {
			notes[i].Other = &grid.Other{Cast: cmp.Or(other.Cast, string(grid.Double))}
		} else if other != nil && other.AllText {
			notes[i].Other = nil
		}
	}
	return notes
}

func (f *jsonFiles) spell(call options, function, argument string, conversions map[string]grid.Reading, guarded bool) string {
	columns := slices.Clone(f.columns)
	var replaced []string
	for i, c := range columns {
		cell := sqltext.Identifier(c.name)
		value, condition := cell, ""
		exact := retyped(c.kind, unknown)
		if reading, ok := conversions[c.name]; ok && (guarded || reading.Type != c.kind || reading.Formats != nil || needsCleaning(reading)) {
			if columns[i].kind, value = grid.Varchar, converted(reading, cell, false); reading.Type != grid.Varchar {
				condition = surprise(reading, cell)
			}
		} else if guarded && f.narrow[c.name] { // which is read far sooner than as text
			columns[i].kind, value = grid.Double, "CAST("+cell+" AS BIGINT)"
			condition = fmt.Sprintf("trunc(%s) <> %[1]s OR abs(%[1]s) > 9e15", cell)
		} else if loose := retyped(exact, grid.BigInt, grid.HugeInt, grid.Day); guarded && loose != exact { // DuckDB would round a fraction, and drop a time
			columns[i].kind, value = loose, fmt.Sprintf("CAST(%s AS %s)", cell, exact)
			condition = fmt.Sprintf("CAST(%s AS %s) IS DISTINCT FROM %s", value, loose, cell)
		} else if columns[i].kind = exact; c.kind == unknown {
			condition = cell + " IS NOT NULL"
		}
		if guarded {
			value = guard(condition, value)
		}
		if value != cell {
			replaced = append(replaced, value+" AS "+cell)
		}
	}
	return selection(options{"columns": columnsOption(columns)}.over(call.without("union_by_name", "auto_detect")).call(function, argument), nil, replaced, "")
}

// retyped returns a type with VARCHAR in the place of some others, at any depth.
func retyped(t grid.Type, others ...grid.Type) grid.Type {
	tokens := sqltext.One(string(t))
	for i := range tokens.Len() {
		if slices.Contains(others, grid.Type(tokens.Token(i))) && tokens.Is(i+1, "", ",", ")", "[") {
			tokens.Replace(i, i+1, string(grid.Varchar))
			t = grid.Type(tokens.SQL())
		}
	}
	return t
}
