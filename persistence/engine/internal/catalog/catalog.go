// Package catalog answers the tools that ask what data there is, within a
// client's caps. What it knows comes from a [Source], so that it serves any back end.
package catalog

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/catalog/probe"
	"github.com/duckherd/duckherd/persistence/engine/internal/notebook"
)

// Source is a back end's catalog.
type Source interface {
	// Databases returns the current one first.
	Databases() ([]Database, error)
	// Objects returns the tables and views of a database, or of all if it is "".
	// It may leave out those that the inquiry cannot mean.
	Objects(database string) ([]*Object, error)
	// FillColumns, FillKeys and FillCounts complete objects, as far as the back end can.
	FillColumns([]*Object) error
	FillKeys([]*Object) error
	FillCounts([]*Object) error
	// FillStoredColumns is FillColumns, but opens no file to see whether a view's columns still hold.
	FillStoredColumns([]*Object) error
	// Profile looks into the rows of an object whose count has been filled in.
	Profile(*Object) (Profile, error)
	// Macros returns the user's own, those of the current database first.
	Macros() ([]Macro, error)
	// Probe is a [probe.Ask]. It is called only about objects that are [Object.IsLocal].
	Probe(sql string, limit time.Duration) ([][]json.RawMessage, error)
	// Listing names what to query for all the "databases", "tables" or "columns".
	Listing(of string) string
	// Gaps has a sentence for each part of the catalog that could not be read.
	Gaps() []string
}

// Database is an attached database.
type Database struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Schemas are the names of its schemas, as [Object.Schema] has them.
	Schemas []string `json:"-"`
	// Scratch says that its tables are listed with those of the current database.
	Scratch bool `json:"-"`
}

// Object is a table or a view.
type Object struct {
	// Schema is the path of a nested schema, and OwnSchema the last part of that.
	Database, Schema, OwnSchema string
	Name, Comment               string
	IsView                      bool
	// InDatabase and InSchema say that it is in the current ones.
	InDatabase, InSchema bool
	// From is its shortest name in SQL.
	From string
	// SQL is the definition of a view, if it is known.
	SQL string
	// IsLocal says that its rows may be probed, as that puts no load on another server.
	// Size is then about how many there are, or [probe.Unknown].
	IsLocal bool
	Size    int64

	Count
	Columns []Column
	Keys    []Key
}

func (o *Object) kind() string {
	if o.IsView {
		return "view"
	}
	return "table"
}

// Count is a number of rows, if that is known.
type Count struct {
	Rows      *int64 `json:"rowCount,omitempty"`
	Estimated bool   `json:"estimated,omitempty"`
}

// Column is a column as it is declared.
type Column struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Comment  string `json:"comment,omitempty"`
	Nullable bool   `json:"-"`
}

// Key is a constraint that tells how tables join.
type Key struct {
	// Kind is "primary", "unique" or "foreign".
	Kind    string   `json:"kind,omitempty"`
	Columns []string `json:"columns"`
	// Table is the [Object.From] of the table that a foreign key refers to, and References its columns.
	Table      string   `json:"table,omitempty"`
	References []string `json:"references,omitempty"`
}

// Profile is what the rows of a table or a file are like.
type Profile struct {
	Count
	Columns []Statistics
	Sample  [][]json.RawMessage
	// Sampled is how many rows the statistics were taken from, if that was not all.
	Sampled  int64
	Warnings []string
}

// Statistics describes a column's values. Those that were not taken are nil.
type Statistics struct {
	Name     string          `json:"name"`
	Type     string          `json:"type"`
	Nulls    *int64          `json:"nulls"`
	Distinct *int64          `json:"distinct"`
	Min      json.RawMessage `json:"min"`
	Max      json.RawMessage `json:"max"`
	Comment  string          `json:"comment,omitempty"`
	// Values are all but NULL, if they are few. ValuesEstimated says that they come from a sample.
	Values          []probe.Count `json:"values,omitempty"`
	ValuesEstimated bool          `json:"valuesEstimated,omitempty"`
}

// answerer answers one inquiry.
type answerer struct {
	Source
	caps
	op.CatalogRequest
	// files is nil for a back end that reads none.
	files *Files
	notes *notebook.Book
}

// Answer returns the result object for a request, within some caps. files may be nil.
func Answer(
	request op.CatalogRequest, within op.Caps, source Source, files *Files, notes *notebook.Book,
) (json.RawMessage, error) {
	a := answerer{source, caps(within), request, files, notes}
	switch a.Tool {
	case op.ListDatabases:
		return a.listDatabases()
	case op.ListTables:
		return a.listTables()
	case op.ListColumns:
		return a.listColumns()
	case op.SearchCatalog:
		return a.search()
	case op.ListNames:
		return a.listNames()
	case op.DescribeTable:
		a.files = nil
		return a.describe()
	}
	if strings.TrimSpace(a.Name) == "" {
		return a.withNotes(notes.Overview(), answerer.overview)
	}
	return a.describe()
}

// withNotes returns an answer with some notes, for which it leaves room.
func (a answerer) withNotes(
	page notebook.Page, answer func(answerer) (json.RawMessage, error),
) (json.RawMessage, error) {
	if a.Chars > 0 {
		a.Chars = max(a.Chars-page.Size(), 1)
	}
	result, err := answer(a)
	if err != nil {
		return nil, err
	}
	return page.AddTo(result), nil
}

// withGaps adds what the source could not read to what the caps left out.
func (a answerer) withGaps(c cut) cut {
	gaps := a.Gaps()
	c.Truncated = c.Truncated || len(gaps) > 0
	return c.with(gaps...)
}

func notFound(format string, args ...any) error {
	return &op.QueryError{Type: "CatalogException", Message: fmt.Sprintf(format, args...)}
}
