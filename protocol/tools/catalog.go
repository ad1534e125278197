package tools

import (
	"cmp"
	"encoding/json"
	"math/big"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
)

func catalogTools(s Settings) []*Tool {
	database := Param{Name: "database", Type: task.String, optional: true, Description: "Default: the current database."}
	return []*Tool{
		s.catalogTool(task.Describe, "Start here. With no name: the tables with their row counts, columns and keys, and the data files. "+
			"With one: column statistics, sample rows, and in `from` the expression that reads it.",
			Param{Name: "name", Type: task.String, optional: true, Description: "A table, view, file or folder."}),
		s.catalogTool(task.SearchCatalog, "Find tables, columns and files by words in their names or comments. Forgives spelling.",
			Param{Name: "query", Type: task.String, MaxLength: new(500), Description: "Words, such as: customer revenue"},
			Param{Name: "limit", Type: task.Integer, Minimum: big.NewRat(1, 1), optional: true, Description: "Default: 20."}),
		s.catalogTool(task.ListDatabases, "List the attached databases."),
		s.catalogTool(task.ListTables, "List the tables and views of a database, with their row counts and comments.",
			database,
			Param{Name: "schema", Type: task.String, optional: true, Description: "Default: all schemas."},
			Param{Name: "pattern", Type: task.String, optional: true, Description: "Part of a name, or a pattern with % or *. Case is ignored."}),
		s.catalogTool(task.ListColumns, "List the columns of a table or view, with their types and comments.",
			Param{Name: "table", Type: task.String, Description: "The name of the table or view, without quotes."},
			database,
			Param{Name: "schema", Type: task.String, optional: true, Description: "Default: the current schema, or else the one that has the table."}),
	}
}

func (s Settings) catalogTool(name, description string, params ...Param) *Tool {
	invoke := func(args arguments) Invocation {
		inquiry := &task.Inquiry{
			Tool: name, Name: cmp.Or(args.text("name"), args.text("query"), args.text("pattern"), args.text("table")),
			Database: args.text("database"), Schema: args.text("schema"), Limit: int(args.integer("limit")),
		}
		query := s.query(strings.TrimSpace("-- "+name+" "+inquiry.Name), task.ScratchOnly)
		query.Inquiry = inquiry
		return Invocation{Query: query, Shape: func(result json.RawMessage) (json.RawMessage, error) { return result, nil }}
	}
	return &Tool{Name: name, Description: description, ReadOnly: true, Task: Never, params: params, invoke: invoke}
}
