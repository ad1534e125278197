package catalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/formats"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/system"
)

const (
	// maxDepth and maxEntries bound the walk of a folder.
	maxDepth, maxEntries = 3, 5000
	// maxOutlined is how many files of a folder are opened for their columns, for as long as outlineTime.
	maxOutlined = 40
	outlineTime = 1500 * time.Millisecond
)

// Files looks into the files that a call may read.
type Files struct {
	*DuckDB
	// Dir is the client's working folder, and AllowDirs the sandbox's.
	Dir       string
	AllowDirs []string
}

// file is an entry of a folder.
type file struct {
	Name    string    `json:"name"`
	Format  string    `json:"format"`
	Bytes   int64     `json:"bytes"`
	Columns []Column  `json:"columns,omitempty"`
	Joins   []join    `json:"joins,omitempty"`
	Sheets  []outline `json:"sheets,omitempty"`
	Tables  []outline `json:"tables,omitempty"`
	Warning string    `json:"warning,omitempty"`
}

func (f file) hasDetail() bool {
	return f.Columns != nil || f.Sheets != nil || f.Tables != nil || f.Warning != ""
}

// isQuick reports whether a file's columns can be had within about a second. To know them is to check all its rows.
func (f file) isQuick() bool {
	switch ending := strings.ToLower(path.Ext(f.Name)); {
	case f.Format == string(formats.Parquet):
		return true
	case f.Format == string(formats.XLSX):
		return f.Bytes <= 2<<20
	case ending == ".json" || ending != sqltext.Ending(f.Name): // an array, or a compressed file
		return f.Bytes <= 32<<20
	}
	return f.Bytes <= 1<<30
}

func (f *Files) workingDir() string {
	if f == nil || f.Dir == "" {
		return ""
	}
	if _, _, err := f.Reader.Guard.Readable("."); err != nil {
		return ""
	}
	return f.Dir
}

// working lists the working folder, or the sandbox's folders if it is not among them.
func (f *Files) working() []file {
	switch {
	case f == nil:
		return nil
	case f.workingDir() != "":
		return f.list("")
	}
	return f.list(f.AllowDirs...)
}

// list returns the data files in and below some folders, the nearest first.
func (f *Files) list(folders ...string) (found []file) {
	seen := 0
	for depth := 0; depth < maxDepth && len(folders) > 0; depth++ {
		var below []string
		for _, folder := range folders {
			real, _, err := f.Reader.Guard.Readable(filepath.Clean(folder))
			if err != nil || seen > maxEntries {
				continue
			}
			entries, _ := os.ReadDir(real) // what cannot be listed cannot be queried
			for _, entry := range entries[:min(len(entries), maxEntries)] {
				name := filepath.ToSlash(filepath.Join(folder, entry.Name()))
				switch seen++; {
				case strings.HasPrefix(entry.Name(), ".") || strings.HasPrefix(entry.Name(), "~$") ||
					entry.Name() == "node_modules":
				case entry.IsDir() && real != filepath.Dir(real): // a host may start its servers there
					below = append(below, name)
				case formats.MayBeData(name):
					if each, ok := f.entry(name); ok {
						found = append(found, each)
					}
				}
			}
		}
		folders = below
	}
	for i, start := 0, time.Now(); i < min(len(found), maxOutlined) && time.Since(start) < outlineTime; i++ {
		f.outline(&found[i])
	}
	return found
}

// shortenWarnings has each file's warning not name the file, and refer to an earlier one that was treated alike.
func shortenWarnings(files []file) {
	firstWith := map[string]string{}
	for i := range files {
		f := &files[i]
		if f.Columns == nil || f.Warning == "" {
			continue
		}
		f.Warning = strings.ReplaceAll(f.Warning, f.Name+": ", "")
		if gist := formats.Gist(f.Warning); firstWith[gist] == "" {
			firstWith[gist] = f.Name
		} else {
			f.Warning = "As for " + firstWith[gist] + "."
		}
	}
}

func (f *Files) entry(name string) (_ file, ok bool) {
	real, info, err := f.Reader.Guard.Readable(name)
	if err != nil || !info.Mode().IsRegular() {
		return file{}, false
	}
	format := string(formats.FormatAt(real))
	if format == "" {
		format = strings.TrimPrefix(sqltext.Ending(name), ".")
	}
	return file{Name: name, Format: format, Bytes: info.Size(), Warning: formats.Unsupported(name)}, true
}

// outline adds a file's columns, or its sheets or tables, or what keeps it from being read.
func (f *Files) outline(each *file) {
	var err error
	switch formats.Format(each.Format) {
	case formats.XLSX:
		each.Sheets, err = f.sheets(each.Name, each.isQuick(), false)
	case formats.SQLite:
		each.Tables, err = f.tables(each.Name)
	case formats.CSV, formats.JSON, formats.Parquet:
		if each.isQuick() {
			brief := f.outlineOf(sqltext.Literal(each.Name))
			each.Columns, each.Warning = brief.Columns, brief.Warning
		}
	}
	if err != nil {
		each.Warning = err.Error()
	}
	clipTo(&each.Warning, 500)
}

func (f *Files) outlineOf(from string) (brief outline) {
	columns, warning, err := f.columnsOf(from)
	brief.From, brief.Warning = from, warning
	if err != nil {
		brief.Warning, _, _ = strings.Cut(err.Error(), "\n")
	}
	clipTo(&brief.Warning, 500)
	brief.setColumns(columns)
	return brief
}

