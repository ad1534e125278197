package tools

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
)

// Each query returns one struct, which is shaped into the tool's result here.
var (
	//go:embed sql/list_databases.sql
	listDatabasesSQL string
	//go:embed sql/objects.sql
	objectsSQL string
	//go:embed sql/list_tables.sql
	listTablesSQL string
	//go:embed sql/list_columns.sql
	listColumnsSQL string
)

func catalogTools(s Settings) []*Tool {
	database := Param{Name: "database", Type: task.String, optional: true, Description: "Default: the current database."}
	return []*Tool{
		catalogTool(s, "list_databases", "List the attached databases.", listDatabasesSQL, s.shapeDatabases),
		catalogTool(s, "list_tables", "List the tables and views of a database, with their comments.",
			objectsSQL+listTablesSQL, s.shapeTables,
			database,
			Param{Name: "schema", Type: task.String, optional: true, Description: "Default: all schemas."},
			Param{Name: "pattern", Type: task.String, optional: true,
				Description: "Part of a name, or a pattern with % or *. Case is ignored."}),
		catalogTool(s, "list_columns", "List the columns of a table or view, with their types and comments.",
			objectsSQL+listColumnsSQL, s.shapeColumns,
			Param{Name: "table", Type: task.String, Description: "The name of the table or view, without quotes."},
			database,
			Param{Name: "schema", Type: task.String, optional: true,
				Description: "Default: the current schema, or else the one that has the table."}),
	}
}

// shaper makes a tool's result out of the struct that its query found.
type shaper[Found any] = func(arguments, Found) (json.RawMessage, error)

func catalogTool[Found any](s Settings, name, description, sql string, shape shaper[Found], params ...Param) *Tool {
	invoke := func(args arguments) Invocation {
		query := task.Query{SQL: sql, Dir: s.Dir}
		for _, p := range params {
			query.Params = append(query.Params, task.Param{Name: p.Name, Value: marshal(args.text(p.Name))})
		}
		return Invocation{Query: query, Shape: func(result json.RawMessage) (json.RawMessage, error) {
			var table struct{ Rows [1][1]Found }
			if err := json.Unmarshal(result, &table); err != nil {
				return nil, err
			}
			return shape(args, table.Rows[0][0])
		}}
	}
	return &Tool{Name: name, Description: description, ReadOnly: true, Task: Never, params: params, invoke: invoke}
}

func notFound(format string, args ...any) error {
	return &task.Mistake{Type: "CatalogException", Message: fmt.Sprintf(format, args...)}
}

type database struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

func (s Settings) shapeDatabases(_ arguments, found []database) (json.RawMessage, error) {
	return fit(s, found, false, "Query duckdb_databases() for the rest.", func(shown []database, c cut) any {
		return struct {
			Success   bool       `json:"success"`
			Databases []database `json:"databases"`
			Count     int        `json:"databaseCount"`
			cut
		}{true, shown, len(found), c}
	}), nil
}

type table struct {
	Schema  string  `json:"schema"`
	Name    string  `json:"name"`
	Type    string  `json:"type"`
	Comment *string `json:"comment"`
}

type foundTables struct {
	// Database and Schema are as the catalog spells them, or empty if not found.
	Database, Schema   string
	Databases, Schemas []string
	Tables             []table
}

// allSchemas is what list_tables calls the schema when it was given none.
const allSchemas = "all"

func (s Settings) shapeTables(args arguments, found foundTables) (json.RawMessage, error) {
	if name := args.text("database"); found.Database == "" {
		return nil, notFound("There is no database %q.%s", name, suggest(name, found.Databases))
	}
	if name := args.text("schema"); found.Schema == "" && name != "" && name != allSchemas {
		return nil, notFound("The database %q has no schema %q.%s", found.Database, name, suggest(name, found.Schemas))
	}
	views, clipped := 0, false
	for _, t := range found.Tables {
		clipped = s.clip(t.Comment) || clipped
		if t.Type == "view" {
			views++
		}
	}
	const rest = "Narrow the list with schema or pattern, or query duckdb_tables()."
	return fit(s, found.Tables, clipped, rest, func(shown []table, c cut) any {
		return struct {
			Success    bool    `json:"success"`
			Database   string  `json:"database"`
			Schema     string  `json:"schema"`
			Tables     []table `json:"tables"`
			TableCount int     `json:"tableCount"`
			ViewCount  int     `json:"viewCount"`
			cut
		}{true, found.Database, cmp.Or(found.Schema, allSchemas), shown, len(found.Tables) - views, views, c}
	}), nil
}

type column struct {
	Name     string  `json:"name"`
	Type     string  `json:"type"`
	Nullable bool    `json:"nullable"`
	Comment  *string `json:"comment"`
}

type object struct {
	Database, Schema, Name, Type string
	// Rank is lowest for the best reading of the name that was given.
	Rank    int
	Columns []column
}

type foundColumns struct{ Matches, Similar []object }

func (s Settings) shapeColumns(args arguments, found foundColumns) (json.RawMessage, error) {
	name := args.text("table")
	if len(found.Matches) == 0 {
		if len(found.Similar) == 0 {
			return nil, notFound("There is no table or view %q. Use list_tables to see what there is.", name)
		}
		return nil, notFound("There is no table or view %q there. Did you mean %s?", name, spell(found.Similar))
	}
	best := found.Matches[0]
	if tied := slices.DeleteFunc(found.Matches, func(o object) bool { return o.Rank != best.Rank }); len(tied) > 1 {
		return nil, notFound("The name %q could be %s. Give its schema and database.", name, spell(tied))
	}
	clipped := false
	for i, c := range best.Columns {
		clipped = s.clip(c.Comment) || clipped
		clipped = s.clip(&best.Columns[i].Type) || clipped
	}
	return fit(s, best.Columns, clipped, "Query duckdb_columns() for the rest.", func(shown []column, c cut) any {
		return struct {
			Success    bool     `json:"success"`
			Database   string   `json:"database"`
			Schema     string   `json:"schema"`
			Table      string   `json:"table"`
			ObjectType string   `json:"objectType"`
			Columns    []column `json:"columns"`
			Count      int      `json:"columnCount"`
			cut
		}{true, best.Database, best.Schema, best.Name, best.Type, shown, len(best.Columns), c}
	}), nil
}

func spell(objects []object) string {
	var names []string
	for _, o := range objects[:min(len(objects), 10)] {
		names = append(names, fmt.Sprintf("%q (schema %q, database %q)", o.Name, o.Schema, o.Database))
	}
	return strings.Join(names, " or ")
}
