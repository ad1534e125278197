package tools

import (
	"cmp"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
)

func catalogTools(s Settings) []*Tool {
	database := optional("database", op.String, "")
	schema := optional("schema", op.String, "")
	return []*Tool{
		s.catalogTool(op.Describe,
			"Start here. With no name: the tables with their row counts, columns and joins, macros and data files. "+
				"With one: column statistics and values, sample rows, and in `from` the expression that reads it.",
			optional("name", op.String, "A table, view, macro, file or folder.")),
		s.catalogTool(op.SearchCatalog,
			"Find tables, columns, files, macros and notes by words in their names or comments, "+
				"or the column that holds a value. Forgives spelling.",
			Param{Name: "query", Type: op.String, MaxLength: new(500), Description: "Words, such as: customer revenue"},
			atLeast(1, "limit", "Default: 20.")),
		s.catalogTool(op.ListDatabases, "List the attached databases."),
		s.catalogTool(op.ListTables, "List tables and views, with row counts and comments.",
			database,
			schema,
			optional("pattern", op.String, "Part of a name, or a pattern with % or *.")),
		s.catalogTool(op.ListColumns, "List a table's columns, with types and comments.",
			Param{Name: "table", Type: op.String, Description: "Without quotes."},
			database, schema),
	}
}

func (s Settings) catalogTool(name, description string, params ...Param) *Tool {
	invoke := func(args arguments) (Invocation, error) {
		request := s.request(op.CatalogRequest{
			Tool: name, Name: cmp.Or(args.text("name"), args.text("query"), args.text("pattern"), args.text("table")),
			Database: args.text("database"), Schema: args.text("schema"), Limit: int(args.integer("limit")),
		}, identity.ScratchOnly)
		request.Caps.Brief = args.integer("limit") == 0
		return Invocation{Bare: true, Request: request}, nil
	}
	return &Tool{Name: name, Description: description, ReadOnly: true, Task: Never, params: params, invoke: invoke}
}
