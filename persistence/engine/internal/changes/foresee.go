package changes

import (
	"maps"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// foresee works out the edits of the statements that scripts have thousands of:
// one that creates a table, drops one, or comments on one. That spares listing
// the catalog before and after each. It leaves any other statement to those listings.
func (w *catalogWatch) foresee(s sqltext.Statement) error {
	switch isTable := s.Is(s.Object(), "table"); {
	case s.Is(0, "create") && isTable:
		return w.foreseeCreate(s)
	case s.Is(0, "drop") && isTable && !s.Is(s.Len()-1, "cascade"):
		return w.foreseeDrop(s.Targets()[0])
	case s.Is(0, "comment") && s.Is(2, "table", "column") && s.Is(s.Len()-2, "is"):
		return w.foreseeComment(s)
	}
	return nil
}

func (w *catalogWatch) foreseeCreate(s sqltext.Statement) error {
	r := w.recorder
	place, err := r.locate(s.Targets()[0], true)
	if err != nil || place == nil || place[0] == "temp" || place[0] == r.Scratch {
		return err
	}
	made := &object{Kind: tableKind, Path: place}
	if s.Is(1, "or") || s.Is(s.Object()+1, "if") {
		if err := r.know(); err != nil {
			return err
		}
		if r.known[made.key()] != nil || r.known[(&object{Kind: viewKind, Path: place}).key()] != nil {
			if !s.Is(1, "or") {
				w.foreseen = []edit{}
			}
			return nil
		}
	}
	w.foreseen, w.empty = []edit{{After: made}}, !w.selects
	return nil
}

func (w *catalogWatch) foreseeDrop(name path) error {
	r := w.recorder
	table, err := r.knownTable(name)
	if err == nil && table == nil && r.known != nil {
		for _, o := range r.known {
			if o.Kind == tableKind && strings.EqualFold(o.Path.last(), name.last()) {
				return nil
			}
		}
		w.foreseen = []edit{} // it is TEMP, or there is none
	}
	if err != nil || table == nil || table.SQL == "" {
		return err
	}
	edits := []edit{{Before: table}}
	for _, o := range r.known {
		if o.Kind == sequenceKind { // it may belong to the table, and go with it
			return nil
		}
		if o.Table != "" && o.owner().key() == table.Path.key() {
			edits = append(edits, edit{Before: new(*o)})
		}
	}
	slices.SortFunc(edits[1:], func(a, b edit) int { return slices.Compare(a.Before.Path, b.Before.Path) })
	w.foreseen = edits
	return w.save(table)
}

func (w *catalogWatch) foreseeComment(s sqltext.Statement) error {
	name, field := path(s.Targets()[0]), ""
	if s.Is(2, "column") {
		name, field = name[:len(name)-1], name.last()
	}
	text, isSet := s.String(s.Len() - 1)
	if len(name) == 0 || (!isSet && !s.Is(s.Len()-1, "null")) {
		return nil
	}
	before, err := w.recorder.knownTable(name)
	if err != nil || before == nil {
		return err
	}
	after := new(*before)
	if field == "" {
		if after.Comment = nil; isSet {
			after.Comment = &text
		}
	} else {
		t, err := w.recorder.lookUp(before.Path.sql())
		at := slices.IndexFunc(t.Columns, func(c column) bool { return path{c.Name}.key() == path{field}.key() })
		if err != nil || at < 0 {
			return err
		}
		after.ColumnComments = map[string]string{}
		maps.Copy(after.ColumnComments, before.ColumnComments)
		if after.ColumnComments[t.Columns[at].Name] = text; !isSet {
			delete(after.ColumnComments, t.Columns[at].Name)
		}
	}
	w.foreseen, w.alters = []edit{{Before: before, After: after, InPlace: true}}, true
	return nil
}

// locate asks DuckDB which table a name means in a DROP, or in a CREATE, which
// does not search beyond the first schema of the search path.
func (r *Recorder) locate(name path, creates bool) (path, error) {
	probe := "DROP TABLE IF EXISTS " + name.sql()
	if creates {
		probe = "CREATE OR REPLACE TABLE " + name.sql() + " (n INTEGER)"
	}
	p, err := r.plan(probe)
	return p.target(), err
}

// know lists the catalog, unless only foreseen statements have changed it since it was.
func (r *Recorder) know() error {
	if r.known != nil {
		return nil
	}
	objects, err := r.list(withComments)
	if err == nil {
		r.known = objects.byKey()
	}
	return err
}

// knownTable returns a copy of the table that a name means, or nil.
func (r *Recorder) knownTable(name path) (*object, error) {
	place, err := r.locate(name, false)
	if err != nil || place == nil {
		return nil, err
	}
	if err := r.know(); err != nil {
		return nil, err
	}
	if o := r.known[(&object{Kind: tableKind, Path: place}).key()]; o != nil {
		return new(*o), nil
	}
	return nil, nil
}

// noteForeseen keeps what is known of the catalog true after some edits.
func (r *Recorder) noteForeseen(edits []edit) {
	for _, e := range edits {
		if e.After == nil {
			delete(r.known, e.Before.key())
			continue
		}
		if r.known != nil {
			r.known[e.After.key()] = new(*e.After)
		}
		if e.After.SQL == "" {
			r.undefined = append(r.undefined, e.sides()...)
		}
	}
}

// define gives the tables that were foreseen their SQL, from a listing made before anything has altered them.
func (r *Recorder) define(listed catalog) {
	if r.undefined == nil {
		return
	}
	byKey := listed.byKey()
	for _, o := range r.undefined {
		if found := byKey[o.key()]; found != nil {
			o.SQL = found.SQL
		} else {
			r.cannotUndo("DuckDB gave no definition of %s.", r.tracker.name(o.Path))
		}
	}
	r.undefined = nil
}
