package duckdb

import (
	"errors"
	"os"
	"strconv"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/formats"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/export"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/system"
)

// copyToWorkbook runs a COPY … TO of a workbook, for which DuckDB has no writer, and gives its count to read.
// The plan's file is already the staged one, so it commits and is undone as any other.
func (s *script) copyToWorkbook(c *formats.WorkbookCopy, read func(*duck.Rows) error) error {
	run := func(sql string, read func(*duck.Rows) error) error {
		return s.start(policy.Plan{Statement: sqltext.One(sql)}, read)
	}
	// DuckDB makes the file, so that all that keeps it from a path holds for a workbook too.
	if err := run("COPY (SELECT 1 LIMIT 0) TO "+sqltext.Literal(c.Path)+" (FORMAT csv, HEADER false)",
		(*duck.Rows).Drain); err != nil {
		return err
	}
	out, err := system.OpenFile(c.Path, os.O_WRONLY|os.O_TRUNC|system.NoFollow, 0)
	if err != nil {
		return err
	}
	caster, done, err := s.newCaster()
	if err != nil {
		return errors.Join(err, out.Close())
	}
	defer done()
	file := &export.File{Format: op.XLSX, Sheet: c.Sheet, NoHeader: c.NoHeader}
	err = run(c.Query, func(rows *duck.Rows) error {
		defer func() { s.abandoned = !rows.Ended() }()
		table, err := caster.Table(rows)
		if err != nil {
			return err
		}
		return file.Write(out, table, caster)
	})
	if err = errors.Join(err, out.Close()); err != nil {
		return err
	}
	for _, warning := range file.Warnings {
		s.answer.warn(warning)
	}
	return run(`SELECT `+strconv.FormatInt(file.Rows, 10)+`::BIGINT AS "Count"`, read)
}
