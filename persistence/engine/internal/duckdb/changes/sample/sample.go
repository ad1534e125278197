// Package sample turns the first records of a change into the rows and lines that a client is shown.
package sample

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/inspect"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/encode"
)

const (
	// sampleBytes is how much the samples of a write may hold before later changes get none.
	sampleBytes = 8 << 20
	// MostChanges is how many of its changes get a sample at most.
	MostChanges = 200
	// maxSampleRows is the most rows in a sample, and sampleRowChars about the most characters in each.
	maxSampleRows, sampleRowChars = 10_000, 2000
	// wideTable is the number of columns above which the sample of an update leaves out the
	// unchanged ones.
	wideTable = 6
)

// Past returns a past change with up to limit rows of each of its parts.
func Past(c inspect.Conn, log *stored.Log, id op.ID, limit int) (*op.Write, error) {
	past, err := log.Load(id)
	if err != nil {
		return nil, err
	}
	defer past.Close()
	limit, room := min(limit, maxSampleRows), MostChanges
	for _, s := range past.Steps {
		for _, shown := range s.Changes() {
			for i := 0; i < len(shown.Sets) && room > 0; i++ {
				if err := readHead(past, shown.Sets[i], limit); err != nil {
					return nil, err
				}
			}
			room--
		}
	}
	w := &op.Write{ID: id, Changes: stored.ChangesOf(past.Steps), Undoable: true}
	w.Undoes, w.AlsoUndoes = op.SplitUndone(past.Undoes)
	if why, refused := log.Refusal(id); refused {
		w.Undoable, w.WhyNot = false, why
	}
	return w, Add(c, w, past.Steps, limit)
}

var errEnough = errors.New("enough records have been read")

