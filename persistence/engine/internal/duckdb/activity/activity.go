// Package activity notes which tables have been read, written and renamed since some state of a database.
//
// It saves a comparison of two states from reading the tables that cannot differ, and tells a rename
// from a drop and a create. Its file has a line of JSON for each fact. A write is noted before it commits, so the
// file may say too much, and never too little.
package activity

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"

	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/system"
)

// Activity is what has been done. The zero value has nothing done.
type Activity struct {
	// Unknown says that anything may have been written.
	Unknown bool
	// Defined says that some object has been created, altered or dropped.
	Defined bool
	// Read has the last part of each name that was used as a table or called, folded. ReadAny says that
	// some were not known.
	Read    map[string]bool
	ReadAny bool

	written, rebuilt map[string]bool
	renames          []rename
}

// fact is a line of the file. Paths leave out the database.
type fact struct {
	Unknown bool        `json:",omitempty"`
	Defined bool        `json:",omitempty"`
	Read    string      `json:",omitempty"`
	ReadAny bool        `json:",omitempty"`
	Wrote   stored.Path `json:",omitempty"`
	Rebuilt stored.Path `json:",omitempty"`
	Renamed *rename     `json:",omitempty"`
}

// rename gives a table, or else one of its columns, another name.
type rename struct {
	Table  stored.Path
	Column string `json:",omitempty"`
	To     string
}

// Load reads a file. One that does not exist has nothing done, and without a path nothing is known.
func Load(path string) *Activity {
	content, err := system.ReadFile(path)
	a := &Activity{
		Unknown: path == "" || (err != nil && !errors.Is(err, fs.ErrNotExist)),
		Read:    map[string]bool{}, written: map[string]bool{}, rebuilt: map[string]bool{},
	}
	for line := range bytes.Lines(content) {
		var f fact
		if len(bytes.TrimSpace(line)) > 0 && json.Unmarshal(line, &f) != nil {
			f = fact{Unknown: true}
		}
		a.add(f)
	}
	return a
}

func (a *Activity) add(f fact) {
	a.Unknown, a.Defined, a.ReadAny = a.Unknown || f.Unknown, a.Defined || f.Defined, a.ReadAny || f.ReadAny
	switch {
	case f.Read != "":
		a.Read[f.Read] = true
	case f.Wrote != nil:
		a.written[f.Wrote.Key()] = true
	case f.Rebuilt != nil:
		a.rebuilt[f.Rebuilt.Key()] = true
	case f.Renamed != nil && len(f.Renamed.Table) == 0: // only damage leaves it out
		a.Unknown = true
	case f.Renamed != nil:
		a.renames = append(a.renames, *f.Renamed)
		if r := f.Renamed; r.Column == "" {
			a.rebuilt[append(r.Table.Parent(), r.To).Key()] = a.rebuilt[r.Table.Key()]
		}
	}
}

// MayHaveWritten reports whether the table at a path may have other rows or columns.
func (a *Activity) MayHaveWritten(table stored.Path) bool {
	return a.Unknown || a.written[table[1:].Key()]
}

// Rebuilt reports whether the table at a path was made afresh.
func (a *Activity) Rebuilt(table stored.Path) bool { return a.rebuilt[table[1:].Key()] }

// Moment is a point in the activity. The zero value is its start.
type Moment int

// Now returns the end of the activity.
func (a *Activity) Now() Moment { return Moment(len(a.renames)) }

// Follow returns the path that a table has come to have since a moment, and the name that one of its columns has.
func (a *Activity) Follow(since Moment, table stored.Path, column string) (stored.Path, string) {
	for _, r := range a.renames[min(since, a.Now()):] {
		switch {
		case r.Table.Key() != table[1:].Key():
		case r.Column == "":
			table = append(table.Parent(), r.To)
		case sqltext.Fold(r.Column) == sqltext.Fold(column):
			column = r.To
		}
	}
	return table, column
}
