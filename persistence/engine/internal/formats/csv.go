package formats

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/formats/grid"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// maxFiles is how many files of one pattern are surveyed.
const maxFiles = 1000

var (
	// valueOptions say how cells become values.
	valueOptions = []string{"dateformat", "timestampformat", "decimal_separator", "thousands", "nullstr"}
	// passedOptions go to DuckDB as they are.
	passedOptions = []string{"nullstr", "filename", "hive_partitioning", "hive_types", "hive_types_autocast", "allow_quoted_nulls", "force_not_null", "parallel"}
	// heededOptions are all that a rewritten reading can keep to.
	heededOptions = slices.Concat(dialectOptions, valueOptions, passedOptions,
		[]string{"header", "skip", "types", "null_padding", "auto_detect", "all_varchar", "sample_size", "union_by_name", "files_to_sniff"})
)

// findCSV returns how to read a source right, or nil if the user says how or it cannot be checked.
func (r *Reader) findCSV(src *source) (*finding, error) {
	given, known := optionsOf(src)
	_, skipErr := strconv.Atoi(given["skip"])
	if !known || given.has("columns", "auto_type_candidates") || given.isOn("all_varchar") || given.isOff("auto_detect") ||
		strings.HasPrefix(given["types"], "[") || (given.has("skip") && skipErr != nil) {
		return nil, nil
	}
	all, err := r.filesOf(src)
	if all == nil {
		return nil, err
	}
	inflexible := src.stored || len(given.without(heededOptions...)) > 0 || len(all) > maxFiles
	if reached := r.reachedByPeek(all, given); len(reached) < len(all) {
		found, err := r.planCSV(src, reached, given, headOnly)
		if found == nil {
			return nil, err
		} else if found.misread == nil && !isUnion(found.exact) {
			found.asWritten = true
			return found, nil
		}
	}
	all = all[:min(len(all), maxFiles)]
	first := glimpsed
	if inflexible {
		first = headOnly
	}
	found, err := r.planCSV(src, all, given, first)
	if found == nil {
		return nil, err
	}
	// What cannot be guarded, or is in doubt, is settled by the whole file.
	inDoubt := slices.ContainsFunc(found.notes, func(note grid.Note) bool {
		return note.Other.MayBeSettled() && r.mayShow(note.Column)
	})
	if found.guarded != "" && (r.thorough || inflexible || found.inflexible || inDoubt) && !r.peeks() {
		if !inDoubt && !found.inflexible && r.readsThrough(src, found.guarded, found.version) {
			found.guarded = ""
		} else if found, err = r.planCSV(src, all, given, allRows); found == nil {
			return nil, err
		}
	}
	found.inflexible = found.inflexible || inflexible
	return found, nil
}

// reachedByPeek returns the files whose rows the statement may read.
func (r *Reader) reachedByPeek(all []file, given options) []file {
	if len(all) == 1 || !r.peeks() {
		return all
	}
	for n := 1; n < min(len(all), maxFiles); n *= 2 {
		surveys, _ := r.surveyAll(all[:n], given, headOnly) // a fault shows again
		rows := 0
		for _, f := range surveys {
			if f.err == nil {
				rows += f.table.Rows
			}
		}
		if rows > peekRows {
			return all[:n]
		}
	}
	return all
}

// isUnion reports whether an expression reads files that are not alike.
func isUnion(expression string) bool { return strings.HasPrefix(expression, "(FROM ") }

func (r *Reader) surveyAll(all []file, given options, wanted extent) (surveys []*csvFile, err error) {
	signature := given.only(slices.Concat(dialectOptions, valueOptions, []string{"header", "skip", "null_padding", "sample_size"})...).call("csv", "")
	var before *csvFile
	for _, f := range all {
		wanted := wanted
		if f.isSmall() {
			wanted = allRows
		}
		before, err = recall(r.library, signature+f.path, f.version, func(known *csvFile) bool { return known.extent >= wanted }, func() (found *csvFile, err error) {
			err = r.Aside(func(c duck.Conn) error {
				found, err = surveyCSV(c, f, given, before, wanted)
				return err
			})
			return found, err
		})
		if surveys = append(surveys, before); err != nil {
			return nil, err
		}
	}
	return surveys, nil
}

// csvPlan is the reading of a source's files as one table.
type csvPlan struct {
	given    options
	readings map[string]grid.Reading
	// fixed has the columns whose type the user gave.
	fixed map[string]bool
}