// readHead reads a set's records until it has enough of each kind.
func readHead(past *stored.Change, set *stored.RowSet, limit int) error {
	most, head := int64(limit), &set.Head
	wanted := min(set.Changed, most) + min(set.Removed, most) + min(set.Added, most)
	err := past.Read(set, func(next stored.Record) error {
		head.Add(next, limit)
		if int64(len(head.Changed)+len(head.Removed)+len(head.Added)) == wanted {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// Add gives each of the changes of the steps a sample.
func Add(c inspect.Conn, w *op.Write, steps []stored.Step, limit int) (err error) {
	next, size := 0, 0
	for _, s := range steps {
		for change, shown := range s.Changes() {
			if next >= MostChanges || size > sampleBytes {
				shown = stored.Evidence{}
			}
			if w.Changes[next].Sample, err = rowsOf(c, change.Action, shown.Sets, limit); err != nil {
				return err
			}
			w.Changes[next].TextBefore, w.Changes[next].TextAfter = texts(shown)
			if shown.Edit != nil && shown.Edit.Gone != nil {
				w.Changes[next].Same = change.Rows - shown.Edit.Gone.Removed
			}
			for _, row := range slices.Concat(w.Changes[next].Before, w.Changes[next].After) {
				size += len(row)
			}
			next++
		}
	}
	return nil
}

// Of returns the sample of the first records of a set.
func Of(c inspect.Conn, set *stored.RowSet) (*op.Sample, error) {
	action := op.MergeRows
	if set.Removed+set.Added == 0 {
		action = op.Update
	}
	return rowsOf(c, action, []*stored.RowSet{set}, math.MaxInt)
}

// rowsOf takes the rows before from the first set, and those after from the last.
func rowsOf(c inspect.Conn, action op.Verb, sets []*stored.RowSet, limit int) (_ *op.Sample, err error) {
	sample := &op.Sample{Columns: []string{}, Before: []json.RawMessage{}, After: []json.RawMessage{}}
	if sets == nil {
		return sample, nil
	}
	first, last := sets[0], sets[len(sets)-1]
	var before, after [][]byte
	for _, old := range slices.Concat(first.Head.Changed, first.Head.Removed) {
		before = append(before, old.Before)
	}
	for _, made := range slices.Concat(last.Head.Changed, last.Head.Added) {
		after = append(after, made.After)
	}
	before, after = before[:min(len(before), limit)], after[:min(len(after), limit)]
	sample.Paired = len(first.Head.Changed)
	// An ALTER keeps the order of rows. An update of a key or a list removes and adds them in no known order.
	if action == op.Alter || (action == op.Update && len(before) == sample.Paired+1 && first.Removed == 1) {
		sample.Paired = min(len(before), len(after))
	}
	if sample.Columns = first.Names(); !slices.Equal(sample.Columns, last.Names()) {
		sample.ColumnsAfter = last.Names()
	}
	if sample.Before, err = AsJSON(c, first.Table, before); err != nil {
		return nil, err
	}
	if sample.After, err = AsJSON(c, last.Table, after); err != nil {
		return nil, err
	}
	if action == op.Update && len(before) > 0 && len(after) > 0 && len(first.Columns) > wideTable {
		return sample, narrowSample(c, sample, first.Table, before, after)
	}
	return sample, nil
}

// narrowSample leaves an update's sample with the key, or else the first column, and the columns whose values differ.
func narrowSample(c inspect.Conn, sample *op.Sample, t stored.Table, before, after [][]byte) error {
	splitter, err := c.Splitter(t)
	if err != nil {
		return err
	}
	// Rows that DuckDB has removed and added again are in no known order, so each column is compared as a bag.
	sums := make([][2]stored.Sum, len(t.Columns))
	for side, rows := range [][][]byte{before, after} {
		for i, row := range rows {
			for n, value := range splitter.Split(row) {
				sums[n][side].Add(append(strconv.AppendInt(nil, int64(min(i, sample.Paired)), 10), value...))
			}
		}
	}
	hasKey := slices.ContainsFunc(t.Columns, func(column stored.Column) bool { return column.Key })
	var shown []int
	for n, column := range t.Columns {
		if column.Key || (n == 0 && !hasKey) || sums[n][0] != sums[n][1] {
			shown = append(shown, n)
		}
	}
	only := func(rows [][]byte) (parts [][]byte) {
		for _, row := range rows {
			var part []byte
			values := splitter.Split(row)
			for _, n := range shown {
				part = append(part, values[n]...)
			}
			parts = append(parts, part)
		}
		return parts
	}
	t = t.Only(shown)
	sample.Columns = t.Names()
	if sample.Before, err = AsJSON(c, t, only(before)); err == nil {
		sample.After, err = AsJSON(c, t, only(after))
	}
	return err
}

// AsJSON spells encoded rows of a table as those of a result are, with long values clipped.
func AsJSON(c inspect.Conn, t stored.Table, rows [][]byte) ([]json.RawMessage, error) {
	texts := []json.RawMessage{}
	if len(rows) == 0 {
		return texts, nil
	}
	fill := func(put func(row []byte) error) (err error) {
		for i := 0; i < len(rows) && err == nil; i++ {
			err = put(rows[i])
		}
		return err
	}
	caster := encode.Caster{Connect: func() (duck.Conn, error) { return c.Conn, nil }}
	err := c.Decode(t, fill, func(chunk duck.Chunk) (err error) {
		texts, err = caster.AppendRows(texts, chunk, sampleRowChars)
		return err
	})
	return texts, err
}

// texts returns what a sample shows besides rows. The columns of a table that comes or goes are shown with its rows.
func texts(e stored.Evidence) (before, after []string) {
	switch edit := e.Edit; {
	case edit == nil:
		for _, file := range e.Files {
			name := ""
			if len(e.Files) > 1 {
				name = file.Path
			}
			before = append(before, fileLines(file.Before, name)...)
			after = append(after, fileLines(file.After, name)...)
		}
	case len(edit.Sides()) == 2 || edit.Sides()[0].Kind != stored.TableKind:
		before, after = edit.DifferingLines()
	}
	return clipLines(before), clipLines(after)
}

func clipLines(lines []string) []string {
	const most, chars = 10, 500
	if len(lines) > most {
		lines = append(lines[:most-1], fmt.Sprintf("… and %d more", len(lines)-most+1))
	}
	for i, line := range lines {
		if start := fmt.Sprintf("%.*s", chars, line); len(start) < len(line) {
			lines[i] = start + "…"
		}
	}
	return lines
}

// fileLines shows a plain file: by its name if that is given, and else by its first lines.
func fileLines(f stored.FileState, name string) []string {
	size := "(" + humanize.IBytes(uint64(f.Size)) + ")"
	switch {
	case f.Hash == "":
		return nil
	case name != "":
		return []string{name + " " + size}
	}
	return append(strings.FieldsFunc(f.Head, func(r rune) bool { return r == '\n' || r == '\r' }), size)
}
