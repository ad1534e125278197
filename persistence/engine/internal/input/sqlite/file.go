// Package sqlite reads the tables of a SQLite file, and never writes to it.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/system"
)

const magic = "SQLite format 3\x00"

// ErrNotSQLite is a file that does not start as SQLite's do.
var ErrNotSQLite = errors.New("it is not a SQLite database, or it is encrypted")

// header returns the start of a SQLite file, or nil.
func header(path string) []byte {
	file, err := system.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	start := make([]byte, 20)
	if _, err := io.ReadFull(file, start); err != nil || !strings.HasPrefix(string(start), magic) {
		return nil
	}
	return start
}

// Is reports whether a regular file is a SQLite database.
func Is(path string) bool { return header(path) != nil }

// File is an open database. It is for one goroutine.
type File struct {
	ctx context.Context
	db  *sql.DB
	// HasLog says that it is read through its write-ahead log, which keeps a
	// reader's rows as they were. Otherwise the file must not change while it is read:
	// SQLite's lock on it is lost whenever this process closes any descriptor of it.
	HasLog bool
}

// Open opens a database, all reading of which stops when ctx ends.
func Open(ctx context.Context, path string) (*File, error) {
	start := header(path)
	if start == nil {
		return nil, ErrNotSQLite
	}
	options := url.Values{"mode": {"ro"}, "_query_only": {"1"}, "_busy_timeout": {"400"}}
	f := &File{ctx: ctx}
	// In WAL mode even a reader makes two files beside the database, and leaves them there.
	// Without a log no program has it open, and the file alone is all of it.
	const walMode = 2
	_, err := os.Stat(path + "-wal")
	if f.HasLog = err == nil; !f.HasLog && start[18] == walMode {
		options.Set("immutable", "1")
	}
	path = "/" + strings.TrimPrefix(filepath.ToSlash(path), "/") // a drive letter must not be taken for a host
	f.db = sql.OpenDB(connector((&url.URL{Scheme: "file", Path: path, RawQuery: options.Encode()}).String()))
	return f, nil
}

// Close closes the file.
func (f *File) Close() { _ = f.db.Close() }

// texts runs a query whose columns are never NULL.
func (f *File) texts(query string, args ...any) (table [][]string, err error) {
	rows, err := f.db.QueryContext(f.ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	for err == nil && rows.Next() {
		row, targets := make([]string, len(names)), make([]any, len(names))
		for i := range row {
			targets[i] = &row[i]
		}
		err = rows.Scan(targets...)
		table = append(table, row)
	}
	return table, errors.Join(err, rows.Err())
}

// Table is a table or a view.
type Table struct {
	Name   string
	IsView bool
}

// Tables lists the user's tables and views.
func (f *File) Tables() ([]Table, error) {
	// The index of a full-text table is not marked as such where its module is missing. Its texts are in name_content.
	rows, err := f.texts(`SELECT name, type FROM pragma_table_list t
		WHERE schema = 'main' AND type <> 'shadow' AND name NOT LIKE 'sqlite\_%' ESCAPE '\' AND NOT EXISTS (
			SELECT 1 FROM sqlite_schema v WHERE v.rootpage = 0 AND v.type = 'table'
				AND t.name IN (v.name || '_config', v.name || '_data', v.name || '_docsize', v.name || '_idx'))
		ORDER BY name`)
	tables := make([]Table, len(rows))
	for i, row := range rows {
		tables[i] = Table{Name: row[0], IsView: row[1] == "view"}
	}
	return tables, err
}

// IsView reports whether a name is a view's.
func (f *File) IsView(name string) bool {
	rows, _ := f.texts("SELECT name FROM sqlite_schema WHERE type = 'view' AND name = ?", name)
	return rows != nil
}

// Count counts a table's rows.
func (f *File) Count(table string) (rows int64, err error) {
	err = f.db.QueryRowContext(f.ctx, "SELECT count(*) FROM "+sqltext.Identifier(table)).Scan(&rows)
	return rows, err
}

// Key is a primary key, or a foreign key if it has a Table.
type Key struct {
	Columns []string
	Table   string
	To      []string
}

// Keys returns a table's primary key, if it has one, and its foreign keys.
func (f *File) Keys(table string) ([]Key, error) {
	rows, err := f.texts(`SELECT -1, pk, name, '', '' FROM pragma_table_info(?1) WHERE pk
		UNION ALL
		SELECT id, seq, "from", "table",
			coalesce("to", (SELECT name FROM pragma_table_info(k."table") WHERE pk = k.seq + 1), 'rowid')
		FROM pragma_foreign_key_list(?1) k
		ORDER BY 1, 2`, table)
	var keys []Key
	for i, row := range rows {
		if i == 0 || row[0] != rows[i-1][0] {
			keys = append(keys, Key{Table: row[3]})
		}
		key := &keys[len(keys)-1]
		key.Columns = append(key.Columns, row[2])
		if key.Table != "" {
			key.To = append(key.To, row[4])
		}
	}
	return keys, err
}

// Rows is some columns of a table.
type Rows struct {
	// Values are the present row's: nil, int64, float64, string or []byte.
	Values []any

	rows    *sql.Rows
	targets []any
}

// Read starts to read columns of a table.
func (f *File) Read(table string, columns []Column) (*Rows, error) { return f.read(table, columns, "") }

func (f *File) read(table string, columns []Column, where string) (*Rows, error) {
	r := &Rows{Values: make([]any, len(columns))}
	selected := make([]string, len(columns))
	for i, column := range columns {
		// The + hides the declared type, by which the driver would turn all that is no date into the year 1.
		selected[i] = "+t." + sqltext.Identifier(column.Name)
		r.targets = append(r.targets, &r.Values[i])
	}
	var err error
	r.rows, err = f.db.QueryContext(f.ctx, fmt.Sprintf("SELECT %s FROM %s t%s", strings.Join(selected, ", "),
		sqltext.Identifier(table), where))
	return r, err
}

// Next moves to the next row, and returns [io.EOF] after the last.
func (r *Rows) Next() error {
	if r.rows.Next() {
		return r.rows.Scan(r.targets...)
	}
	if err := r.rows.Err(); err != nil {
		return err
	}
	return io.EOF
}

// Close stops reading.
func (r *Rows) Close() { _ = r.rows.Close() }
