package notebook

import (
	"errors"
	"math"
	"slices"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/encode"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/notes"
)

// Delivery gathers the notes that go with the result of one call. A nil one has none to take.
type Delivery struct {
	book *Book
	// due are the entries on what the call has touched, and claimed those of them that its result has.
	due, claimed []*entry
	// nearby are those on other columns of its tables. No query can name a column that is
	// gone, so such a note is due too.
	nearby []*entry
}

// Deliver returns the delivery of a request, or nil if its client has had every note.
func (l *Library) Deliver(request *op.Request, db Database) *Delivery {
	if !request.Notes.Deliver {
		return nil
	}
	x := l.read(request, false)
	if len(x.all) == 0 {
		return nil
	}
	d := &Delivery{book: l.book(request, db, x)}
	if d.unsent(x.all, 1) == nil {
		return nil
	}
	d.due = d.unsent(x.onDatabase, notes.MaxNotes)
	return d
}

func (d *Delivery) client() string { return d.book.request.Rights.Caller.ID }

func (d *Delivery) unsent(entries []*entry, limit int) []*entry {
	return d.book.library.sent.Unsent(d.client(), entries, limit, d.book.mayRead)
}

// Named returns what a statement names that may have notes. It does not look into views or macros.
func (d *Delivery) Named(statement sqltext.Statement) []Use { return d.book.namedIn(statement) }

// Touch notes what the call uses.
func (d *Delivery) Touch(uses []Use) {
	for _, use := range uses {
		d.due = append(d.due, d.unsent(d.book.touchedBy(use), notes.MaxNotes)...)
		if use.Table == nil || use.AllColumns {
			continue
		}
		now := d.book.library.definitions.Load()
		onTable := d.book.touchedBy(Use{Table: use.Table, AllColumns: true})
		onTable = slices.DeleteFunc(onTable, func(e *entry) bool { return e.boundAt.Load() == now })
		d.nearby = append(d.nearby, d.unsent(onTable, notes.MaxNotes)...)
	}
}

// findOrphans makes the nearby entries due whose columns are gone.
func (d *Delivery) findOrphans() {
	now := d.book.library.definitions.Load()
	for _, e := range d.nearby {
		if err := d.book.checker.bindSubject(e); err == nil || errors.Is(err, errNoTime) {
			e.boundAt.Store(now)
		} else {
			d.due = append(d.due, e)
		}
	}
	d.nearby = nil
}

// holdBack keeps the notes on what a write redefines for a later result. Whether they
// are stale can be seen only once it has committed.
func (d *Delivery) holdBack(write *op.Write) {
	for _, table := range redefined(write) {
		d.due = slices.DeleteFunc(d.due, func(e *entry) bool { return slices.Contains(d.book.byTable[table], e) })
	}
}

// TakeFor returns the notes for a result, and makes room for them in its rows, which may be nil.
// Those that have no room come with a later result. uncommitted is what the call is about to
// commit, or nil. [Delivery.End] must follow.
func (d *Delivery) TakeFor(rows *encode.Result, uncommitted *op.Write) Page {
	if d == nil {
		return Page{}
	}
	d.findOrphans()
	d.holdBack(uncommitted)
	switch {
	case len(d.due) == 0:
		return Page{}
	case rows == nil:
		return d.take(math.MaxInt)
	}
	page := d.take(rows.Spare())
	rows.Reserve(page.Size())
	return page
}

func (d *Delivery) take(spare int) Page {
	slices.SortFunc(d.due, func(a, b *entry) int { return a.place - b.place })
	due := slices.DeleteFunc(slices.Compact(d.due), func(e *entry) bool { return !d.book.sees(e) })
	fit := d.book.fitting(due, spare)
	d.due, d.claimed = nil, d.book.library.sent.Claim(d.client(), fit)
	if d.claimed == nil {
		return Page{}
	}
	return d.book.page(d.claimed, len(d.claimed)+len(due)-len(fit))
}

// End says whether the client gets the result. If not, its notes are still to be sent.
func (d *Delivery) End(isSent bool) {
	switch {
	case d == nil || d.claimed == nil:
		return
	case isSent:
		d.book.library.sent.Save(d.client(), d.claimed)
	default:
		d.book.library.sent.Release(d.client(), d.claimed)
	}
	d.claimed = nil
}
