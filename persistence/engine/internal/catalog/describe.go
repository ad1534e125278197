package catalog

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/redact"
)

// outline is a table among many.
type outline struct {
	Name string `json:"name"`
	// From is left out where it is the name.
	From    string `json:"from,omitempty"`
	Type    string `json:"type,omitempty"`
	Hidden  bool   `json:"hidden,omitempty"`
	Comment string `json:"comment,omitempty"`
	Count
	Columns     []Column `json:"columns,omitempty"`
	PrimaryKey  []string `json:"primaryKey,omitempty"`
	ForeignKeys []Key    `json:"foreignKeys,omitempty"`
	Joins       []join   `json:"joins,omitempty"`
	Warning     string   `json:"warning,omitempty"`
}

func (o *outline) setColumns(columns []Column) {
	for _, c := range columns {
		clipTo(&c.Type, 300)
		clipTo(&c.Comment, 200)
		o.Columns = append(o.Columns, c)
	}
}

func (o *outline) setKeys(keys []Key) {
	for _, key := range keys {
		switch key.Kind {
		case primary:
			o.PrimaryKey = key.Columns
		case foreign:
			key.Kind = ""
			o.ForeignKeys = append(o.ForeignKeys, key)
		}
	}
}

// The kinds of [Key].
const (
	primary = "primary"
	foreign = "foreign"
)

func outlineOf(o *Object) outline {
	brief := outline{Name: o.Name, Type: o.kind(), Comment: o.Comment, Count: o.Count}
	clipTo(&brief.Comment, 300)
	if o.From != o.Name {
		brief.From = o.From
	}
	brief.setColumns(o.Columns)
	brief.setKeys(o.Keys)
	return brief
}

// overview is the result for all that there is.
type overview struct {
	Success    bool      `json:"success"`
	Database   string    `json:"database"`
	Tables     []outline `json:"tables"`
	TableCount int       `json:"tableCount"`
	Macros     []Macro   `json:"macros,omitempty"`
	Folder     string    `json:"folder,omitempty"`
	Files      []file    `json:"files"`
	FileCount  int       `json:"fileCount"`
	cut
}

func (a answerer) overview() (json.RawMessage, error) {
	databases, err := a.Databases()
	if err != nil {
		return nil, err
	}
	objects, err := a.Objects("")
	if err != nil {
		return nil, err
	}
	macros, err := a.Macros()
	if err != nil {
		return nil, err
	}
	// Where there are too many tables for even two columns of each, their names are worth more.
	detailed := a.Chars == 0 || 150*len(objects) <= a.Chars
	tables, err := a.outlines(objects, detailed)
	if err != nil {
		return nil, err
	}
	files := a.files.working()
	warnings := append(a.addJoins(objects, tables, files), a.notes.Warnings()...)

	all := overview{
		Success: true, Database: databases[0].Name, TableCount: len(tables),
		Folder: a.files.workingDir(), FileCount: len(files),
	}
	var filesCut, macrosCut bool
	if all.Files, filesCut = a.fitFiles(files, a.Chars/(1+min(len(objects)+len(macros), 2))); filesCut {
		warnings = append(warnings, "Not all is said of the files: describe a folder or a file.")
	}
	if all.Macros, macrosCut = a.fitMacros(macros, (a.Chars+5)/6); macrosCut {
		warnings = append(warnings, "Not all is said of the macros: describe one, or use search_catalog.")
	}
	render := func(shown []outline, c cut) any {
		c.Truncated = c.Truncated || filesCut || macrosCut || !detailed
		all.Tables, all.cut = shown, a.withGaps(c.with(warnings...))
		return all
	}
	whole := op.Marshal(render(tables, cut{}))
	if detailed && a.allow(whole) && a.most(len(tables), 40) == len(tables) {
		return whole, nil
	}
	detailed = false
	warnings = append(warnings, "Columns are left out for want of room: describe a table, or use search_catalog.")
	for i := range tables {
		tables[i].Columns = nil
	}
	return fit(a.caps, tables, false, "Use search_catalog or list_tables for the rest.", render), nil
}

