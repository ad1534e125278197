package changes

import (
	"io/fs"
	"iter"
	"strings"
	"time"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/engine/internal/undolog"
)

// manifestFormat must change with the JSON of the types in this file, and with the bytes of a row.
const manifestFormat = 1

// manifest is what one commit of a change did. It is stored as JSON.
type manifest struct {
	Format int
	ID     task.ID
	Undoes task.ID `json:",omitempty"`
	Sealed time.Time
	Steps  []step
	// Changes counts those that the call has reported, up to and with this commit.
	Changes int
}

// step is one thing that a statement did. One of Rows, Objects and Files is set.
type step struct {
	Database database  `json:",omitzero"`
	Rows     *rowStep  `json:",omitempty"`
	Objects  []edit    `json:",omitempty"`
	Files    *fileStep `json:",omitempty"`
}

// database has a File unless it is fixed, since another may later be attached under its name.
type database struct {
	Name string
	File string `json:",omitempty"`
}

// path is a database, its schemas from the outermost, and a name in the last.
type path []string

// key is equal for paths that DuckDB takes for the same. It folds only ASCII letters.
func (p path) key() string {
	return strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, strings.Join(p, "\x00"))
}

func (p path) sql() string { return sqltext.Identifier(p...) }

func (p path) last() string { return p[len(p)-1] }

// beside returns the path of another name in the same schema.
func (p path) beside(name string) path { return append(p[:len(p)-1:len(p)-1], name) }

// table is a table and the columns that it stores.
type table struct {
	Path    path
	Columns []column
	// Generated has the places, among all columns, of the others.
	Generated []int `json:",omitempty"`
	// HidesRowID says that a column has the name rowid.
	HidesRowID bool `json:",omitempty"`
}

type column struct {
	Name, Type string
	Default    string `json:",omitempty"`
	NotNull    bool   `json:",omitempty"`
}

// rowSet is saved records of one table. See records.go.
type rowSet struct {
	table
	Section                 undolog.Section
	Removed, Added, Changed int64

	// head is the first records, and all and lost are sums of them all.
	head      head
	all, lost sum
}

type rowStep struct {
	Change task.Change
	rowSet
}

// edit is an object before and after a statement. One of them may be nil.
type edit struct {
	// Change is nil for an index or trigger that only went with its table.
	Change        *task.Change `json:",omitempty"`
	Before, After *object      `json:",omitempty"`
	// InPlace says that no value was lost, so that an ALTER can take it back.
	InPlace bool `json:",omitempty"`
}

// object is an entry of the catalog.
type object struct {
	Kind kind
	Path path
	// Table is the name of the table of an index or a trigger.
	Table          string `json:",omitempty"`
	SQL            string
	Comment        *string           `json:",omitempty"`
	ColumnComments map[string]string `json:",omitempty"`

	// Rows are all the rows of a table that was lost, and otherwise its first few.
	Rows *rowSet `json:",omitempty"`
	// Contents is a sum of what the statement put in a table: all its rows, or
	// the distinct values of the column that it added.
	Contents string `json:",omitempty"`

	oid   string
	count int64
}

// fileStep is a write to one file, or to the files below a folder.
type fileStep struct {
	Change task.Change
	// In is the folder that had its stage.
	In    string
	Edits []fileEdit

	// all and lost are sums of the new files, and of the old ones that were at risk.
	all, lost sum
}

type fileEdit struct {
	Path          string
	Before, After fileState
}

// fileState is a plain file, a symbolic link, a folder, or, if it is zero, nothing.
type fileState struct {
	Folder bool        `json:",omitempty"`
	Link   string      `json:",omitempty"`
	Hash   string      `json:",omitempty"`
	Mode   fs.FileMode `json:",omitempty"`
	Size   int64       `json:",omitempty"`
	// Head is the first lines of a file of text.
	Head string `json:",omitempty"`
	// Saved is the content, of a Before.
	Saved undolog.Section `json:",omitzero"`
}

// evidence is what shows one change: rows, and an edit of the catalog or edits of files.
type evidence struct {
	sets  []*rowSet
	edit  *edit
	files []fileEdit
}

// changes yields what the step reports.
func (s step) changes() iter.Seq2[task.Change, evidence] {
	return func(yield func(task.Change, evidence) bool) {
		switch {
		case s.Rows != nil:
			yield(s.Rows.Change, evidence{sets: []*rowSet{&s.Rows.rowSet}})
		case s.Files != nil:
			yield(s.Files.Change, evidence{files: s.Files.Edits})
		}
		for _, e := range s.Objects {
			shown := evidence{edit: &e}
			for _, o := range e.sides() {
				if o.Rows != nil {
					shown.sets = append(shown.sets, o.Rows)
				}
			}
			if e.Change != nil && !yield(*e.Change, shown) {
				return
			}
		}
	}
}

// sides returns those of Before and After that are set.
func (e edit) sides() []*object {
	switch {
	case e.Before == nil:
		return []*object{e.After}
	case e.After == nil:
		return []*object{e.Before}
	}
	return []*object{e.Before, e.After}
}
