package changes

import (
	"slices"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/staged"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// Watch follows one statement.
type Watch struct {
	// Statement is the rewritten statement, which must be run in place of the original.
	Statement sqltext.Statement
	// Unstaged are the devices, pipes and URLs that it writes as it runs. They are no part of the change.
	Unstaged []string

	recorder *Recorder
	original sqltext.Statement
	rows     []*rowWatch
	catalog  *catalogWatch
	files    []*staged.Target
	// inScratch is the change to the catalog of the user's scratch, if one is predicted.
	inScratch *op.Change
}

// Watch gets ready for a statement that is about to be bound and run. files are
// the paths or URLs that it writes. The caller closes the watch.
func (r *Recorder) Watch(s sqltext.Statement, files []string) (*Watch, error) {
	w := &Watch{recorder: r, original: s, Statement: s.Clone()}
	if !s.Runs() {
		return w, nil
	}
	writes := s.RowWrites()
	if defines(s) || loadsDatabase(s) {
		r.Conn.Expect(s)
	}
	var err error
	// Only a statement that parses is analysed. A plain insert is not analysed, and may be too long
	// to parse twice.
	if slices.ContainsFunc(writes, mayChangeRows) || defines(s) {
		err = r.Conn.Parse(s.SQL())
	}
	if err == nil {
		err = w.watchRows(writes)
	}
	if err == nil && (len(w.rows) != 1 || !w.rows[0].joinsRun) {
		err = r.readRuns()
	}
	if err == nil {
		w.inScratch, err = r.predictInScratch(s)
	}
	// Only for a table is it certain that the name means the scratch.
	if err == nil && (w.inScratch == nil || w.inScratch.Object != "") {
		w.catalog, err = r.watchCatalogFor(s)
	}
	for i := 0; i < len(files) && err == nil; i++ {
		err = w.watchFile(files[i])
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Failed makes the statement's error quote the original SQL rather than the rewritten, and name files as that did.
func (w *Watch) Failed(err error) error {
	failure := duck.AsError(err)
	failure.Relocate(w.original.SQL(), func(offset int) int { return w.original.Origin(w.Statement, offset) })
	failure.Text = w.recorder.Unstage(failure.Text)
	return err
}

// Done records what the statement did. count is its result, if that is a count of rows.
func (w *Watch) Done(count int64) error {
	r := w.recorder
	for _, file := range w.files {
		if err := w.finishFile(file, count); err != nil {
			return err
		}
	}
	for _, rows := range w.rows {
		if err := rows.finish(count); err != nil {
			return err
		}
	}
	if len(w.rows) == 0 || w.catalog != nil { // it may have changed what a name means
		r.tx.tables, r.tx.triggers, r.tx.checks = nil, nil, nil
	}
	if kind := w.original.Kind; kind == sqltext.Attach || kind == sqltext.Detach {
		r.tx.known = nil
	}
	if s := w.original; s.Is(0, "alter") && s.Is(1, "sequence") && s.Find(0, "owned") > 2 {
		change := op.Change{Table: r.Conn.Name(s.Targets()[0]), Object: string(stored.SequenceKind), Action: op.Alter}
		r.writesTo(stored.Database{})
		r.Add(stored.Step{Rows: &stored.RowStep{Change: change}}, false)
		r.cannotUndo("DuckDB cannot take a sequence from its owner.")
	}
	steps := len(r.account.steps)
	if w.catalog != nil {
		if err := w.catalog.finish(); err != nil {
			return err
		}
	}
	if w.inScratch != nil && len(r.account.steps) == steps {
		w.finishInScratch(count)
	}
	return nil
}

// forgetTables clears the caches after a statement that has changed the catalog.
func (r *Recorder) forgetTables() {
	r.tx.touched, r.tx.tables, r.tx.triggers, r.tx.checks = true, nil, nil, nil
}

// Close frees the watch. The files of a statement that failed go with its transaction.
func (w *Watch) Close() {
	for _, rows := range w.rows {
		rows.close()
	}
	if w.catalog != nil {
		w.catalog.close()
	}
}