// outlines completes as many objects as can be shown, and returns the outlines of all.
func (a answerer) outlines(objects []*Object, detailed bool) ([]outline, error) {
	steps := []func([]*Object) error{a.FillCounts}
	if detailed {
		steps = append(steps, a.FillColumns, a.FillKeys)
	}
	for _, fill := range steps {
		if err := fill(objects[:a.most(len(objects), 40)]); err != nil {
			return nil, err
		}
	}
	tables := make([]outline, len(objects))
	for i, o := range objects {
		tables[i] = outlineOf(o)
	}
	return tables, nil
}

// fitFiles returns as much of some files as takes some characters, and whether that is less than all.
func (a answerer) fitFiles(files []file, chars int) (_ []file, isCut bool) {
	if a.Brief {
		shortenWarnings(files)
	}
	room := caps{Rows: a.Rows, Chars: chars * 9 / 10}
	shown, isCut := room.fitFiles(files)
	if a.Brief && len(shown) < len(files) {
		room.Chars = min(room.Chars, 2*briefChars)
		shown, _ = room.fitFiles(files[:min(len(shown), maxOutlined)])
	}
	return shown, isCut
}

func (c caps) fitFiles(files []file) (_ []file, isCut bool) {
	shown := append([]file{}, files[:c.most(len(files), 40)]...)
	for i := len(shown) - 1; i >= 0 && !c.allow(op.Marshal(shown)); i-- {
		if shown[i].hasDetail() {
			shown[i], isCut = file{Name: shown[i].Name, Format: shown[i].Format, Bytes: shown[i].Bytes}, true
		} else if len(shown) > 2*maxOutlined {
			shown = shown[:max(i*9/10, 2*maxOutlined)]
			i = len(shown)
		}
	}
	for len(shown) > 0 && !c.allow(op.Marshal(shown)) {
		shown = shown[:len(shown)-1]
	}
	return shown, isCut || len(shown) < len(files)
}

// description is the result for one table or file.
type description struct {
	Success bool   `json:"success"`
	Name    string `json:"name"`
	Type    string `json:"type"`
	Format  string `json:"format,omitempty"`
	Bytes   int64  `json:"bytes,omitempty"`
	From    string `json:"from,omitempty"`
	Comment string `json:"comment,omitempty"`
	SQL     string `json:"sql,omitempty"`
	Count
	// Sampled is how many rows the statistics were estimated from.
	Sampled      int64               `json:"sampledRows,omitempty"`
	Columns      []Statistics        `json:"columns,omitzero"`
	Keys         []Key               `json:"keys,omitzero"`
	ReferencedBy []Key               `json:"referencedBy,omitempty"`
	Joins        []join              `json:"joins,omitempty"`
	Sample       [][]json.RawMessage `json:"sample,omitzero"`
	Sheets       []outline           `json:"sheets,omitzero"`
	Tables       []outline           `json:"tables,omitzero"`
	cut
}

func (a answerer) describe() (json.RawMessage, error) {
	o, all, err := a.resolve()
	switch {
	case err != nil:
		return nil, err
	case o != nil:
		return a.withNotes(a.notes.OnTable(o.Database, o.Schema, o.Name),
			func(a answerer) (json.RawMessage, error) { return a.describeObject(o, all) })
	case a.files == nil:
		return nil, a.missing("table or view", all)
	}
	result, pathErr := a.describePath()
	if result != nil {
		return result, nil
	}
	if result, err := a.describeMacro(); result != nil || err != nil {
		return result, err
	}
	return nil, cmp.Or(pathErr, a.missing("table, view, macro, file or folder", all))
}

func (a answerer) describeObject(o *Object, all []*Object) (json.RawMessage, error) {
	if err := a.FillColumns([]*Object{o}); err != nil {
		return nil, err
	}
	if err := a.FillCounts([]*Object{o}); err != nil {
		return nil, err
	}
	neighbours := slices.DeleteFunc(all, func(other *Object) bool {
		return (!other.IsLocal || !o.IsLocal) && (other.Database != o.Database || other.Schema != o.Schema)
	})
	if err := a.FillKeys(neighbours); err != nil {
		return nil, err
	}
	profile, err := a.Profile(o)
	if err != nil {
		return nil, err
	}
	joins, warnings, err := a.joinsOf(o, neighbours)
	if err != nil {
		return nil, err
	}
	a.clip(&o.Comment)
	o.SQL = redact.Text(o.SQL)
	if a.clipSQL(&o.SQL) {
		warnings = append(warnings, "The view's SQL is clipped: duckdb_views() has all of it.")
	}
	profile.Warnings = slices.Concat(profile.Warnings, warnings, a.notes.Warnings())
	for i, c := range o.Columns {
		clipTo(&c.Comment, 500)
		if i < len(profile.Columns) && profile.Columns[i].Name == c.Name {
			profile.Columns[i].Comment = c.Comment
		}
	}
	return a.fitProfile(description{
		Name: o.Name, Type: o.kind(), From: o.From, Comment: o.Comment, SQL: o.SQL,
		Keys: append([]Key{}, o.Keys...), ReferencedBy: referencesTo(o, neighbours), Joins: joins,
	}, profile), nil
}

// referencesTo returns the first foreign keys that refer to an object.
func referencesTo(o *Object, neighbours []*Object) (keys []Key) {
	for _, other := range neighbours {
		for _, key := range other.Keys {
			if key.Table == o.From && len(keys) < 20 {
				keys = append(keys, Key{Table: other.From, Columns: key.Columns, References: key.References})
			}
		}
	}
	return keys
}

// dropValues takes the values from the column where they tell least for their room, and reports whether any had them.
func dropValues(columns []Statistics) bool {
	worst, worstLength := -1, 0
	for i, c := range columns {
		length := 0
		for _, v := range c.Values {
			length += len(v.Value) + len(`{"value":,"count":1}`)
		}
		if length > 0 && c.Values[0].Count == 1 { // no value repeats, so they are no codes
			length *= 10
		}
		if length > worstLength {
			worst, worstLength = i, length
		}
	}
	if worst >= 0 {
		columns[worst].Values, columns[worst].ValuesEstimated = nil, false
	}
	return worst >= 0
}

// fitProfile gives up rows of the sample, and then values and joins, before it gives up columns.
func (a answerer) fitProfile(d description, p Profile) json.RawMessage {
	d.Success, d.Count, d.Sampled = true, p.Count, p.Sampled
	if p.Sampled > 0 {
		p.Warnings = append(p.Warnings,
			fmt.Sprintf("The statistics of the columns are estimates, from %s rows.", humanize.Comma(p.Sampled)))
	}
	for i := range p.Columns {
		c := &p.Columns[i]
		c.Min, c.Max = glimpse(c.Min), glimpse(c.Max)
		for j := range c.Values {
			c.Values[j].Value = glimpse(c.Values[j].Value)
		}
		a.clip(&c.Type)
	}
	d.Sample = append([][]json.RawMessage{}, p.Sample[:a.most(len(p.Sample), 1)]...)
	for _, row := range d.Sample {
		for i := range row {
			row[i] = glimpse(row[i])
		}
	}
	isCut := false
	render := func(shown []Statistics, c cut) any {
		d.Columns, d.cut = shown, c.with(p.Warnings...)
		if isCut {
			d.cut = d.with("Some of the sample, values or joins are left out for want of room.")
			d.Truncated = true
		}
		return d
	}
	for ; !a.allow(op.Marshal(render(p.Columns, cut{}))); isCut = true {
		switch {
		case len(d.Sample) > 0:
			d.Sample = d.Sample[:len(d.Sample)-1]
		case dropValues(p.Columns):
		case len(d.Joins) > 0:
			d.Joins = d.Joins[:len(d.Joins)/2]
		case len(d.Sheets) > 0 && d.Sheets[0].Columns != nil:
			for i := range d.Sheets {
				d.Sheets[i].Columns = nil
			}
		case len(d.Sheets) > 10:
			d.Sheets = d.Sheets[:len(d.Sheets)/2]
		default:
			return fit(caps{Chars: a.Chars}, p.Columns, false, "Use DESCRIBE or SUMMARIZE for the rest.", render)
		}
	}
	return op.Marshal(render(p.Columns, cut{}))
}
