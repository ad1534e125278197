package changes

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/encode"
	"github.com/duckherd/duckherd/persistence/engine/internal/rowcode"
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
		for _, sets := range s.changes() {
			for i := 0; i < len(sets) && room > 0; i++ {
				if err := past.readHead(sets[i], limit); err != nil {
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
		for change, sets := range s.changes() {
			if next >= sampledChanges || size > sampleBytes {
				sets = nil
			}
			if w.Changes[next].Sample, err = r.sample(change.Action, sets, limit); err != nil {
				return err
			}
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
