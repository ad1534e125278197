// Package export writes rows as a file for another program: CSV, JSON, Parquet or xlsx.
//
// It writes workbooks without excelize, whose start would add 3 ms to each of our processes, and whose
// stream writer took 80 MB for 200,000 rows.
package export

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/encode"
	"github.com/duckherd/duckherd/persistence/system"
)

// maxBytes keeps a runaway query from filling the disk.
const maxBytes = 20 << 30

// MediaTypes maps each format to its media type.
var MediaTypes = map[op.Format]string{
	op.CSV: "text/csv", op.JSON: "application/json", op.Parquet: "application/vnd.apache.parquet",
	op.XLSX: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

func refuse(format string, args ...any) error {
	return op.Errorf("ExportError", format, args...)
}

// File is an export that is being written.
type File struct {
	Format op.Format
	// Sheet is the name of a workbook's sheet, and NoHeader leaves out its row of column names. BOM starts
	// a CSV file with a byte order mark.
	Sheet         string
	NoHeader, BOM bool
	// Rows and Bytes count what was written, and Warnings say what the format could not hold.
	Rows, Bytes int64
	Warnings    []string

	// stem is the name without its ending.
	stem string
}

// New checks a request, and fills in what it leaves out.
func New(request op.Export) (*File, error) {
	const maxName = 200
	f := &File{Format: request.Format, stem: request.Name, BOM: request.BOM}
	ending := filepath.Ext(f.stem)
	if named := op.Format(strings.ToLower(strings.TrimPrefix(ending, "."))); MediaTypes[named] != "" &&
		cmp.Or(f.Format, named) == named {
		f.Format, f.stem = named, strings.TrimSuffix(f.stem, ending)
	}
	isForbidden := func(r rune) bool { return r == '/' || r == '\\' || unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
	if strings.HasPrefix(request.Name, ".") || strings.ContainsFunc(f.stem, isForbidden) || len(f.stem) > maxName {
		return nil, refuse("The name %.80q cannot be used. Give a plain file name of up to %d bytes, "+
			"with no folder and no leading dot: "+
			"exports are written only in --export-dir.", request.Name, maxName)
	}
	f.Format, f.stem = cmp.Or(f.Format, op.CSV), cmp.Or(f.stem, time.Now().Format("export-20060102-150405"))
	if err := system.CheckName(f.stem + "." + string(f.Format)); err != nil {
		return nil, refuse("The name %.80q cannot be used, because %v.", request.Name, err)
	}
	return f, nil
}

func (f *File) warn(format string, args ...any) {
	f.Warnings = append(f.Warnings, fmt.Sprintf(format, args...))
}

// Write writes all the rows to an empty draft, and returns once they are on disk.
func (f *File) Write(draft *os.File, table encode.Table, caster *encode.Caster) (err error) {
	read := &encode.Watched{Chunks: table.Chunks, Check: func() error { return checkSize(draft) }}
	table.Chunks = read
	out := bufio.NewWriterSize(draft, 256<<10)
	switch f.Format {
	case op.Parquet:
		err = f.writeParquet(draft.Name(), table)
	case op.JSON:
		err = writeJSON(out, table, caster)
	case op.XLSX:
		err = f.writeWorkbook(out, table, caster)
	default:
		err = f.writeCSV(out, table, caster)
	}
	if err != nil {
		return explain(err)
	}
	if err := cmp.Or(out.Flush(), draft.Sync()); err != nil {
		return explain(err)
	}
	f.Rows = read.Rows
	f.Bytes, err = draft.Seek(0, io.SeekEnd)
	return explain(err)
}

func checkSize(draft *os.File) error {
	if info, err := draft.Stat(); err == nil && info.Size() > maxBytes {
		return refuse("The export is over the limit of %s. Select less, or export it in parts.",
			humanize.IBytes(maxBytes))
	}
	return nil
}

func explain(err error) error {
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return refuse("The export cannot be written: %v", err)
	}
	return err
}

// Publish links or copies the draft into dir under an unused name, and returns its path.
func (f *File) Publish(draft *os.File, dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", explain(err)
	}
	for n := 1; ; n++ {
		name := f.stem
		if n > 1 {
			name += fmt.Sprint("-", n)
		}
		path := filepath.Join(dir, name+"."+string(f.Format))
		err := os.Link(draft.Name(), path)
		if err != nil && !errors.Is(err, fs.ErrExist) { // another file system, or one without links
			err = copyTo(path, io.NewSectionReader(draft, 0, f.Bytes))
		}
		if !errors.Is(err, fs.ErrExist) {
			return path, explain(err)
		}
	}
}

func copyTo(path string, content io.Reader) error {
	file, err := system.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}

// uniqueNames renames duplicate columns as DuckDB does: a, a_1.
func uniqueNames(columns []encode.Column) []string {
	names, taken := make([]string, len(columns)), map[string]bool{}
	for i, column := range columns {
		names[i] = column.Name
		for n := 1; taken[strings.ToLower(names[i])]; n++ {
			names[i] = fmt.Sprint(column.Name, "_", n)
		}
		taken[strings.ToLower(names[i])] = true
	}
	return names
}