func (f *Files) sheets(name string, withColumns, counted bool) ([]outline, error) {
	sheets, err := f.Reader.Sheets(name)
	outlines := make([]outline, len(sheets))
	for i, start := 0, time.Now(); i < len(sheets); i++ {
		from := formats.SheetOf(name, sheets[i].Name)
		outlines[i].From = from
		if withColumns && time.Since(start) < outlineTime {
			if outlines[i] = f.outlineOf(from); counted && outlines[i].Columns != nil {
				outlines[i].Rows, _ = f.count(from) // a fault shows when the sheet is read
			}
		}
		outlines[i].Name, outlines[i].Hidden = sheets[i].Name, sheets[i].Hidden
	}
	return outlines, err
}

func (f *Files) tables(name string) ([]outline, error) {
	db, err := f.Reader.OpenSQLite(name)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	tables, err := db.Tables()
	outlines := make([]outline, len(tables))
	for i, start := 0, time.Now(); i < len(tables); i++ {
		table, brief := tables[i], &outlines[i]
		brief.From = formats.ScanOf(name, table.Name)
		if time.Since(start) < outlineTime {
			*brief = f.outlineOf(brief.From)
			if keys, err := sqliteKeys(db, table.Name, func(other string) string { return other }); err == nil &&
				!table.IsView {
				brief.setKeys(keys)
				if rows, err := db.Count(table.Name); err == nil {
					brief.Rows = &rows
				}
			}
		}
		brief.Name, brief.Type = table.Name, (&Object{IsView: table.IsView}).kind()
	}
	return outlines, err
}

// refreshFileViews gives views of files the columns that a query gets, as DuckDB has stored those
// of its own reading, or none.
func (d *DuckDB) refreshFileViews(objects []*Object) {
	start := time.Now()
	for _, o := range objects {
		stored := slices.DeleteFunc(o.Columns, func(c Column) bool { return c.Name == "" })
		o.Columns = stored
		if !d.about[o].readsText || time.Since(start) > outlineTime {
			continue
		}
		columns, _, err := d.columnsOf(o.From)
		if err != nil {
			continue // a query of the view names the fault
		}
		for i, c := range columns {
			if at := slices.IndexFunc(stored, func(old Column) bool { return old.Name == c.Name }); at >= 0 {
				columns[i].Comment = stored[at].Comment
			}
		}
		o.Columns = columns
	}
}

// describePath describes the file, folder, pattern or reader's call that the request names. It returns nil for none.
func (a answerer) describePath() (json.RawMessage, error) {
	s := sqltext.One("FROM " + a.Name)
	for _, source := range s.FileSources() {
		if source.Function != "" && source.Span == (sqltext.Span{From: 1, To: s.Len()}) {
			return a.withNotes(a.notes.OnFile(cmp.Or(source.Names...)), answerer.describeCall)
		}
	}
	name := sqltext.Unquote(a.Name)
	each := file{Name: name, Format: string(formats.FormatOf(name))}
	describeFile := func(a answerer) (json.RawMessage, error) { return a.describeFile(each) }
	_, info, err := a.files.Reader.Guard.Readable(name)
	switch isPattern := strings.ContainsAny(name, "*?[") && each.Format != ""; {
	case errors.Is(err, fs.ErrNotExist) && isPattern:
		return a.withNotes(a.notes.OnFile(name), describeFile)
	case errors.Is(err, fs.ErrNotExist), err != nil && !strings.ContainsAny(name, ".~"+system.Separators):
		return nil, nil
	case err != nil:
		return nil, err
	case info.IsDir():
		return a.withNotes(a.notes.OnFile(name), answerer.describeFolder)
	}
	each, ok := a.files.entry(name)
	if !ok {
		return nil, errors.New(name + " is not a regular file")
	} else if each.Warning != "" {
		return nil, errors.New(each.Warning)
	}
	return a.withNotes(a.notes.OnFile(name), describeFile)
}

// describeCall describes the rows of a reader's call.
func (a answerer) describeCall() (json.RawMessage, error) {
	profile, err := a.files.profile(relation{from: a.Name})
	return a.fitProfile(description{Name: a.Name, Type: "file", From: a.Name, Keys: []Key{}}, profile), err
}

func (a answerer) describeFolder() (json.RawMessage, error) {
	name := sqltext.Unquote(a.Name)
	files := a.files.list(name)
	warnings := a.addJoins(nil, nil, files)
	shown, isCut := a.fitFiles(files, max(a.Chars-300-len(name), min(a.Chars, 2)))
	c := cut{Truncated: isCut}
	if isCut {
		c.Warning = "Not all is said of the files: describe one, or list them with glob()."
	}
	return op.Marshal(struct {
		Success bool   `json:"success"`
		Name    string `json:"name"`
		Type    string `json:"type"`
		Files   []file `json:"files"`
		Count   int    `json:"fileCount"`
		cut
	}{true, name, "folder", shown, len(files), c.with(warnings...)}), nil
}

func (a answerer) describeFile(each file) (_ json.RawMessage, err error) {
	f := a.files
	d := description{Success: true, Name: each.Name, Type: "file", Format: each.Format, Bytes: each.Bytes}
	switch formats.Format(each.Format) {
	case formats.SQLite:
		tables, err := f.tables(each.Name)
		return fit(a.caps, tables, false, "ATTACH it, and use list_tables for the rest.",
			func(shown []outline, c cut) any {
				d.Tables, d.cut = shown, c
				return d
			}), err
	case formats.DuckDB:
		return nil, errors.New(each.Name + " is a database: ATTACH it, and then describe its tables")
	case formats.XLSX:
		if d.Sheets, err = f.sheets(each.Name, true, each.Bytes <= smallWorkbook); err != nil {
			return nil, err
		}
	}
	d.From, d.Keys = formats.CallFor(each.Name), []Key{}
	profile, err := f.profile(relation{from: d.From, file: &each, estimate: f.Reader.EstimateRows(each.Name)})
	return a.fitProfile(d, profile), err
}
