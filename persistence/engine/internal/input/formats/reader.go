package formats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"sync"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/textfile"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/version"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// Call is what a [Reader] needs of the call that it serves.
type Call struct {
	// Describes says that the call only asks what is in the files, so that no doubt about them stops it.
	Describes bool
	Guard     *policy.Guard
	// Context ends when the call is to stop. It is nil for a call that cannot be stopped.
	Context context.Context
	// Aside lends a second connection, which is interrupted with the call, and on which an error aborts no transaction.
	Aside func(use func(duck.Conn) error) error
	// Private says that the call's connection may see tables that others do not.
	Private bool
}

// Reader reads the files of one statement.
type Reader struct {
	Call
	library    *Library
	connection uint64
	rewriting
	// copies are those that the statement reads, which last as long as they are referred to.
	copies []*textfile.Copy
	// shadows has the statements that drop the temporary views and macros which stand for files.
	shadows []string

	mu       sync.Mutex
	warnings []Warning
}

// NewReader serves a call on its guard's connection, until it is closed.
func (l *Library) NewReader(call Call) *Reader {
	r := &Reader{Call: call, library: l, connection: call.Guard.Conn.ID()}
	l.readers.Store(r.connection, r)
	call.Guard.StandIn = r.StandIn
	return r
}

// Close ends the reader's service.
func (r *Reader) Close() {
	r.library.readers.CompareAndDelete(r.connection, r)
	for _, drop := range r.shadows {
		_ = r.Guard.Conn.Exec(drop) // or it goes with the transaction that has failed
	}
	runtime.KeepAlive(r.copies)
	r.copies = nil
}

func (r *Reader) context() context.Context { return cmp.Or(r.Context, context.Background()) }

// locate returns the regular file that a name stands for, if the call may read it.
// Files are opened, and their surveys looked up, only by the path that it returns.
func (r *Reader) locate(name string) (version.File, error) {
	path, info, err := r.Guard.Readable(name)
	f := version.File{Name: name, Path: path}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = &duck.Error{Class: duck.IO, Cause: duck.MissingFile, Subject: name,
			Text: fmt.Sprintf("There is no file %q.", name)}
	case err == nil && !info.Mode().IsRegular():
		err = fmt.Errorf("%s is not a regular file", name)
	case err == nil:
		f.Stamp, err = version.Of(path)
	}
	return f, err
}

func (r *Reader) copier() textfile.Copier {
	return textfile.Copier{Dir: r.Guard.Instance.Config.UnlistedDir(), Cache: &r.library.surveys}
}

// mentions reports whether the statement, or a view or a macro that it uses, names a column.
func (r *Reader) mentions(column string) bool {
	return slices.ContainsFunc(r.parts, func(s sqltext.Statement) bool {
		return s.Has(column, sqltext.Identifier(column))
	})
}

// mayShow reports whether the statement may use a column of its files.
func (r *Reader) mayShow(column string) bool {
	stars, implied := r.written.Stars()
	return stars != nil || implied || r.written.Has("describe", "summarize", "table", "copy", "#") ||
		r.mentions(column) || len(r.parts) != 1
}

func unreadable(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s cannot be read: %w", name, err)
}

func pick[T any](all []T, places []int) []T {
	picked := make([]T, len(places))
	for i, place := range places {
		picked[i] = all[place]
	}
	return picked
}
