package changes

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/encode"
	"github.com/duckherd/duckherd/persistence/engine/internal/rowcode"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

const (
	// sampleBytes is how much the samples of a write may hold before later changes get none.
	sampleBytes = 8 << 20
	// sampledChanges is how many of its changes get a sample at most.
	sampledChanges = 200
	// maxSampleRows is the most rows in a sample, and sampleRowChars about the most characters in each.
	maxSampleRows, sampleRowChars = 10_000, 2000
)

// ChangedRows returns a past change with up to limit rows of each of its parts.
func (r *Recorder) ChangedRows(id task.ID, limit int) (*task.Write, error) {
	past, err := r.tracker.load(id, 0)
	if err != nil {
		return nil, err
	}
	defer past.saved.Close()
	limit, room := min(limit, maxSampleRows), sampledChanges
	for _, s := range past.steps {
		for _, shown := range s.changes() {
			for i := 0; i < len(shown.sets) && room > 0; i++ {
				if err := past.readHead(shown.sets[i], limit); err != nil {
					return nil, err
				}
			}
			room--
		}
	}
	if refusal, refused := r.tracker.config.Store.Refusal(id); refused {
		past.whyNot = whyRefused(refusal)
	}
	w := past.write(id, changesOf(past.steps))
	return w, r.addSamples(w, past.steps, limit)
}

// readHead reads a set's records until it has enough of each kind.
func (c *change) readHead(set *rowSet, limit int) error {
	most := int64(limit)
	wanted := min(set.Changed, most) + min(set.Removed, most) + min(set.Added, most)
	err := c.read(set, func(next record) error {
		if set.head.add(next, limit); int64(len(set.head.changed)+len(set.head.removed)+len(set.head.added)) == wanted {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// addSamples gives each of the changes of the steps a sample.
func (r *Recorder) addSamples(w *task.Write, steps []step, limit int) (err error) {
	next, size := 0, 0
	for _, s := range steps {
		for change, shown := range s.changes() {
			if next >= sampledChanges || size > sampleBytes {
				shown = evidence{}
			}
			if w.Changes[next].Sample, err = r.sample(change.Action, shown.sets, limit); err != nil {
				return err
			}
			w.Changes[next].TextBefore, w.Changes[next].TextAfter = shown.texts()
			for _, row := range slices.Concat(w.Changes[next].Before, w.Changes[next].After) {
				size += len(row)
			}
			next++
		}
	}
	return nil
}

// sample takes the rows before from the first set, and those after from the last.
func (r *Recorder) sample(action task.Verb, sets []*rowSet, limit int) (_ *task.Sample, err error) {
	sample := &task.Sample{Columns: []string{}, Before: []json.RawMessage{}, After: []json.RawMessage{}}
	if sets == nil {
		return sample, nil
	}
	first, last := sets[0], sets[len(sets)-1]
	var before, after [][]byte
	for _, old := range slices.Concat(first.head.changed, first.head.removed) {
		before = append(before, old.before)
	}
	for _, made := range slices.Concat(last.head.changed, last.head.added) {
		after = append(after, made.after)
	}
	before, after = before[:min(len(before), limit)], after[:min(len(after), limit)]
	sample.Paired = len(first.head.changed)
	// An ALTER keeps the order of rows. An update of a key or a list removes and adds them in no known order.
	if action == task.Alter || (action == task.Update && len(before) == sample.Paired+1 && first.Removed == 1) {
		sample.Paired = min(len(before), len(after))
	}
	if sample.Columns = first.names(); !slices.Equal(sample.Columns, last.names()) {
		sample.ColumnsAfter = last.names()
	}
	if sample.Before, err = r.rowsAsJSON(first.table, before); err == nil {
		sample.After, err = r.rowsAsJSON(last.table, after)
	}
	return sample, err
}

func (r *Recorder) rowsAsJSON(t table, rows [][]byte) ([]json.RawMessage, error) {
	texts := []json.RawMessage{}
	if len(rows) == 0 {
		return texts, nil
	}
	chunk, err := r.conn.NewChunk("SELECT " + strings.Join(t.nulls("c"), ", "))
	if err != nil {
		return nil, bare(err)
	}
	defer chunk.Close()
	caster := encode.Caster{Connect: func() (duck.Conn, error) { return r.conn, nil }}
	for part := range slices.Chunk(rows, duck.ChunkRows) {
		chunk.Reset()
		decoder, err := rowcode.NewDecoder(chunk, 0, chunk.Width())
		for i := 0; i < len(part) && err == nil; i++ {
			err = decoder.Set(i, part[i])
		}
		if err != nil {
			return nil, err
		}
		decoder.Finish()
		chunk.SetSize(len(part))
		if texts, err = caster.AppendRows(texts, chunk, sampleRowChars); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

// texts returns what a sample shows besides rows. The columns of a table that comes or goes are shown with its rows.
func (e evidence) texts() (before, after []string) {
	switch edit := e.edit; {
	case edit == nil:
		for _, file := range e.files {
			name := ""
			if len(e.files) > 1 {
				name = file.Path
			}
			before, after = append(before, file.Before.lines(name)...), append(after, file.After.lines(name)...)
		}
	case len(edit.sides()) == 2 || edit.sides()[0].Kind != tableKind:
		was, is := edit.Before.lines(), edit.After.lines()
		before, after = without(was, is), without(is, was)
	}
	return clipLines(before), clipLines(after)
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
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

// lines spells an object, which may be nil. Each column and constraint of a table, and each comment, is a line.
func (o *object) lines() (lines []string) {
	if o == nil {
		return nil
	}
	s := sqltext.One(strings.TrimSuffix(strings.TrimSpace(o.SQL), ";"))
	if open := s.Find(0, "("); o.Kind == tableKind && open > 0 {
		lines = append(lines, s.Text(0, open))
		for start, i := open+1, open+1; i < s.After(open); i = s.After(i) {
			if s.Is(i, ",", ")") {
				lines, start = append(lines, s.Text(start, i)), i+1
			}
		}
	} else if s.Len() > 0 {
		lines = append(lines, task.Redact(s.Text(0, s.Len())))
	}
	if o.Comment != nil {
		lines = append(lines, "COMMENT "+sqltext.Literal(*o.Comment))
	}
	for _, name := range slices.Sorted(maps.Keys(o.ColumnComments)) {
		lines = append(lines, "COMMENT ON "+name+" "+sqltext.Literal(o.ColumnComments[name]))
	}
	return lines
}

// lines shows a plain file: by its name if that is given, and else by its first lines.
func (f fileState) lines(name string) []string {
	size := "(" + humanize.IBytes(uint64(f.Size)) + ")"
	switch {
	case f.Hash == "":
		return nil
	case name != "":
		return []string{name + " " + size}
	}
	return append(strings.FieldsFunc(f.Head, func(r rune) bool { return r == '\n' || r == '\r' }), size)
}

// headOf returns the first lines of a file, unless it holds something other than text.
func headOf(file io.ReaderAt) string {
	const size, lines = 1 << 10, 3
	start := make([]byte, size)
	n, _ := file.ReadAt(start, 0) // it may be shorter
	if !strings.HasPrefix(http.DetectContentType(start[:n]), "text/") {
		return ""
	}
	first := strings.SplitAfterN(string(start[:n]), "\n", lines+1)
	return strings.ToValidUTF8(strings.Join(first[:min(len(first), lines)], ""), "\uFFFD")
}
