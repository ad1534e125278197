package changes

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// rebuilding drops some objects and creates others. It is also the way round
// what DuckDB cannot do to a table within one transaction: a table that is
// dropped, created and filled again has no past that could stand in the way.
type rebuilding struct {
	*Undo
	now            catalog
	drops, creates catalog
	// sources has a query for the rows of each table that is created.
	sources map[*object]string
	// replaced are the dropped tables that come back, and keepers those of them that keep their indexes and triggers.
	replaced, keepers catalog
}

// lift plans to rebuild a table as it is.
func (b *rebuilding) lift(p path) (err error) {
	o := b.now.table(p)
	if o == nil || slices.Contains(b.drops, o) {
		return nil
	}
	b.drops, b.creates, b.replaced, b.keepers = append(b.drops, o), append(b.creates, o), append(b.replaced, o), append(b.keepers, o)
	b.sources[o], err = b.copyRows(o.Path, -1)
	return err
}

// copyRows copies the first columns of a table, or all if that is negative, and returns a query of them.
func (u *Undo) copyRows(p path, columns int) (string, error) {
	t, err := u.lookUp(p.sql())
	if err != nil {
		return "", err
	}
	if columns < 0 {
		columns = len(t.Columns)
	}
	name, err := u.newTemp("SELECT %s FROM %s", joinEach(t.numbers()[:columns], ", ", "c%d"), t.from())
	return "FROM " + name, err
}

func (b *rebuilding) run() error {
	for _, o := range slices.Clone(b.creates) { // DuckDB indexes no table with updates that are not committed
		if o.Kind == indexKind && b.emptied[o.owner().key()] {
			if err := b.lift(o.owner()); err != nil {
				return err
			}
		}
	}
	// Nor does it drop one that another refers to.
	for i := 0; i < len(b.replaced); i++ { //nolint:intrange // lift adds to it
		referrers, err := b.referrers(b.replaced[i].Path)
		for j := 0; j < len(referrers) && err == nil; j++ {
			err = b.lift(referrers[j])
		}
		if err != nil {
			return err
		}
	}
	for _, table := range b.keepers {
		for _, o := range b.now.attachedTo(table.Path) {
			if !slices.Contains(b.drops, o) {
				b.drops, b.creates = append(b.drops, o), append(b.creates, o)
			}
		}
	}
	if err := b.drop(b.drops); err != nil {
		return err
	}
	err := b.create(b.creates, b.sources)
	b.keys = nil
	return err
}

// drop drops objects, each before those that it depends on.
func (u *Undo) drop(objects catalog) error {
	objects = slices.Clone(objects)
	slices.SortStableFunc(objects, byCreation)
	for len(objects) > 0 {
		next := len(objects) - 1
		for tries := 0; objects[next].Kind == tableKind && tries < len(objects); tries++ {
			referrers, err := u.referrers(objects[next].Path)
			if err != nil {
				return err
			}
			first := slices.IndexFunc(objects, func(o *object) bool {
				return o != objects[next] && o.Kind == tableKind && slices.ContainsFunc(referrers, func(p path) bool { return p.key() == o.Path.key() })
			})
			if first < 0 {
				break
			}
			next = first
		}
		o := objects[next]
		what := o.Path.sql()
		switch o.Kind {
		case triggerKind:
			what = sqltext.Identifier(o.Path.last()) + " ON " + o.owner().sql()
		case tableKind:
			u.footprint.touch(o.Path, u.tracker.name(o.Path)).dropped = true
		}
		if err := u.exec("DROP %s %s", o.Kind, what); err != nil {
			return err
		}
		objects = slices.Delete(objects, next, next+1)
	}
	return nil
}

// create creates objects, each once it binds, and fills the tables.
func (u *Undo) create(objects catalog, sources map[*object]string) error {
	objects = slices.Clone(objects)
	slices.SortStableFunc(objects, byCreation)
	for len(objects) > 0 {
		next, err := u.firstThatBinds(objects)
		if err != nil {
			return err
		}
		if err := u.createOne(objects[next], sources[objects[next]]); err != nil {
			return err
		}
		objects = slices.Delete(objects, next, next+1)
	}
	return nil
}

// firstThatBinds returns the first object if none does, which will then give DuckDB's reason.
func (u *Undo) firstThatBinds(objects catalog) (int, error) {
	for i := 0; i < len(objects) && len(objects) > 1 && objects[i].Kind != schemaKind; i++ {
		if err := u.use(objects[i]); err != nil {
			return 0, err
		}
		if p, err := u.plan(objects[i].SQL); err != nil || p.binds() {
			return i, err
		}
	}
	return 0, nil
}

func (u *Undo) createOne(o *object, rows string) error {
	if err := u.use(o); err != nil {
		return err
	}
	if err := u.exec("%s", o.SQL); err != nil {
		return err
	}
	if err := u.comment(&object{}, o); err != nil || o.Kind != tableKind {
		return err
	}
	u.rebuilt[o.Path.key()], u.emptied[o.Path.key()], u.keys = true, false, nil
	t, err := u.lookUp(o.Path.sql())
	if err != nil {
		return err
	}
	return u.fill(t, rows)
}

