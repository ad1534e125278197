package catalog

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/catalog/fuzzy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// AllSchemas is what list_tables calls the schema when it was given none.
const AllSchemas = "all"

func (a answerer) listDatabases() (json.RawMessage, error) {
	databases, err := a.Databases()
	return fit(a.caps, databases, false, "Query "+a.Listing("databases")+" for the rest.",
		func(shown []Database, c cut) any {
			return struct {
				Success   bool       `json:"success"`
				Databases []Database `json:"databases"`
				Count     int        `json:"databaseCount"`
				cut
			}{true, shown, len(databases), a.withGaps(c)}
		}), err
}

// inDatabase returns the database that was asked for and its objects. If none was, those of the
// scratch database follow.
func (a answerer) inDatabase() (Database, []*Object, error) {
	databases, err := a.Databases()
	if err != nil {
		return Database{}, nil, err
	}
	var names []string
	for _, database := range databases {
		names = append(names, database.Name)
	}
	at := sqltext.IndexOfName(names, a.Database)
	if a.Database == "" && names != nil {
		at = 0
	} else if at < 0 {
		return Database{}, nil, notFound("There is no database %q.%s", a.Database, suggest(a.Database, names))
	}
	objects, err := a.Objects(names[at])
	for _, other := range databases[1:] {
		if other.Scratch && a.Database == "" && err == nil {
			var more []*Object
			more, err = a.Objects(other.Name)
			objects, databases[at].Schemas = append(objects, more...), append(databases[at].Schemas, other.Schemas...)
		}
	}
	return databases[at], objects, err
}

// inSchema keeps the objects of the schema that was asked for, and returns its name. A nested one
// is also found by its own.
func (a answerer) inSchema(database Database, objects []*Object) (string, []*Object, error) {
	if at := sqltext.IndexOfName(database.Schemas, a.Schema); at >= 0 {
		name := database.Schemas[at]
		return name, slices.DeleteFunc(objects, func(o *Object) bool { return o.Schema != name }), nil
	}
	if a.Schema == "" || a.Schema == AllSchemas {
		return AllSchemas, objects, nil
	}
	objects = slices.DeleteFunc(objects, func(o *Object) bool { return !strings.EqualFold(o.OwnSchema, a.Schema) })
	if len(objects) == 0 {
		return "", nil, notFound("The database %q has no schema %q.%s", database.Name, a.Schema,
			suggest(a.Schema, database.Schemas))
	}
	return a.Schema, objects, nil
}

type listedTable struct {
	Database string  `json:"database,omitempty"`
	Schema   string  `json:"schema"`
	Name     string  `json:"name"`
	Type     string  `json:"type"`
	Comment  *string `json:"comment"`
	Count
}

func (a answerer) listTables() (json.RawMessage, error) {
	database, objects, err := a.inDatabase()
	if err != nil {
		return nil, err
	}
	schema, objects, err := a.inSchema(database, objects)
	if err != nil {
		return nil, err
	}
	pattern, err := regexp.Compile(`(?is)^` +
		strings.NewReplacer(`%`, `.*`, `\*`, `.*`, `_`, `.`, `\?`, `.`).Replace(regexp.QuoteMeta(a.Name)) + `$`)
	if err != nil {
		return nil, fmt.Errorf("the pattern is too long: %w", err)
	}
	objects = slices.DeleteFunc(objects, func(o *Object) bool {
		return !strings.Contains(strings.ToLower(o.Name), strings.ToLower(a.Name)) && !pattern.MatchString(o.Name)
	})
	if err := a.FillCounts(objects[:a.most(len(objects), 60)]); err != nil {
		return nil, err
	}
	tables, views, clipped := make([]listedTable, len(objects)), 0, false
	for i, o := range objects {
		clipped = a.clip(&o.Comment) || clipped
		tables[i] = (listedTable{"", o.Schema, o.Name, o.kind(), orNull(o.Comment), o.Count})
		if o.Database != database.Name {
			tables[i].Database = o.Database
		}
		if o.IsView {
			views++
		}
	}
	rest := "Narrow the list with schema or pattern, or query " + a.Listing("tables") + "."
	return fit(a.caps, tables, clipped, rest, func(shown []listedTable, c cut) any {
		return struct {
			Success    bool          `json:"success"`
			Database   string        `json:"database"`
			Schema     string        `json:"schema"`
			Tables     []listedTable `json:"tables"`
			TableCount int           `json:"tableCount"`
			ViewCount  int           `json:"viewCount"`
			cut
		}{true, database.Name, schema, shown, len(tables) - views, views, a.withGaps(c)}
	}), nil
}

