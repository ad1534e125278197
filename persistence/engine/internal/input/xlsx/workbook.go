// Package xlsx reads the cells of an Excel workbook, a row at a time.
//
// It does not use excelize, whose stream of rows has neither the type nor the format of a cell. To ask for those
// loads the whole sheet: 790 MB for 200,000 rows of 8 cells. Its start would also add 3 ms to each of our processes.
package xlsx

import (
	"archive/zip"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/duckherd/duckherd/persistence/disk"
)

const (
	// MaxUnpacked is the most that a workbook may unpack to, and maxHeld the most for a part that is kept in memory.
	MaxUnpacked = 2 << 30
	maxHeld     = 512 << 20
	// A part over smallPart may shrink by maxRatio at most. Excel's own shrink by 5 to 50.
	smallPart, maxRatio = 32 << 20, 200
)

// ErrNotWorkbook is a file that is no zip archive, or lacks a workbook's parts.
var ErrNotWorkbook = errors.New("it is not an xlsx workbook. It may be damaged, protected by a password, " +
	"or of an older format such as .xls: save it as .xlsx")

// Sheet is a worksheet.
type Sheet struct {
	Name   string
	Hidden bool
	part   string
}

// Workbook is an open file. It is for one goroutine.
type Workbook struct {
	Sheets []Sheet

	ctx     context.Context
	archive *zip.ReadCloser
	parts   map[string]*zip.File
	is1904  bool
	// isUncomputed says that it was written by a library, which stores 0 for the value of each formula.
	isUncomputed bool
	styles       []style
	shared       sharedStrings
}

// Open opens a workbook, all reading of which stops when ctx ends.
func Open(ctx context.Context, file string) (*Workbook, error) {
	archive, err := zip.OpenReader(file)
	if errors.Is(err, zip.ErrFormat) {
		return nil, ErrNotWorkbook
	} else if err != nil {
		return nil, err
	}
	w := &Workbook{ctx: ctx, archive: archive, parts: map[string]*zip.File{}}
	if err = w.index(); err == nil {
		err = w.readContents()
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Close closes the file.
func (w *Workbook) Close() { _ = w.archive.Close() }

// index goes by the sizes that the archive states, to which archive/zip holds it.
func (w *Workbook) index() error {
	total := 0.0
	for _, part := range w.archive.File {
		w.parts[strings.ToLower(strings.TrimPrefix(strings.ReplaceAll(part.Name, `\`, "/"), "/"))] = part
		size := part.UncompressedSize64
		total += float64(size)
		if total > MaxUnpacked {
			return fmt.Errorf("it unpacks to more than the limit of %s. Save its sheets as CSV",
				humanize.IBytes(MaxUnpacked))
		}
		if size > smallPart && size/maxRatio > part.CompressedSize64 {
			return fmt.Errorf("its part %s unpacks to %s, which is past the limit of %d times its packed size",
				part.Name, humanize.IBytes(size), maxRatio)
		}
	}
	return nil
}

type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:",attr"`
	Target string `xml:",attr"`
}

// related returns the parts that a part refers to, by the last word of their type: as "type/id", and as "type".
func (w *Workbook) related(part string) (map[string]string, error) {
	var list struct {
		All []relationship `xml:"Relationship"`
	}
	folder, name := path.Split(part)
	err := w.decode(folder+"_rels/"+name+".rels", &list)
	parts := map[string]string{}
	for _, r := range list.All {
		kind, target := path.Base(r.Type), r.Target
		if !path.IsAbs(target) {
			target = path.Join("/", folder, target)
		}
		parts[kind], parts[kind+"/"+r.ID] = target[1:], target[1:]
	}
	return parts, err
}

func (w *Workbook) readContents() error {
	top, err := w.related("")
	if err != nil {
		return err
	}
	var book struct {
		Properties struct {
			Is1904 string `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Calculation struct {
			IsDue string `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
		Sheets []struct {
			Name  string `xml:"name,attr"`
			State string `xml:"state,attr"`
			ID    string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	main := top["officeDocument"]
	if path.Ext(main) == ".bin" {
		return ErrNotWorkbook
	}
	if err := w.decode(main, &book); err != nil {
		return err
	}
	parts, err := w.related(main)
	if err != nil {
		return err
	}
	w.is1904 = book.Properties.Is1904 == "1" || book.Properties.Is1904 == "true"
	w.isUncomputed = book.Calculation.IsDue == "1" || book.Calculation.IsDue == "true"
	for _, sheet := range book.Sheets {
		if part := parts["worksheet/"+sheet.ID]; part != "" { // or it is a chart
			w.Sheets = append(w.Sheets, Sheet{Name: unescape(sheet.Name), Hidden: sheet.State != "" &&
				sheet.State != "visible", part: part})
		}
	}
	if w.Sheets == nil {
		return ErrNotWorkbook
	}
	w.shared.part = parts["sharedStrings"]
	return w.readStyles(parts["styles"])
}

func (w *Workbook) open(name string, limit uint64) (*xml.Decoder, error) {
	part := w.parts[strings.ToLower(name)]
	if part == nil {
		return nil, ErrNotWorkbook
	}
	if part.UncompressedSize64 > limit {
		return nil, fmt.Errorf("its part %s unpacks to more than the limit of %s. Save its sheets as CSV", name,
			humanize.IBytes(limit))
	}
	content, err := part.Open() // closed with the archive
	decoder := xml.NewDecoder(transform.NewReader(disk.Stoppable(w.ctx, content), unicode.BOMOverride(transform.Nop)))
	decoder.CharsetReader = func(label string, text io.Reader) (io.Reader, error) {
		if strings.EqualFold(label, "utf-16") { // which has a byte order mark, and so has been decoded
			return text, nil
		}
		encoding, err := htmlindex.Get(label)
		if err != nil {
			return nil, err
		}
		return encoding.NewDecoder().Reader(text), nil
	}
	return decoder, err
}

func (w *Workbook) decode(part string, into any) error {
	decoder, err := w.open(part, smallPart*2)
	if err != nil {
		return err
	}
	return decoder.Decode(into)
}
