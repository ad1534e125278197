package lens

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/duckherd/duckherd/persistence/engine/internal/catalog"
	"github.com/duckherd/duckherd/persistence/engine/internal/catalog/probe"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// narrowed is the [catalog.Source] of a caller whom a policy binds. It takes from the stored catalog only what is said
// of whole tables. All else it asks in SQL, which passes the lens as the caller's own does. It embeds no source, so
// that a new method cannot pass unseen.
type narrowed struct {
	whole   catalog.Source
	objects []*catalog.Object
	// relations has each object's, unless the object is in a user's own scratch.
	relations map[*catalog.Object]*relation
	// columns has those of each object that is no whole table.
	columns map[*catalog.Object][]catalog.Column
}

// Narrow returns what the policy leaves of a catalog, whose queries must pass the lens. No transaction may be open.
func (l *Lens) Narrow(whole catalog.Source) (catalog.Source, error) {
	// The objects come first. One that is renamed meanwhile is then not found, and so not seen.
	all, failure := whole.Objects("")
	var w *world
	err := l.inTransaction(func(v *viewpoint) error {
		w = v.world
		return v.refusal()
	})
	if err = cmp.Or(err, unquoted(failure)); err != nil {
		return nil, err
	}
	n := &narrowed{
		whole: whole, relations: map[*catalog.Object]*relation{}, columns: map[*catalog.Object][]catalog.Column{},
	}
	for _, o := range all {
		name, _ := sqltext.One(o.From).QualifiedName(0)
		r := w.resolve(name, w.home)
		isUsersOwn := r == nil && o.Database == policy.Scratch && l.guard.Scratch() != policy.Scratch
		if !isUsersOwn && (r == nil || r.hidden != "" || r.path[0] != o.Database || !o.IsLocal) {
			continue
		}
		if !isUsersOwn && !r.isWhole() {
			if n.columns[o], err = n.describe(o); duck.AsError(err).Class == duck.Interrupt {
				return nil, err
			} else if err != nil {
				continue
			}
			o.SQL, o.Size = "", probe.Unknown
		}
		n.objects, n.relations[o] = append(n.objects, o), r
	}
	return n, nil
}

// unquoted drops the text of an error of a query over the whole catalog, which may quote any part of that.
func unquoted(err error) error {
	if e := duck.AsError(err); e.Class != duck.Interrupt && e.Class != duck.Fatal {
		*e = duck.Error{Class: e.Class, Text: "the catalog could not be read. The policy keeps the details back."}
	}
	return err
}

func (n *narrowed) describe(o *catalog.Object) ([]catalog.Column, error) {
	rows, err := n.Probe("DESCRIBE FROM "+o.From, 0)
	return catalog.ColumnsOf(rows), err
}

// Databases implements [catalog.Source].
func (n *narrowed) Databases() ([]catalog.Database, error) {
	all, err := n.whole.Databases()
	var seen []catalog.Database
	for i, database := range all {
		isEmpty := func(schema string) bool {
			return !slices.ContainsFunc(n.objects, func(o *catalog.Object) bool {
				return o.Database == database.Name && o.Schema == schema
			})
		}
		database.Schemas = slices.DeleteFunc(slices.Clone(database.Schemas), isEmpty)
		if len(database.Schemas) == 0 && (i == 0 || database.Scratch) {
			database.Schemas = []string{"main"}
		}
		if len(database.Schemas) > 0 {
			seen = append(seen, database)
		}
	}
	return seen, unquoted(err)
}

// Objects implements [catalog.Source].
func (n *narrowed) Objects(database string) ([]*catalog.Object, error) {
	return slices.DeleteFunc(slices.Clone(n.objects),
		func(o *catalog.Object) bool { return database != "" && o.Database != database }), nil
}

// FillColumns implements [catalog.Source].
func (n *narrowed) FillColumns(objects []*catalog.Object) error { return n.FillStoredColumns(objects) }

// FillStoredColumns implements [catalog.Source].
func (n *narrowed) FillStoredColumns(objects []*catalog.Object) error {
	err := unquoted(n.whole.FillStoredColumns(objects))
	for _, o := range objects {
		if left := slices.Clone(n.columns[o]); left != nil {
			for i := range left {
				if at := slices.IndexFunc(o.Columns,
					func(c catalog.Column) bool { return c.Name == left[i].Name }); at >= 0 {
					left[i].Comment = o.Columns[at].Comment
				}
			}
			o.Columns = left
		}
	}
	return err
}

// FillKeys implements [catalog.Source]. It keeps the keys whose columns are all seen as they are.
func (n *narrowed) FillKeys(objects []*catalog.Object) error {
	err := unquoted(n.whole.FillKeys(objects))
	for _, o := range objects {
		o.Keys = slices.DeleteFunc(o.Keys, func(key catalog.Key) bool {
			parent := slices.IndexFunc(n.objects, func(other *catalog.Object) bool { return other.From == key.Table })
			return !n.showsAll(o, key.Columns) ||
				(key.Table != "" && (parent < 0 || !n.showsAll(n.objects[parent], key.References)))
		})
	}
	return err
}

func (n *narrowed) showsAll(o *catalog.Object, columns []string) bool {
	r := n.relations[o]
	return r == nil || !slices.ContainsFunc(columns, r.changes)
}

// FillCounts implements [catalog.Source].
func (n *narrowed) FillCounts(objects []*catalog.Object) error {
	const countTime = 3 * time.Second
	due := time.Now().Add(countTime)
	var stored []*catalog.Object
	for _, o := range objects {
		if r := n.relations[o]; r == nil || (!r.isView && r.rows == nil) {
			stored = append(stored, o)
		} else if left := time.Until(due); !r.isView && left > 0 {
			if rows, err := n.Probe("SELECT count(*) FROM "+o.From, left); err == nil { // or it is not known
				_ = json.Unmarshal(rows[0][0], &o.Rows)
			}
		}
	}
	return unquoted(n.whole.FillCounts(stored))
}

// Profile implements [catalog.Source].
func (n *narrowed) Profile(o *catalog.Object) (catalog.Profile, error) { return n.whole.Profile(o) }

// Macros implements [catalog.Source]. A definition may name what is hidden.
func (*narrowed) Macros() ([]catalog.Macro, error) { return nil, nil }

// Probe implements [catalog.Source].
func (n *narrowed) Probe(sql string, limit time.Duration) ([][]json.RawMessage, error) {
	return n.whole.Probe(sql, limit)
}

// Listing implements [catalog.Source].
func (*narrowed) Listing(string) string { return "with search_catalog" }

// Gaps implements [catalog.Source].
func (*narrowed) Gaps() []string { return nil }