// use goes to the schema of an object, whose SQL may not name that.
func (u *Undo) use(o *object) error {
	if o.Kind == schemaKind {
		return u.exec("USE %s", path{o.Path[0], "main"}.sql())
	}
	return u.exec("USE %s", o.Path[:len(o.Path)-1].sql())
}

// fill inserts the rows of a query whose columns are c0, c1 and so on. DuckDB
// takes a row that refers to its own table only after the statement that
// inserted the other, so such rows go in a generation at a time.
func (u *Undo) fill(t table, rows string) error {
	keys, err := u.keysWithin(t.Path)
	if err != nil {
		return err
	}
	if keys == nil {
		return u.insert(t, rows)
	}
	waiting, err := u.newTemp("SELECT *, false AS ready FROM (%s)", rows)
	if err != nil {
		return err
	}
	var conditions []string
	for _, key := range keys {
		conditions = append(conditions, key.holds(t))
	}
	for left := fmt.Sprintf("SELECT %s FROM %s", t.each("c%d"), waiting); ; {
		err := u.exec("UPDATE %s AS w SET ready = true WHERE %s", waiting, strings.Join(conditions, " AND "))
		if err != nil {
			return err
		}
		if ready, err := u.count(waiting + " WHERE ready"); err != nil {
			return err
		} else if ready == 0 { // DuckDB says what is wrong with any that are left
			return u.insert(t, left)
		}
		if err := u.insert(t, left+" WHERE ready"); err != nil {
			return err
		}
		if err := u.exec("DELETE FROM %s WHERE ready", waiting); err != nil {
			return err
		}
	}
}

// foreignKey has some columns of one table refer to as many of another in its schema.
type foreignKey struct {
	from, to         path
	Columns, Targets []string
}

// holds is the condition that a row w, which is to go into a table, may as far as its key goes.
func (k foreignKey) holds(t table) string {
	number := func(name string) int {
		return slices.IndexFunc(t.Columns, func(c column) bool { return path{c.Name}.key() == path{name}.key() })
	}
	var unset, equal []string
	for i, name := range k.Columns {
		unset = append(unset, fmt.Sprintf("w.c%d IS NULL", number(name)))
		equal = append(equal, fmt.Sprintf("t.c%d = w.c%d", number(k.Targets[i]), number(name)))
	}
	return fmt.Sprintf("(%s OR EXISTS (FROM %s WHERE %s))", strings.Join(unset, " OR "), t.from(), strings.Join(equal, " AND "))
}

func (u *Undo) foreignKeys() ([]foreignKey, error) {
	if u.keys != nil {
		return *u.keys, nil
	}
	rows, err := u.texts(`SELECT schema_oid::VARCHAR, table_name, referenced_table,
			system.main.to_json({columns: constraint_column_names, targets: referenced_column_names})::VARCHAR
		FROM system.main.duckdb_constraints() WHERE constraint_type = 'FOREIGN KEY' AND database_name <> 'temp'`)
	var schemas catalog
	if len(rows) > 0 {
		schemas, err = u.list(triggersOnly)
	}
	if err != nil {
		return nil, err
	}
	var keys []foreignKey
	for _, row := range rows {
		if at := slices.IndexFunc(schemas, func(o *object) bool { return o.Kind == schemaKind && o.oid == row[0] }); at >= 0 {
			key := foreignKey{from: slices.Concat(schemas[at].Path, row[1:2]), to: slices.Concat(schemas[at].Path, row[2:3])}
			if err := json.Unmarshal([]byte(row[3]), &key); err != nil {
				return nil, err
			}
			keys = append(keys, key)
		}
	}
	u.keys = &keys
	return keys, nil
}

// referrers returns the tables that have a foreign key to one, which may be among them.
func (u *Undo) referrers(to path) (tables []path, err error) {
	keys, err := u.foreignKeys()
	for _, key := range keys {
		if key.to.key() == to.key() {
			tables = append(tables, key.from)
		}
	}
	return tables, err
}

// keysWithin returns the foreign keys of a table to itself.
func (u *Undo) keysWithin(table path) (within []foreignKey, err error) {
	keys, err := u.foreignKeys()
	for _, key := range keys {
		if key.from.key() == table.key() && key.to.key() == table.key() {
			within = append(within, key)
		}
	}
	return within, err
}

// refreshReferrers comes before rows are deleted from a table. To DuckDB, those
// that the transaction has deleted from other tables would still refer to them.
func (u *Undo) refreshReferrers(to path) error {
	referrers, err := u.referrers(to)
	if referrers = slices.DeleteFunc(referrers, func(p path) bool { return !u.emptied[p.key()] }); len(referrers) == 0 {
		return err
	}
	work := &rebuilding{Undo: u, sources: map[*object]string{}}
	work.now, err = u.list(withComments)
	for i := 0; i < len(referrers) && err == nil; i++ {
		err = work.lift(referrers[i])
	}
	if err != nil {
		return err
	}
	return work.run()
}
