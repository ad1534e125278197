package stored

import (
	"fmt"
	"io"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/undolog"
)

// Join returns some changes, the oldest first, as one that has the steps of all and the id of the oldest.
// They may have been closed. The caller closes the one that is returned.
func (l *Log) Join(changes []*Change) *Change {
	open := &lastOpened{store: l.Store}
	joined := &Change{ID: changes[0].ID, Sealed: changes[0].Sealed, close: open.close}
	for _, c := range changes {
		c.saved = &reopened{open, c.ID}
		for _, step := range c.Steps {
			step.readFrom(c.saved)
		}
		joined.Steps = append(joined.Steps, c.Steps...)
	}
	joined.saved = changes[0].saved
	return joined
}

// Imagine returns a change that was never made, whose every [RowSet] says where its records are.
func Imagine(steps []Step) *Change { return &Change{Steps: steps, close: func() {}} }

func (s Step) readFrom(data Data) {
	var sets []*RowSet
	if s.Rows != nil {
		sets = append(sets, &s.Rows.RowSet, s.Rows.Preview)
	}
	for _, e := range s.Objects {
		for _, o := range e.Sides() {
			sets = append(sets, o.Rows)
		}
	}
	for _, set := range sets {
		if set != nil {
			set.In = data
		}
	}
	for i := 0; s.Files != nil && i < len(s.Files.Edits); i++ {
		if before := &s.Files.Edits[i].Before; before.Hash != "" {
			before.In = data
		}
	}
}

// lastOpened keeps one change's file open, as there may be more changes than a process may open files.
type lastOpened struct {
	store  *undolog.Store
	id     op.ID
	reader *undolog.Reader
}

func (o *lastOpened) close() {
	if o.reader != nil {
		o.reader.Close()
	}
	o.id, o.reader = "", nil
}

// reopened is the data of a change whose file is opened when it is needed.
type reopened struct {
	last *lastOpened
	id   op.ID
}

func (r *reopened) Section(section undolog.Section) io.Reader {
	if r.last.id != r.id {
		r.last.close()
		reader, err := r.last.store.Read(r.id)
		if err != nil {
			return failedReader{fmt.Errorf("%w: %w", undolog.ErrDamaged, err)}
		}
		r.last.id, r.last.reader = r.id, reader
	}
	return r.last.reader.Section(section)
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }
