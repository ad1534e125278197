package notebook

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/persistence/notes"
)

// Database is a back end, with the rights of one call.
type Database interface {
	// Home is where a name lies that has no database or schema, outside any session.
	Home() Schema
	// Columns returns those of a table or a view. Bind checks that SQL is one query that
	// reads, and binds it without running it. Both give up after limit, unless that is zero.
	Columns(table []string, limit time.Duration) ([]string, error)
	Bind(sql string, limit time.Duration) error
	// File returns the real path of a file or a folder. The error is [fs.ErrNotExist] only if the call may know that.
	File(name string) (path string, err error)
}

// Schema names one, with its database.
type Schema struct{ Database, Name string }

// Book is the notes of a folder, as one call sees them.
type Book struct {
	*index
	library *Library
	folder  notes.Folder
	request *op.Request
	db      Database

	home    *Schema
	checker checker
}

// Open returns the notes of a request, as they are now.
func (l *Library) Open(request *op.Request, db Database) *Book {
	return l.book(request, db, l.read(request, true))
}

func (l *Library) read(request *op.Request, exact bool) *index {
	if request.Notes.Dir == "" {
		return &index{Contents: &notes.Contents{}}
	}
	return l.shelf(notes.Folder(request.Notes.Dir)).read(exact)
}

func (l *Library) book(request *op.Request, db Database, x *index) *Book {
	folder := notes.Folder(request.Notes.Dir)
	return &Book{index: x, library: l, folder: folder, request: request, db: db, checker: checker{db: db}}
}

func (b *Book) mayRead(e *entry) bool { return e.IsSeenBy(b.request.Rights.Caller.Account()) }

// sees also hides a note on a file that is out of the call's reach.
func (b *Book) sees(e *entry) bool {
	switch {
	case !b.mayRead(e):
		return false
	case e.file == "":
		return true
	}
	_, err := b.db.File(e.file)
	return err == nil || errors.Is(err, fs.ErrNotExist)
}

// shown returns an entry as the client would name its subject.
func (b *Book) shown(e *entry) op.Note {
	shown := e.Shown()
	if e.file != "" {
		shown.About, _ = layout.Below(layout.RealPath(b.request.Rights.Dir), e.file)
	}
	return shown
}

// Page is some notes, as members of a result object. Its zero value has none.
type Page struct {
	Notes []op.Note `json:"notes,omitempty"`
	// More counts those for which there was no room.
	More int `json:"moreNotes,omitempty"`
}

// Size is how many characters it adds to a result.
func (p Page) Size() int { return utf8.RuneCount(p.members()) }

// AddTo returns a result object with the page at its end.
func (p Page) AddTo(result []byte) []byte {
	if members := p.members(); members != nil && result != nil {
		return slices.Concat(result[:len(result)-1], members, []byte("}"))
	}
	return result
}

func (p Page) members() []byte {
	if len(p.Notes) == 0 && p.More == 0 {
		return nil
	}
	object := op.Marshal(p)
	object[0] = ','
	return object[:len(object)-1]
}

// room is how many characters of a result notes may take.
func (b *Book) room() int {
	const withoutCap = 64 << 10
	if b.request.Caps.Chars == 0 {
		return withoutCap
	}
	return b.request.Caps.Chars / 4
}

// fitting returns the first entries, as many as a result with so many spare characters has room for.
// One that is too long for any result is taken alone, to be clipped.
func (b *Book) fitting(entries []*entry, spare int) (fit []*entry) {
	const leastClipped, closing = 400, len(`,"notes":[],"moreNotes":1000`)
	room := min(spare, b.room()) - closing
	for _, e := range entries {
		size := utf8.RuneCount(op.Marshal(b.shown(e))) + len(`,"unchecked":true,`)
		canClip := fit == nil && spare >= b.room() && room >= leastClipped
		if size > room && !canClip {
			break
		}
		fit, room = append(fit, e), room-size
	}
	return fit
}

// page returns some entries that fit, of so many in all, each checked for being stale.
func (b *Book) page(entries []*entry, total int) Page {
	p := Page{More: total - len(entries)}
	for _, e := range entries {
		p.Notes = append(p.Notes, b.checked(e))
	}
	for shrinks := len(p.Notes) == 1; shrinks && p.Size() > b.room(); {
		shrinks = shorten(&p.Notes[0])
	}
	return p
}

// shorten clips the longest part of a note, and reports whether that has left it shorter.
func shorten(n *op.Note) bool {
	const mark = "…[clipped]"
	longest := slices.MaxFunc([]*string{&n.Text, &n.SQL, &n.About, &n.By},
		func(a, b *string) int { return len(*a) - len(*b) })
	before := len(*longest)
	runes := []rune(strings.TrimSuffix(*longest, mark))
	*longest = string(runes[:len(runes)*9/10]) + mark
	return len(*longest) != before
}

func (b *Book) checked(e *entry) op.Note {
	shown := b.shown(e)
	shown.Stale, shown.Unchecked = b.checker.isStale(e)
	return shown
}

func (b *Book) pageOf(entries []*entry) Page {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return !b.sees(e) })
	return b.page(b.fitting(entries, b.room()), len(entries))
}

// Overview returns the notes on the whole database, and as many of the others as fit.
func (b *Book) Overview() Page {
	return b.pageOf(slices.Concat(b.onDatabase,
		slices.DeleteFunc(slices.Clone(b.all), func(e *entry) bool { return e.About == "" })))
}

// OnTable returns the notes on a table and on its columns, also on those that it no longer has.
func (b *Book) OnTable(path ...string) Page {
	return b.pageOf(b.touchedBy(Use{Table: path, AllColumns: true}))
}

// OnFile returns the notes on a file, a folder or a pattern, as the client has named it.
func (b *Book) OnFile(name string) Page { return b.pageOf(b.touchedFiles(name)) }

// Found is a note that fits a search.
type Found struct {
	Score float64
	entry *entry
}

// Search returns the notes whose subject and text have a score above zero.
func (b *Book) Search(score func(about, text string) float64) (found []Found) {
	for _, e := range b.all {
		if !b.mayRead(e) {
			continue
		}
		if fit := score(b.shown(e).About, e.Text); fit > 0 && b.sees(e) {
			found = append(found, Found{fit, e})
		}
	}
	return found
}

// Show returns a note that was found, checked for being stale, and clipped if it alone is too long.
func (b *Book) Show(found Found) op.Note { return b.page([]*entry{found.entry}, 1).Notes[0] }

// Warnings says that files of the folder are no notes. What is wrong with them could quote another user's.
func (b *Book) Warnings() []string {
	if len(b.Problems) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Damaged files in the folder of notes are left out: %d. "+
		"A person can see why with duckherd notes.", len(b.Problems))}
}

// List answers an [op.ListNotes].
func (b *Book) List() []byte {
	b.checker.isPatient = true
	list := op.NoteList{Folder: string(b.folder), Notes: []op.Note{}, Problems: b.Problems}
	for _, e := range b.all {
		shown := b.checked(e)
		shown.Created = e.Created
		list.Notes = append(list.Notes, shown)
	}
	slices.SortFunc(list.Notes, func(x, y op.Note) int {
		return cmp.Or(cmp.Compare(x.About, y.About), x.Created.Compare(y.Created), cmp.Compare(x.ID, y.ID))
	})
	return op.Marshal(list)
}
