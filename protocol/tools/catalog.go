package tools

import (
	"cmp"
	"math/big"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
)

func catalogTools(s Settings) []*Tool {
	database := Param{Name: "database", Type: op.String, optional: true}
	schema := Param{Name: "schema", Type: op.String, optional: true}
	return []*Tool{
		s.catalogTool(op.Describe,
			"Start here. With no name: the tables with their row counts, columns and joins, macros and data files. "+
				"With one: column statistics and values, sample rows, and in `from` the expression that reads it.",
			Param{
				Name: "name", Type: op.String, optional: true, Description: "A table, view, macro, file or folder.",
			}),
		s.catalogTool(op.SearchCatalog,
			"Find tables, columns, files, macros and notes by words in their names or comments, "+
				"or the column that holds a value. Forgives spelling.",
			Param{Name: "query", Type: op.String, MaxLength: new(500), Description: "Words, such as: customer revenue"},
			Param{
				Name: "limit", Type: op.Integer, Minimum: big.NewRat(1, 1), optional: true, Description: "Default: 20.",
			}),
		s.catalogTool(op.ListDatabases, "List the attached databases."),
		s.catalogTool(op.ListTables, "List tables and views, with row counts and comments.",
			database,
			schema,
			Param{
				Name: "pattern", Type: op.String, optional: true,
				Description: "Part of a name, or a pattern with % or *.",
			}),
		s.catalogTool(op.ListColumns, "List a table's columns, with types and comments.",
			Param{Name: "table", Type: op.String, Description: "Without quotes."},
			database, schema),
	}
}

func (s Settings) catalogTool(name, description string, params ...Param) *Tool {
	invoke := func(args arguments) Invocation {
		request := s.request(op.CatalogRequest{
			Tool: name, Name: cmp.Or(args.text("name"), args.text("query"), args.text("pattern"), args.text("table")),
			Database: args.text("database"), Schema: args.text("schema"), Limit: int(args.integer("limit")),
		}, identity.ScratchOnly)
		request.Caps.Brief = args.integer("limit") == 0
		return Invocation{Bare: true, Request: request}
	}
	return &Tool{Name: name, Description: description, ReadOnly: true, Task: Never, params: params, invoke: invoke}
}
