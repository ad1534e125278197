package formats

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"sync"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// maxWarnings bounds what one statement is told about its files.
const maxWarnings = 8

// errUnlikeHead fails a scan that meets a row unlike those that were surveyed.
var errUnlikeHead = errors.New("a row of the file is unlike those that were checked: the file may be changing, so run the statement again")

// Call is what a [Reader] needs of the call that it serves.
type Call struct {
	Guard *policy.Guard
	// Stopped is closed when the call is to stop.
	Stopped <-chan struct{}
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
	attempt

	mu       sync.Mutex
	warnings []string
}

// attempt is the state of one run of a statement.
type attempt struct {
	// written is the statement as it came, and edits are where it was rewritten.
	written sqltext.Statement
	edits   []edit
	// thorough has whole files surveyed, unless the statement only peeks.
	thorough bool
	// surprised says that the run before this one failed on a row beyond the head of a file.
	surprised bool
	// partial says that only the head of some file was surveyed, and mayLackColumns that this can fail the binding.
	partial, mayLackColumns bool
	// onTrial are the keys under which to note that the statement has passed its guards.
	onTrial map[string]version
	// beside maps the relative names in stored views to the files beside their database.
	beside    map[string]string
	besideDir string
	// failure is the error of a reader's binding, which DuckDB passes on only as text.
	failure error
}

// NewReader serves a call on its guard's connection, until it is closed.
func (l *Library) NewReader(call Call) *Reader {
	r := &Reader{Call: call, library: l, connection: call.Guard.Conn.ID()}
	l.readers.Store(r.connection, r)
	call.Guard.StandIns = r
	return r
}

// Close ends the reader's service.
func (r *Reader) Close() { r.library.readers.CompareAndDelete(r.connection, r) }

// callContext ends when a call is to stop.
type callContext struct {
	context.Context
	stopped <-chan struct{}
}

func (c callContext) Done() <-chan struct{} { return c.stopped }

func (c callContext) Err() error {
	select {
	case <-c.stopped:
		return context.Canceled
	default:
		return nil
	}
}

func (r *Reader) context() context.Context { return callContext{context.Background(), r.Stopped} }

// locate returns the regular file that a name stands for, if the call may read it.
func (r *Reader) locate(name string) (path string, v version, err error) {
	if moved, ok := r.beside[name]; ok {
		name = moved
	}
	path, info, err := r.Guard.Readable(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = &duck.Error{Class: duck.IO, Cause: duck.MissingFile, Subject: name, Text: fmt.Sprintf("There is no file %q.", name)}
	case err == nil && !info.Mode().IsRegular():
		err = fmt.Errorf("%s is not a regular file", name)
	case err == nil:
		v = versionOf(info)
	}
	return path, v, err
}

func (r *Reader) warn(warning string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case slices.Contains(r.warnings, warning):
	case len(r.warnings) < maxWarnings:
		r.warnings = append(r.warnings, warning)
	case len(r.warnings) == maxWarnings:
		r.warnings = append(r.warnings, "There is more to say of these files: describe each.")
	}
}

// Passed is told that the statement has run.
func (r *Reader) Passed() {
	for key, v := range r.onTrial {
		r.library.keep(key, v, passed{})
	}
}

// Warnings returns what the statement's caller should know of its files.
func (r *Reader) Warnings() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.warnings
}

// passed is the knowledge that a statement met no row unlike a file's head.
type passed struct{}

// readsThrough reports whether every value of a source's reading can be had. With
// guards that clears a whole file, and DuckDB does it far sooner than a survey would.
func (r *Reader) readsThrough(src *source, reading string, v version) bool {
	if r.surprised || src.Names == nil || r.beside != nil { // the reading would not name the same files aside
		return false
	}
	query := "SELECT count(COLUMNS(*)) FROM " + reading
	passes, _ := recall(r.library, r.Guard.Query.Dir+query, v, func(bool) bool { return true }, func() (bool, error) {
		err := r.Aside(func(c duck.Conn) error { return c.Exec(query) })
		return err == nil, r.context().Err()
	})
	return passes
}

// MayBeSurprise reports whether a statement may have failed on a row beyond those that were surveyed.
func (r *Reader) MayBeSurprise(err error) bool {
	class := duck.AsError(err).Class
	return r.partial && !r.thorough && r.failure == nil &&
		(class == duck.InvalidInput || class == duck.Conversion || (class == duck.Binder && r.mayLackColumns))
}

func (r *Reader) failWith(err error) error {
	r.failure = err
	return err
}

// wantsWhole reports whether even a large file is to be surveyed whole.
func (r *Reader) wantsWhole() bool { return r.thorough && !r.peeks() }

// peeks reports whether the statement is sure to read no more than the head of its one file.
func (r *Reader) peeks() bool {
	s := r.written
	if s.Is(0, "describe", "desc", "prepare") || (s.Is(0, "explain") && !s.Has("analyze", "analyse")) || s.Is(0, "create") && s.Is(s.Object(), "view") {
		return true
	}
	sources := s.FileSources()
	if len(sources) > 1 {
		return false
	}
	// Only the query that has the file matters, if that has a LIMIT. Otherwise the cap on the result may serve as one.
	scope, limit := sqltext.Span{To: s.Len()}, 0
	if query := r.Guard.Query; s.Kind == sqltext.Query && !s.Writes() && query.Delivery == nil {
		limit = query.MaxRows
	}
	for _, source := range sources {
		if at := s.Find(source.To, "limit"); at > 0 {
			if limit, _ = strconv.Atoi(s.Token(at + 1)); !s.Is(at+2, "", ")") {
				return false
			}
			for scope = (sqltext.Span{From: source.From, To: at}); scope.From > 0 && (!s.Is(scope.From-1, "(") || s.After(scope.From-1) <= at); {
				scope.From--
			}
		}
	}
	for i := scope.From; i < scope.To; i++ {
		isCall := s.Is(i+1, "(") && !s.Is(i, "from", "as", "select", "copy", "exclude", "replace", "columns", "cast", "try_cast", ",", "(") // it may aggregate
		isSource := len(sources) == 1 && i >= sources[0].From && i < sources[0].To
		if !isSource && (isCall || s.Is(i, readsOn...)) {
			return false
		}
	}
	return limit > 0 && limit <= peekRows
}

// readsOn are the words with which a query may read more rows than it gives.
var readsOn = []string{
	"where", "order", "group", "having", "join", "offset", "qualify", "distinct", "over", "sample", "tablesample", "summarize",
	"pivot", "unpivot", "union", "except", "intersect", "using",
}

// mayShow reports whether the statement may use a column of its files.
func (r *Reader) mayShow(column string) bool {
	s := r.written
	stars, implied := s.Stars()
	if column == "" || stars != nil || implied || s.Has("describe", "summarize", "using") || len(s.FileSources()) == 0 {
		return true
	}
	return s.Has(column, sqltext.Identifier(column)) || s.Has("#")
}
