// Package jsonfile finds the keys and types of all the objects in some JSON files, where DuckDB sees only a sample.
package jsonfile

import (
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/delimited"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/grid"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/readcall"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/textfile"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/version"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

const (
	// mixed is the type of a JSON value that is not always of one type, and unknown that of one which is always null.
	mixed   grid.Type = "JSON"
	unknown grid.Type = `"NULL"`
)

// EveryObject has DuckDB sample all there is.
var EveryObject = readcall.Options{"sample_size": "-1", "maximum_sample_files": "-1"}

// Files is what a survey found.
type Files struct {
	Texts   []textfile.Text
	Columns []readcall.Column
	// Strings are the columns that hold strings at the top level.
	Strings *grid.Table
	// Mixed names the columns that are text to DuckDB though they have numbers, and HasEmpty those that have "".
	Mixed    []string
	HasEmpty map[string]bool
	// Needs has the options without which DuckDB would guess.
	Needs readcall.Options
	// CanPin says that DuckDB reads the same values when it is told the columns, as when it finds them itself.
	CanPin bool
}

// Request is a call of a reader, such as read_json, whose files are to be surveyed.
type Request struct {
	Function string
	Files    []version.File
	Options  readcall.Options
	Copier   textfile.Copier
	// Lend lends a connection on which an error aborts no transaction.
	Lend func(use func(duck.Conn) error) error
}

// surveyor asks DuckDB about some files.
type surveyor struct {
	*Files
	conn               duck.Conn
	function, argument string
	given              readcall.Options
}

// Survey reads all of the files.
func Survey(ctx context.Context, r Request) (*Files, error) {
	s := surveyor{Files: &Files{HasEmpty: map[string]bool{}, Needs: readcall.Options{}, CanPin: true}}
	s.function = r.Function
	s.given = readcall.Options{"hive_partitioning": "false"}.Over(r.Options.Without("filename", "hive_types",
		"encoding"))
	var locations []string
	for _, f := range r.Files {
		var digest textfile.Text
		t, err := r.Copier.AsUTF8(ctx, f, r.Options, func(t textfile.Text) (err error) {
			// After a mark, DuckDB takes an array for one value.
			if t.Copy == nil && textfile.HasByteOrderMark(t.Start()) {
				return delimited.ErrNotUTF8
			}
			digest, err = digestOf(ctx, r.Copier, t)
			return err
		})
		if err != nil {
			return nil, err
		}
		if t, digest, err = s.keepDigits(ctx, r.Copier, t, digest); err != nil {
			return nil, err
		}
		defer runtime.KeepAlive(digest.Copy)
		if digest.Copy != nil {
			delete(s.given, "compression")
		}
		s.Texts, locations = append(s.Texts, t), append(locations, digest.Location())
	}
	s.argument = readcall.List(locations)
	return s.Files, r.Lend(func(c duck.Conn) error {
		s.conn = c
		return s.survey()
	})
}

// keepDigits returns a text and its digest, or copies of them in which the longest numbers are strings.
func (s surveyor) keepDigits(
	ctx context.Context, copier textfile.Copier, t, digest textfile.Text,
) (_, _ textfile.Text, _ error) {
	keys, err := quoteLongNumbers(ctx, digest, io.Discard)
	if keys == nil || err != nil {
		return t, digest, err
	}
	s.Mixed = append(s.Mixed, keys...)
	quoted, err := copier.Write(t.Name, func(to io.Writer) error {
		_, err := quoteLongNumbers(ctx, t, to)
		return err
	})
	if err != nil {
		return t, digest, err
	}
	t.Copy = quoted
	digest, err = digestOf(ctx, copier, t)
	return t, digest, err
}

// digestOf checks that a text is UTF-8, and returns one with the same keys and types: itself, or a shorter copy.
func digestOf(ctx context.Context, copier textfile.Copier, t textfile.Text) (textfile.Text, error) {
	const smallFile = 512 << 10
	if t.Size >= smallFile || t.Compression != "" {
		digest, err := copier.Write(t.Name, func(to io.Writer) error { return delimited.DigestJSON(ctx, t.Open, to) })
		if !errors.Is(err, delimited.ErrNoDigest) {
			t.Copy = digest
			return t, err
		}
	}
	return t, delimited.CheckUTF8(ctx, t.Open)
}

func (s surveyor) read(more readcall.Options) string {
	return "FROM system.main." + more.Over(s.Needs.Over(s.given)).Call(s.function, s.argument)
}

func (s surveyor) describe(more readcall.Options) (columns []readcall.Column, err error) {
	rows, err := s.conn.Texts("SELECT column_name, column_type FROM (DESCRIBE " + s.read(more.Over(EveryObject)) + ")")
	for _, row := range rows {
		columns = append(columns, readcall.Column{Name: row[0], Type: grid.Type(row[1])})
	}
	return columns, err
}

func (s surveyor) survey() (err error) {
	if s.Columns, err = s.describe(nil); err != nil {
		return err
	}
	isUnkeyed := len(s.Columns) == 1 && s.Columns[0].Name == "json"
	switch {
	case slices.ContainsFunc(s.Columns, s.mayBeRenamed):
		s.CanPin = false
	case isUnkeyed, slices.ContainsFunc(s.Columns, hasNestedDate), slices.ContainsFunc(s.Columns, mayHaveEmptyKey):
		err = s.checkPinning()
	}
	if err == nil && s.CanPin {
		err = s.unmix()
	}
	if err != nil {
		return err
	}
	err = s.surveyStrings()
	for i, c := range s.Columns {
		s.Columns[i].Type = retyped(c.Type, unknown)
	}
	return err
}

func hasNestedDate(c readcall.Column) bool {
	return !c.Type.IsDate() && sqltext.One(string(c.Type)).Has("date", "timestamp")
}

// mayHaveEmptyKey reports whether a column has a name that DuckDB gives to the key "", such as C0.
func mayHaveEmptyKey(c readcall.Column) bool {
	number, ok := strings.CutPrefix(c.Name, "C")
	return ok && sqltext.IsNumber(number)
}

// mayBeRenamed reports whether a column has a name such as ID_1, which DuckDB gives to
// the key ID beside a key id. Told that name, DuckDB would look for a key that no object has.
func (s surveyor) mayBeRenamed(c readcall.Column) bool {
	at := strings.LastIndexByte(c.Name, '_')
	if at < 0 || !sqltext.IsNumber(c.Name[at+1:]) {
		return false
	}
	return slices.ContainsFunc(s.Columns, func(other readcall.Column) bool {
		return other.Name != c.Name[:at] && strings.EqualFold(other.Name, c.Name[:at])
	})
}

// checkPinning finds out whether DuckDB reads the same when it is told the columns. It may not, as it then
// expects objects and knows only ISO dates. Nested dates whose order it would have to guess stay text.
func (s surveyor) checkPinning() (err error) {
	digest := func(more readcall.Options) string {
		// An error is another reading.
		text, _ := s.conn.Text("SELECT hash(list(t::VARCHAR))::VARCHAR FROM (" + s.read(more) + " LIMIT 100) t")
		return text
	}
	own := digest(EveryObject)
	if s.CanPin = digest(readcall.Options{"columns": readcall.ColumnsOption(s.Columns)}) == own; s.CanPin ||
		s.given.Has("dateformat", "timestampformat") {
		return nil
	}
	for _, format := range []string{"%m-%d-%y", "%d-%m-%y", "%y-%m-%d", "%m-%d-%Y", "%d-%m-%Y"} {
		other := readcall.Options{"dateformat": sqltext.Literal(format)}.Over(EveryObject)
		if columns, _ := s.describe(other); slices.Equal(columns, s.Columns) && digest(other) != own {
			s.Needs = readcall.Options{"dateformat": "'%Y-%m-%dT%H:%M:%S'", "timestampformat": "'%Y-%m-%dT%H:%M:%S'"}
			s.Columns, err = s.describe(nil)
			s.CanPin = digest(readcall.Options{"columns": readcall.ColumnsOption(s.Columns)}) == digest(EveryObject)
			return err
		}
	}
	return nil
}

// nestedInText matches the start of a JSON string that has the text of an object or an array.
const nestedInText = `"[\[{]([\[\]{}\\0-9-]|true|false|null)`

// unmix makes text of the values that are strings in some objects and numbers in others.
// As JSON a string would keep its quotes, and match no pattern. Values that may be objects or arrays stay JSON.
func (s surveyor) unmix() error {
	for i, c := range s.Columns {
		plain := readcall.Column{Name: c.Name, Type: retyped(retyped(c.Type, unknown), mixed)}
		if plain.Type == retyped(c.Type, unknown) {
			continue
		}
		name := sqltext.Identifier(c.Name)
		nested, err := s.conn.Text(`SELECT 'yes' ` +
			s.read(readcall.Options{"columns": readcall.ColumnsOption([]readcall.Column{plain})}) +
			` WHERE regexp_matches(to_json(` + name + `), ` + sqltext.Literal(nestedInText) + `) LIMIT 1`)
		if err != nil {
			return err
		} else if nested == "" {
			s.Columns[i], s.Mixed = plain, append(s.Mixed, c.Name)
		}
	}
	return nil
}

func (s surveyor) surveyStrings() error {
	var (
		columns []readcall.Column
		cells   []grid.Cell
	)
	for _, c := range s.Columns {
		hasPlainName := c.Name != "" && strings.TrimSpace(c.Name) == c.Name
		if (c.Type == grid.Varchar || c.Type.IsDate()) && s.CanPin && hasPlainName {
			columns, cells = append(columns, readcall.Column{Name: c.Name, Type: grid.Varchar}),
				append(cells, grid.Cell{Text: c.Name})
		}
	}
	survey := grid.Survey{Header: grid.AlwaysFirstRow, KeepRows: true, Typed: true}
	defer func() { s.Strings = survey.Finish() }()
	if columns == nil {
		return nil
	}
	survey.Add(1, cells)
	prepared, err := s.conn.Prepare(s.read(readcall.Options{"columns": readcall.ColumnsOption(columns)}))
	if err != nil {
		return err
	}
	defer prepared.Close()
	rows, err := prepared.Stream()
	if err != nil {
		return err
	}
	defer rows.Close()
	for vectors, number := make([]duck.Vector, len(cells)), 1; rows.Next(); {
		for i := range vectors {
			vectors[i] = rows.Column(i)
		}
		for row := range rows.Size() {
			for i, vector := range vectors {
				cells[i].Text = ""
				if vector.Valid(row) {
					cells[i].Text = unsafe.String(unsafe.SliceData(vector.Bytes(row)), len(vector.Bytes(row)))
					if cells[i].Text == "" {
						s.HasEmpty[columns[i].Name] = true
					}
				}
			}
			number++
			survey.Add(number, cells)
		}
	}
	return rows.Err()
}

// retyped returns a type with VARCHAR in the place of another, at any depth.
func retyped(t, other grid.Type) grid.Type {
	tokens := sqltext.One(string(t))
	for i := range tokens.Len() {
		if grid.Type(tokens.Token(i)) == other && tokens.Is(i+1, "", ",", ")", "[") {
			tokens.Replace(i, i+1, string(grid.Varchar))
			t = grid.Type(tokens.SQL())
		}
	}
	return t
}
