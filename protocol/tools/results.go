package tools

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
)

// The tools whose answers have more than text: a link to a file, and a picture.
const (
	Export = "export"
	Chart  = "chart"
)

// KeepTheRest is how a client of execute_query gets the rows past a cap.
const KeepTheRest = "Aggregate, filter or LIMIT; for all of them use export, or keep: true and fetch_rows."

var maxRowsParam = atLeast(1, "max_rows",
	"Without it, a result too large to send whole shows only its first few rows.")

func resultTools(s Settings) []*Tool {
	if s.KeepsNothing {
		return []*Tool{exportTool(s), chartTool(s)}
	}
	return []*Tool{fetchRows(s), exportTool(s), chartTool(s)}
}

// keepParams is execute_query's argument keep, unless nothing can be kept.
func (s Settings) keepParams() []Param {
	if s.KeepsNothing {
		return nil
	}
	return []Param{optional("keep", op.Boolean, "Store the whole result for fetch_rows, export and chart.")}
}

// howToGetTheRest is the [op.Caps.Rest] of execute_query.
func (s Settings) howToGetTheRest() string {
	if s.KeepsNothing {
		return "Aggregate, filter or LIMIT; for all of them use export."
	}
	return KeepTheRest
}

// lowerMaxRows applies the argument max_rows, which cannot raise the cap, and gets all the rows that fit.
func lowerMaxRows(caps *op.Caps, args arguments) {
	if limit := int(args.integer(maxRowsParam.Name)); limit > 0 {
		caps.Rows, caps.Brief = min(limit, cmp.Or(caps.Rows, limit)), false
	}
}

func fetchRows(s Settings) *Tool {
	return &Tool{
		Name:        "fetch_rows",
		Description: "Get a page of a result that execute_query stored with keep: true.",
		ReadOnly:    true, Task: Never,
		params: []Param{
			{Name: "result_id", Type: op.String},
			atLeast(0, "offset", "Rows to skip: the last page's nextOffset."),
			briefly(maxRowsParam),
		},
		invoke: func(args arguments) (Invocation, error) {
			if args.text("result_id") == "" {
				return Invocation{}, errors.New("argument result_id is empty")
			}
			page := op.ReadResult{Result: op.ID(args.text("result_id")), Offset: args.integer("offset")}
			request := s.request(page, identity.ScratchOnly)
			lowerMaxRows(&request.Caps, args)
			return Invocation{Request: request}, nil
		},
	}
}

// delivering completes a tool that takes its rows from sql or from result_id.
func (s Settings) delivering(t *Tool, to func(arguments) op.Output) *Tool {
	t.params = append([]Param{
		optional("sql", op.String, ""),
		optional("params", values, ""),
		optional("result_id", op.String, "In the place of sql."),
	}, t.params...)
	t.invoke = func(args arguments) (Invocation, error) {
		sql, params, id := args.text("sql"), bindings(args.json("params")), op.ID(args.text("result_id"))
		var operation op.Operation = op.SQL{Text: sql, Params: params, Output: to(args)}
		switch {
		case (sql == "") == (id == ""):
			return Invocation{}, errors.New("give either sql or result_id")
		case id != "" && len(params) > 0:
			return Invocation{}, errors.New("params go with sql, and not with result_id")
		case id != "":
			operation = op.ReadResult{Result: id, Output: to(args)}
		}
		request := s.request(operation, identity.ScratchOnly)
		request.Notes.Deliver = s.deliversNotes() && sql != ""
		return Invocation{Request: request}, nil
	}
	return t
}

func oneOf[T ~string](name string, choices ...T) Param {
	enum := make([]json.RawMessage, len(choices))
	for i, choice := range choices {
		enum[i] = op.Marshal(choice)
	}
	return Param{Name: name, Type: op.String, optional: true, Enum: enum}
}

// briefly returns an argument that execute_query has already explained.
func briefly(p Param) Param {
	p.Description = ""
	return p
}

func exportTool(s Settings) *Tool {
	return s.delivering(&Tool{
		Name: Export,
		Description: "Write all the rows of a query to a new file for the user. " +
			"Use xlsx for spreadsheets, or csv with bom.",
		Task: Auto,
		params: []Param{
			oneOf("format", op.CSV, op.Parquet, op.JSON, op.XLSX),
			optional("name", op.String, "A file name, with no folder."),
			optional("bom", op.Boolean, "A byte order mark, for Excel."),
			briefly(timeoutParam), briefly(backgroundParam),
		},
	}, func(args arguments) op.Output {
		return op.Output{Export: &op.Export{
			Format: op.Format(args.text("format")), Name: args.text("name"), BOM: args.flag("bom"),
		}}
	})
}

func chartTool(s Settings) *Tool {
	return s.delivering(&Tool{
		Name:        Chart,
		Description: "Draw a query's rows as a PNG. Aggregate first. x, y and color name columns.",
		ReadOnly:    true, Task: Never,
		params: []Param{
			oneOf("kind", op.Bar, op.Line, op.Area, op.Scatter, op.Pie),
			optional("x", op.String, ""),
			optional("y", op.String, "Numbers; or several columns, as a,b."),
			optional("color", op.String, "Splits the rows into series."),
			optional("title", op.String, ""),
			briefly(timeoutParam),
		},
	}, func(args arguments) op.Output {
		return op.Output{Chart: &op.Chart{
			Kind: op.ChartKind(args.text("kind")), X: args.text("x"), Y: args.text("y"), Color: args.text("color"),
			Title: args.text("title"),
		}}
	})
}