// rank is lowest for the best reading of a name, and -1 for an object that it does not fit. The name
// as it stands comes before the name read as a path, and the current database and schema before others.
func (a answerer) rank(o *Object) int {
	bare := func(name string) string { return strings.ToLower(strings.ReplaceAll(name, `"`, "")) }
	isName, name := strings.EqualFold(o.Name, a.Name), bare(a.Name)
	if !isName && !strings.HasSuffix(name, bare(o.Name)) {
		return -1
	}
	paths := []string{
		o.Name, o.Schema + "." + o.Name, o.Database + "." + o.Name, o.Database + "." + o.Schema + "." + o.Name,
	}
	if !slices.ContainsFunc(paths, func(path string) bool { return bare(path) == name }) ||
		sqltext.IndexOfName([]string{"", o.Database}, a.Database) < 0 ||
		sqltext.IndexOfName([]string{"", AllSchemas, o.Schema, o.OwnSchema}, a.Schema) < 0 {
		return -1
	}
	rank := 0
	for _, isBetter := range []bool{
		isName, strings.EqualFold(o.Schema, a.Schema), o.From == a.Name, o.InDatabase, o.InSchema, o.Name == a.Name,
	} {
		rank *= 2
		if !isBetter {
			rank++
		}
	}
	return rank
}

// resolve returns the object that the inquiry names, or nil, and all that there are.
func (a answerer) resolve() (named *Object, all []*Object, err error) {
	if all, err = a.Objects(""); err != nil {
		return nil, nil, err
	}
	var tied []*Object
	best := -1
	for _, o := range all {
		if rank := a.rank(o); rank >= 0 && (best < 0 || rank < best) {
			best, tied = rank, []*Object{o}
		} else if rank >= 0 && rank == best {
			tied = append(tied, o)
		}
	}
	if len(tied) > 1 {
		return nil, nil, notFound("The name %q could be %s. Give its schema and database.", a.Name, spell(tied))
	}
	return cmp.Or(tied...), all, nil
}

// missing is the error for a name that fits no object.
func (a answerer) missing(what string, all []*Object) error {
	name := strings.ReplaceAll(a.Name[strings.LastIndexByte(a.Name, '.')+1:], `"`, "")
	m, scores := fuzzy.NewMatcher(name), map[*Object]float64{}
	similar := slices.DeleteFunc(slices.Clone(all), func(o *Object) bool {
		scores[o] = m.Score(o.Name, "", "")
		return scores[o] == 0
	})
	gaps := strings.Join(append([]string{""}, a.Gaps()...), " ")
	if len(similar) == 0 {
		return notFound("There is no %s %q. Use describe or list_tables to see what there is.%s", what, a.Name, gaps)
	}
	slices.SortStableFunc(similar, func(x, y *Object) int { return cmp.Compare(scores[y], scores[x]) })
	return notFound("There is no %s %q there. Did you mean %s?%s", what, a.Name, spell(similar[:min(len(similar), 3)]),
		gaps)
}

func spell(objects []*Object) string {
	var names []string
	for _, o := range objects[:min(len(objects), 10)] {
		names = append(names, fmt.Sprintf("%q (schema %q, database %q)", o.Name, o.Schema, o.Database))
	}
	return strings.Join(names, " or ")
}

// suggest returns a sentence with the choice that is most like a name, or else with all of them.
func suggest(name string, choices []string) string {
	if len(choices) == 0 {
		return ""
	}
	m := fuzzy.NewMatcher(name)
	score := func(choice string) float64 { return m.Score(choice, "", "") }
	best := slices.MaxFunc(choices, func(a, b string) int { return cmp.Compare(score(a), score(b)) })
	if score(best) > 0 {
		return fmt.Sprintf(" Did you mean %q?", best)
	}
	choices = slices.Compact(slices.Sorted(slices.Values(choices)))
	return " The choices are: " + strings.Join(choices[:min(len(choices), 30)], ", ") + "."
}

type listedColumn struct {
	Name     string  `json:"name"`
	Type     string  `json:"type"`
	Nullable bool    `json:"nullable"`
	Comment  *string `json:"comment"`
}

func (a answerer) listColumns() (json.RawMessage, error) {
	o, all, err := a.resolve()
	if err != nil {
		return nil, err
	} else if o == nil {
		return nil, a.missing("table or view", all)
	}
	if err := a.FillColumns([]*Object{o}); err != nil {
		return nil, err
	}
	columns, clipped := make([]listedColumn, len(o.Columns)), false
	for i, c := range o.Columns {
		clipped = a.clip(&c.Comment) || clipped
		clipped = a.clip(&c.Type) || clipped
		columns[i] = listedColumn{c.Name, c.Type, c.Nullable, orNull(c.Comment)}
	}
	return fit(caps{Rows: a.Rows, Chars: a.Chars}, columns, clipped, "Query "+a.Listing("columns")+" for the rest.",
		func(shown []listedColumn, c cut) any {
			return struct {
				Success    bool           `json:"success"`
				Database   string         `json:"database"`
				Schema     string         `json:"schema"`
				Table      string         `json:"table"`
				ObjectType string         `json:"objectType"`
				Columns    []listedColumn `json:"columns"`
				Count      int            `json:"columnCount"`
				cut
			}{true, o.Database, o.Schema, o.Name, o.kind(), shown, len(columns), c}
		}), nil
}
