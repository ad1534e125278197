package session

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/encode"
	"github.com/duckherd/duckherd/persistence/engine/internal/export"
	"github.com/duckherd/duckherd/persistence/engine/internal/kept"
	"github.com/duckherd/duckherd/persistence/engine/internal/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/link"
)

// This file serves a [task.Delivery]: rows that are kept, exported or drawn.

// onlyRead makes sure that the script of an export or a chart changes nothing.
func (s *script) onlyRead(transactions []sqltext.Transaction) error {
	if d := s.query.Delivery; d == nil || d.Keep {
		return nil
	}
	const refusal = policy.Refusal("export and chart only read, and their SQL must end in a query. " +
		"Run anything else with execute_query, and pass keep: true there if you want its rows here.")
	var last sqltext.Statement
	for i, tx := range transactions {
		transactions[i].ReadOnly = true
		for _, last = range tx.Statements {
			if last.Writes() || (last.Kind != sqltext.Query && !last.ChangesConnection()) {
				return refusal
			}
		}
	}
	if last.Number != s.length || (last.Kind != sqltext.Query && !last.IsReadingPragma()) {
		return refusal
	}
	return nil
}

// deliverResult runs the script's last statement, and delivers all its rows.
func (s *script) deliverResult(plan policy.Plan) error {
	zone, err := s.zone()
	if err != nil {
		return err
	}
	caster, done := s.casterIn(zone)
	defer done()
	s.warnings = slices.Concat(s.warnings, s.resultWarnings())
	return s.stream(plan, func(rows *duck.Rows) error {
		defer func() { s.abandoned = !rows.Ended() }()
		table, err := caster.Table(rows)
		if err != nil {
			return err
		}
		if table.Chunks = s.stoppable(rows); !s.query.Delivery.Keep {
			return s.deliver(table, caster)
		}
		result, err := s.engine.Kept.Keep(s.query.Delivery.Caller, zone, table)
		if err != nil {
			return err
		}
		defer result.Close()
		s.keptAs = result.ID
		return s.page(result, caster)
	})
}

// deliverStored serves a call that runs no SQL.
func (s *script) deliverStored(d *task.Delivery) error {
	if d.Download != "" {
		return s.download(d)
	}
	result, err := s.engine.Kept.Result(d.Caller, d.Result)
	if err != nil {
		return err
	}
	defer result.Close()
	caster, done := s.casterIn(result.Zone)
	defer done()
	if d.Export == nil && d.Chart == nil {
		return s.page(result, caster)
	}
	return s.deliver(encode.Table{Chunks: s.stoppable(result), Columns: result.Columns}, caster)
}

// forgetKept removes the result of a call that has failed since it was kept.
func (s *script) forgetKept() {
	if s.keptAs != "" {
		s.engine.Kept.Forget(s.keptAs)
	}
}

func (s *script) page(result *kept.Result, caster *encode.Caster) error {
	s.result = encode.NewPage(s.query, s.warnings, result.PageAt(s.query.Delivery.Offset))
	return caster.Pour(encode.Table{Chunks: s.stoppable(result), Columns: result.Columns}, s.result)
}

func (s *script) deliver(table encode.Table, caster *encode.Caster) error {
	if d := s.query.Delivery; d.Chart != nil {
		return s.draw(*d.Chart, table, caster)
	}
	return s.export(*s.query.Delivery.Export, table, caster)
}

func (s *script) export(request task.Export, table encode.Table, caster *encode.Caster) error {
	file, err := export.New(request)
	if err != nil {
		return err
	}
	draft, err := s.engine.Kept.Draft()
	if err != nil {
		return err
	}
	defer func() { _ = errors.Join(draft.Close(), os.Remove(draft.Name())) }() // or else it goes with the engine
	if err := file.Write(draft, table, caster); err != nil {
		return err
	}
	// The gate decides between a cancel and the file, as it does for a commit.
	s.send(link.Frame{Kind: link.AskCommit})
	select {
	case <-s.stopped:
		return errInterrupted
	case <-s.granted:
	}
	path, err := file.Publish(draft, s.db.Config.ExportDir)
	if err != nil {
		return err
	}
	id, err := s.engine.Kept.NoteExport(s.query.Delivery.Caller, kept.Export{Path: path, Format: file.Format, Bytes: file.Bytes})
	if err != nil {
		return errors.Join(err, os.Remove(path))
	}
	s.reply, err = json.Marshal(struct {
		Success  bool        `json:"success"`
		Path     string      `json:"path"`
		Format   task.Format `json:"format"`
		RowCount int64       `json:"rowCount"`
		Bytes    int64       `json:"bytes"`
		URI      string      `json:"uri"`
		MimeType string      `json:"mimeType"`
		Warning  string      `json:"warning,omitempty"`
	}{
		true, path, file.Format, file.Rows, file.Bytes, exportURI(id, path), export.MediaTypes[file.Format],
		s.warningWith(file.Warnings),
	})
	return err
}

func exportURI(id task.ID, path string) string {
	return task.ExportURI + string(id) + "/" + url.PathEscape(filepath.Base(path))
}

// warningWith joins the call's warnings and the first of more, of which each column may have one.
func (s *script) warningWith(more []string) string {
	const most = 8
	return strings.Join(slices.Concat(s.warnings, more[:min(len(more), most)]), " ")
}

// download answers with an export as the contents of a resource.
func (s *script) download(d *task.Delivery) error {
	file, err := s.engine.Kept.Export(d.Caller, d.Download)
	if err != nil {
		return err
	}
	s.reply, err = export.Contents(exportURI(d.Download, file.Path), file.Path, file.Format, file.Bytes)
	return err
}

// stoppable ends rows once the call is stopped, which no interrupt does for those that DuckDB has already made.
func (s *script) stoppable(rows duck.Chunks) duck.Chunks {
	return &stoppable{Chunks: rows, call: s.Call}
}

type stoppable struct {
	duck.Chunks
	call *Call
	err  error
}

func (s *stoppable) Next() bool {
	if s.call.isStopped() {
		s.err = errInterrupted
	}
	return s.err == nil && s.Chunks.Next()
}

func (s *stoppable) Err() error { return cmp.Or(s.err, s.Chunks.Err()) }