func (r *Reader) planCSV(src *source, all []file, given options, wanted extent) (*finding, error) {
	surveys, err := r.surveyAll(all, given, wanted)
	if err != nil {
		if r.context().Err() == nil {
			err = nil // the statement meets it too, and says so in DuckDB's words
		}
		return nil, err
	}
	found := &finding{version: versionOfAll(all), with: given.caller("read_csv", src.argument)}
	habits, partial := given.habits(), false
	var tables []*grid.Table
	for i, f := range surveys {
		if f.err != nil {
			r.warn(fmt.Sprintf("%s could not be checked, and may be misread: %s. %s", all[i].name, summary(f.err), r.remedy(*src, all[i], given)))
			return nil, nil
		}
		for _, note := range f.notes() {
			if len(all) > 1 {
				note.Text = "In " + all[i].name + ": " + note.Text
			}
			found.notes = append(found.notes, note)
		}
		tables, partial = append(tables, f.table), partial || !f.whole
		habits.Delimiter, habits.KeepSpaces = f.delimiter, habits.KeepSpaces || f.keepSpaces
	}
	if habits.Delimiter == "" {
		habits.Delimiter = "\n"
	}
	readings, notes := grid.Decide(habits, tables...)
	if len(readings) == 0 {
		r.warn(src.name + " is empty.")
		return nil, nil
	}
	plan := newCSVPlan(given, readings, surveys)
	for _, note := range notes {
		if !plan.fixed[strings.ToLower(note.Column)] {
			found.notes = append(found.notes, note)
		}
	}
	for _, f := range surveys {
		found.misread = append(found.misread, plan.misread(f)...)
	}
	found.misread = slices.Compact(found.misread)
	found.asWritten = len(all) == 1 && !partial && surveys[0].table.Rows < headRows/2 && all[0].isSmall()

	_, hasOwn := plan.readings["filename"]
	plan.given = given.over(nil)
	fits := hasOwn || fitsSubquery(src, plan.given)
	found.exact = plan.spell(src, all, surveys, false)
	if partial {
		found.guarded = plan.spell(src, all, surveys, true)
	}
	united := isUnion(found.exact)
	found.inflexible = (!fits && (partial || strings.HasPrefix(found.exact, "("))) || (united && src.Names == nil)
	if !fits && !found.inflexible {
		plan.given = given
		found.exact = plan.spell(src, all, surveys, false)
	}
	if united && !given.isOn("union_by_name") && slices.ContainsFunc(surveys, func(f *csvFile) bool { return len(f.table.Columns) < len(readings) && f.table.Rows > 0 }) {
		found.notes = append(found.notes, grid.Note{Text: "Its files differ in their columns, which were matched by name. Those that a file lacks are NULL."})
	}
	return found, nil
}

func summary(err error) string {
	text := err.Error()
	if e := duck.AsError(err); e.Class != "" {
		text = e.Text
	}
	line, _, _ := strings.Cut(text, "\n")
	return strings.TrimRight(line, ". ")
}

func newCSVPlan(given options, readings []grid.Reading, surveys []*csvFile) csvPlan {
	p := csvPlan{given: given, readings: map[string]grid.Reading{}, fixed: map[string]bool{}}
	for _, reading := range readings {
		// DuckDB takes an empty cell for a text, once it is given other words for NULL.
		reading.Trim = reading.Trim || (reading.Type != grid.Varchar && given.has("nullstr") && !slices.Contains(given.texts("nullstr"), ""))
		if reading.Type != grid.Varchar && slices.ContainsFunc(surveys, func(f *csvFile) bool { return f.paddedNulls }) {
			reading.Trim, reading.Nulls = true, slices.Concat(reading.Nulls, given.texts("nullstr"))
		}
		p.readings[strings.ToLower(reading.Name)] = reading
	}
	fix := func(name string, kind grid.Type) {
		key := strings.ToLower(name)
		reading, ok := p.readings[key]
		if !ok {
			return
		}
		keepsCleaning := (isNumber(reading.Type) || isTemporal(reading.Type)) && !sqltext.One(string(kind)).Is(0, "varchar", "text", "string", "char", "blob", "enum")
		if !keepsCleaning {
			reading = grid.Reading{Name: reading.Name}
		}
		if format := map[grid.Type]string{grid.Day: "dateformat", grid.Timestamp: "timestampformat"}[kind]; given.has(format) {
			reading = grid.Reading{Name: reading.Name, Trim: reading.Trim, Formats: []string{given.text(format)}}
		}
		reading.Type = kind
		p.readings[key], p.fixed[key] = reading, true
	}
	if sniffed := surveys[0].sniffed; sniffed != nil {
		for _, c := range sniffed.columns {
			if (c.kind == grid.Day && given.has("dateformat")) || (c.kind == grid.Timestamp && given.has("timestampformat")) {
				fix(c.name, c.kind)
			}
		}
	}
	types := sqltext.One(given["types"])
	for i := 1; types.Is(i+1, ":", ":="); i = types.EndOfValue(i) + 1 {
		fix(sqltext.Unquote(types.Token(i)), grid.Type(strings.ToUpper(sqltext.Unquote(types.Text(i+2, types.EndOfValue(i))))))
	}
	return p
}

