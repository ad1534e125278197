package catalog

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/catalog/probe"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// This file lists the herd_scratch of a user over the network. It is a hidden
// database, which none of DuckDB's catalog functions lists.

// definition is an entry of a catalog, as DuckDB serializes it.
type definition struct {
	Type    string
	Name    struct{ Path []string } `json:"qualified_name"`
	Comment struct{ Value string }
	Columns struct {
		Columns []struct{ Comment struct{ Value string } }
	}
	Constraints []struct {
		Type      string
		IsPrimary bool `json:"is_primary_key"`
		Columns   []string
	}
}

// definitions takes the hidden catalog from the plan of copying it, which is never run.
func (d *DuckDB) definitions() ([]*definition, error) {
	if d.Scratch == "" {
		return nil, nil
	}
	text, err := d.Conn.Text("SELECT system.main.json_serialize_plan($1::VARCHAR)::VARCHAR",
		duck.Text("COPY FROM DATABASE "+d.Scratch+" TO temp (SCHEMA)"))
	if err != nil {
		return nil, err
	}
	var planned struct {
		Error string `json:"error_message"`
		Plans [1]struct {
			Info struct{ Entries []*definition }
		}
	}
	if err := json.Unmarshal([]byte(text), &planned); err != nil {
		return nil, err
	} else if planned.Error != "" {
		return nil, fmt.Errorf("%s cannot be listed: %s", policy.Scratch, planned.Error)
	}
	return planned.Plans[0].Info.Entries, nil
}

// addOwnScratch lists the user's herd_scratch. Of the daemon's own, their SQL names only what --init-sql has made.
func (d *DuckDB) addOwnScratch() error {
	d.objects = slices.DeleteFunc(d.objects, func(o *Object) bool { return d.Reader.Guard.IsUsersOwn(d.pathOf(o)) })
	definitions, err := d.definitions()
	slices.SortFunc(definitions, func(a, b *definition) int { return slices.Compare(a.Name.Path, b.Name.Path) })
	for _, entry := range definitions {
		if entry.Type != "TABLE_ENTRY" && entry.Type != "VIEW_ENTRY" {
			continue
		}
		path, last := entry.Name.Path, len(entry.Name.Path)-1
		in := &schema{database: policy.Scratch, path: path[1:last], isDuckDB: true}
		in.name = strings.Join(in.path, ".")
		o := &Object{
			Database: policy.Scratch, Schema: in.name, OwnSchema: path[last-1], Name: path[last],
			Comment: entry.Comment.Value, IsView: entry.Type == "VIEW_ENTRY", From: d.from(in, path[last]),
			IsLocal: true, Size: probe.Unknown,
		}
		d.objects, d.about[o] = append(d.objects, o), &stored{schema: in, hidden: entry}
		if at := slices.IndexFunc(d.databases, func(database Database) bool { return database.Scratch }); at >= 0 {
			d.databases[at].Schemas = append(d.databases[at].Schemas, in.name)
		}
	}
	return err
}

func (d *DuckDB) fillHiddenColumns(o *Object, entry *definition) {
	described, _ := d.ask("DESCRIBE " + o.From) // a broken view has no columns
	o.Columns = ColumnsOf(described.Rows)
	for i := range min(len(o.Columns), len(entry.Columns.Columns)) {
		o.Columns[i].Comment = entry.Columns.Columns[i].Comment.Value
	}
}

func fillHiddenKeys(o *Object, entry *definition) {
	for _, c := range entry.Constraints {
		if c.IsPrimary {
			o.Keys = append(o.Keys, Key{Kind: primary, Columns: c.Columns})
		} else if c.Type == "UNIQUE" {
			o.Keys = append(o.Keys, Key{Kind: "unique", Columns: c.Columns})
		}
	}
}

// fillHiddenCount leaves the count out if the table was dropped meanwhile.
func (d *DuckDB) fillHiddenCount(o *Object, entry *definition) {
	name := d.Scratch + "." + sqltext.Identifier(entry.Name.Path[1:]...)
	if count, err := d.Conn.Text("SELECT count(*)::VARCHAR FROM " + name); err == nil {
		o.Rows = new(probe.Number([]byte(count)))
	}
}
