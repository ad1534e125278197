// Package deliver keeps, pages, exports or draws rows, whichever back end they come from.
package deliver

import (
	"encoding/json"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/backend"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/encode"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/export"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/kept"
)

// Delivery is where the rows of one job go.
type Delivery struct {
	Job       *backend.Job
	Output    op.Output
	Caps      op.Caps
	Kept      *kept.Store
	ExportDir string
	// Warnings are what the answer must say besides.
	Warnings []string
	// Exported, if set, is told the path of an export before the client is.
	Exported func(path string) error
	// Retype, if set, gives rows other types before they are exported, or with no format drawn.
	Retype func(encode.Table, op.Format) (_ encode.Table, done func())
}

// Answer is a Page of rows, or else a whole Reply.
type Answer struct {
	Page  *encode.Result
	Reply []byte
	// KeptAs is set once rows are kept, even beside an error.
	KeptAs op.ID
}

// Rows delivers all the rows of the call's SQL.
func (d Delivery) Rows(table encode.Table, zone kept.Zone, caster *encode.Caster) (Answer, error) {
	table = d.stoppable(table.Chunks, table.Columns)
	if !d.Output.Keep {
		return d.convert(table, caster)
	}
	result, err := d.Kept.Keep(d.caller(), zone, table)
	if err != nil {
		return Answer{}, err
	}
	defer result.Close()
	answer, err := d.page(result, 0, caster)
	answer.KeptAs = result.ID
	return answer, err
}

// Read serves an [op.ReadResult].
func (d Delivery) Read(read op.ReadResult, casterIn func(kept.Zone) (_ *encode.Caster, done func())) (Answer, error) {
	result, err := d.Kept.Result(d.caller(), read.Result)
	if err != nil {
		return Answer{}, err
	}
	defer result.Close()
	caster, done := casterIn(result.Zone)
	defer done()
	if !d.Output.Converts() {
		return d.page(result, read.Offset, caster)
	}
	return d.convert(d.stoppable(result, result.Columns), caster)
}

// caller owns what is kept or exported, and must be one who may touch what is read.
func (d Delivery) caller() identity.Principal { return d.Job.Request.Rights.Caller }

func (d Delivery) page(result *kept.Result, offset int64, caster *encode.Caster) (Answer, error) {
	page := encode.NewPage(d.Caps, d.Warnings, result.PageAt(offset))
	return Answer{Page: page}, caster.Pour(d.stoppable(result, result.Columns), page)
}

// convert makes a picture or a file of rows.
func (d Delivery) convert(table encode.Table, caster *encode.Caster) (answer Answer, err error) {
	to, file := d.Output, new(export.File)
	if to.Chart == nil {
		if file, err = export.New(*to.Export); err != nil {
			return answer, err
		}
	}
	if d.Retype != nil {
		var done func()
		table, done = d.Retype(table, file.Format)
		defer done()
	}
	if to.Chart != nil {
		answer.Reply, err = d.draw(*to.Chart, table, caster)
	} else {
		answer.Reply, err = d.export(file, table, caster)
	}
	return answer, err
}

func (d Delivery) export(file *export.File, table encode.Table, caster *encode.Caster) ([]byte, error) {
	draft, err := d.Kept.Draft()
	if err != nil {
		return nil, err
	}
	defer func() { _ = errors.Join(draft.Close(), os.Remove(draft.Name())) }() // or else it goes with the engine
	if err := file.Write(draft, table, caster); err != nil {
		return nil, err
	}
	// The gate decides between a cancel and the file, as it does for a commit.
	if err := d.Job.PassGate(backend.Commit{}); err != nil {
		return nil, err
	}
	path, err := file.Publish(draft, d.ExportDir)
	if err != nil {
		return nil, err
	}
	id, err := d.Kept.NoteExport(d.caller(), kept.Export{Path: path, Format: file.Format, Bytes: file.Bytes})
	if err == nil && d.Exported != nil {
		err = d.Exported(path)
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	return json.Marshal(struct {
		Success  bool      `json:"success"`
		Path     string    `json:"path"`
		Format   op.Format `json:"format"`
		RowCount int64     `json:"rowCount"`
		Bytes    int64     `json:"bytes"`
		URI      string    `json:"uri"`
		MimeType string    `json:"mimeType"`
		Warning  string    `json:"warning,omitempty"`
	}{
		true, path, file.Format, file.Rows, file.Bytes, exportURI(id, path), export.MediaTypes[file.Format],
		d.warningWith(file.Warnings),
	})
}

func exportURI(id op.ID, path string) string {
	return op.ExportURI + string(id) + "/" + url.PathEscape(filepath.Base(path))
}

// warningWith joins the call's warnings and the first of more, of which each column may have one.
func (d Delivery) warningWith(more []string) string {
	const most = 8
	return strings.Join(slices.Concat(d.Warnings, more[:min(len(more), most)]), " ")
}

// Download serves an [op.Download].
func (d Delivery) Download(download op.Download) (Answer, error) {
	file, err := d.Kept.Export(d.caller(), download.Export)
	if err != nil {
		return Answer{}, err
	}
	reply, err := export.Contents(exportURI(download.Export, file.Path), file.Path, file.Format, file.Bytes)
	return Answer{Reply: reply}, err
}

// stoppable returns a table whose rows end once the call is stopped. No interrupt ends those that are already made.
func (d Delivery) stoppable(rows duck.Chunks, columns []encode.Column) encode.Table {
	return encode.Table{Columns: columns, Chunks: &encode.Watched{Chunks: rows, Check: func() error {
		if d.Job.IsStopped() {
			return backend.ErrStopped
		}
		return nil
	}}}
}