// notes returns what is to be said of a file's rows.
func (f *csvFile) notes() []grid.Note {
	notes := slices.Clone(f.table.Notes)
	add := func(format string, args ...any) { notes = append(notes, grid.Note{Text: fmt.Sprintf(format, args...)}) }
	if start := strings.ToLower(f.firstLine); hasPrefix(start, "<!doctype", "<html", "<?xml", "<table") {
		add("It starts as a web page or XML does, and so is no CSV. Its download may have failed.")
	} else if hasPrefix(start, `[{"`, `{"`) || start == "[" || start == "{" {
		add("It starts as JSON does. If it is that, use read_json.")
	}
	if f.gaps > 0 && len(f.table.Columns) > 0 {
		notes = append(notes, grid.Note{
			Text:  english.Plural(f.gaps, "empty line was", "empty lines were") + " read as NULL, as the file has one column.",
			Other: &grid.Other{Without: &grid.Place{Column: f.table.Columns[0].Name}},
		})
	}
	if blank := f.table.Blank; blank > 0 {
		add("%s left out.", english.Plural(blank, "empty row was", "empty rows were"))
	}
	if short := f.short - f.table.Blank - len(f.table.LeftOut); short > 0 && f.width <= len(f.table.Columns) {
		add("%s fewer cells than the others, and NULL for the rest.", english.Plural(short, "row has", "rows have"))
	}
	if f.multiline && f.dialect.isOff("strict_mode") {
		add("Its quotes or line ends are irregular, so check the texts that have a line end in them: a quote that is not closed joins rows.")
	}
	return notes
}

func hasPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// misread says how DuckDB's own reading of a file differs from the plan.
func (p csvPlan) misread(f *csvFile) (faults []string) {
	sniffed, table := f.sniffed, f.table
	switch {
	case sniffed == nil || f.dialect.isOff("strict_mode") != p.given.isOff("strict_mode"):
		return []string{"its quotes or line ends are irregular"}
	case f.short > 0 && !p.given.isOn("null_padding"):
		return []string{"some rows have fewer cells than the others"}
	case len(sniffed.columns) != len(table.Columns) || (sniffed.delimiter != f.delimiter && f.delimiter != ""):
		return []string{"it is not cut into the right columns"}
	case table.Blank > 0 || table.LeftOut != nil:
		faults = append(faults, "empty rows, totals or footers count as data")
	}
	if sniffed.comment != "" && !f.dialect.has("comment") {
		faults = append(faults, "a # within a row would end it")
	}
	for i, c := range table.Columns {
		theirs, ours := sniffed.columns[i], p.readings[strings.ToLower(c.Name)]
		switch {
		case theirs.name != c.Name || (sniffed.skip != f.skip && sniffed.comment == ""):
			return append(faults, "the rows above its data are taken for the header or for data")
		case c.Unused:
			faults = append(faults, "a separator at the edge of each row makes an empty column")
		case p.fixed[strings.ToLower(c.Name)]:
		case theirs.kind != ours.Type && c.HasValues():
			faults = append(faults, fmt.Sprintf("%s is taken for %s, but is %s", grid.Quote(c.Name), theirs.kind, ours.Type))
		case ours.Type == grid.Varchar && ours.Trim:
			faults = append(faults, grid.Quote(c.Name)+" keeps the spaces around its texts")
		case ours.Grouped && !p.given.has("thousands"):
			faults = append(faults, grid.Quote(c.Name)+" has a mark between thousands")
		case ours.Formats != nil && !slices.Contains(sniffed.formats, ours.Formats[0]):
			faults = append(faults, grid.Quote(c.Name)+" has dates in the format "+ours.Formats[0])
		}
	}
	return faults
}

// spell returns the expression that reads the files, as one call if they are alike.
func (p csvPlan) spell(src *source, all []file, surveys []*csvFile, guarded bool) string {
	if !slices.ContainsFunc(surveys[1:], func(f *csvFile) bool { return !f.isLike(surveys[0]) }) {
		return p.spellAlike(src.argument, surveys, guarded)
	}
	var parts []string
	for from, to := 0, 1; from < len(all); from, to = to, to+1 {
		names := []string{escapePattern(all[from].name)}
		for ; to < len(all) && surveys[to].isLike(surveys[from]); to++ {
			names = append(names, escapePattern(all[to].name))
		}
		if len(surveys[from].table.Columns) > 0 {
			parts = append(parts, "FROM "+p.spellAlike(list(names), surveys[from:to], guarded))
		}
	}
	return "(" + strings.Join(parts, " UNION ALL BY NAME ") + ")"
}

func (f *csvFile) isLike(other *csvFile) bool {
	return f.skip == other.skip && f.width == other.width && maps.Equal(f.dialect, other.dialect) &&
		slices.EqualFunc(f.table.Columns, other.table.Columns, func(a, b *grid.Column) bool { return a.Name == b.Name && a.Unused == b.Unused })
}
