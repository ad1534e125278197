package inspect

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// Plan is the part of json_serialize_plan's result that is used here. That function binds a
// statement without running it, and an error in it does not abort the transaction.
type Plan struct {
	ErrorType string `json:"error_type"`
	// Position is the offset of the error in the SQL, and Name and Type say what is missing, if they are known.
	Position, Name, Type string

	Plans []Operator
}

// Operator is one node of a plan.
type Operator struct {
	Type         string
	Children     []Operator
	Info         named
	FunctionData named `json:"function_data"`
	// Columns are those that a scan reads. It computes generated ones from them.
	Columns []scannedColumn `json:"column_indexes"`
	// Reinserts says that an UPDATE removes each row and adds another.
	Reinserts bool `json:"update_is_del_and_insert"`
	// TableInfo and Actions are those of a MERGE.
	TableInfo struct {
		Columns struct {
			Columns []struct{ Name, Category string }
		}
	} `json:"table_info"`
	Actions []struct {
		Key   string
		Value []struct{ Columns []int }
	}
}

type scannedColumn struct{ Index int }

type named struct {
	QualifiedName struct{ Path stored.Path } `json:"qualified_name"`
}

func (c Conn) planText(sql string) (string, error) {
	text, err := c.Text("SELECT system.main.json_serialize_plan(" + sqltext.Literal(sql) +
		", skip_null := true, skip_default := true)::VARCHAR")
	return text, bare(err)
}

func readPlan(text string) (p Plan) {
	_ = json.Unmarshal([]byte(text), &p) // only unused members can have an unexpected shape
	return p
}

// Plan binds a statement.
func (c Conn) Plan(sql string) (Plan, error) {
	text, err := c.planText(sql)
	return readPlan(text), err
}

// Binds reports whether every name in the statement was found. That is true also
// of a statement whose plan cannot be shown, or that needs its parameters or a file.
func (p Plan) Binds() bool {
	return !slices.Contains([]string{"parser", "binder", "catalog"}, p.ErrorType)
}

// Runs is [Plan.Binds] for a statement that is to run here and now, and so needs its files too.
func (p Plan) Runs() bool {
	return p.Binds() && !slices.Contains([]string{"io", "http", "permission", "invalid input", "conversion"},
		p.ErrorType)
}

// first returns the outermost operator that names an object, on the way to the first table that is read.
func (p Plan) first() Operator {
	for operators := p.Plans; len(operators) > 0; operators = operators[0].Children {
		if o := operators[0]; o.Info.QualifiedName.Path != nil || o.FunctionData.QualifiedName.Path != nil {
			return o
		}
	}
	return Operator{}
}

// Target is the object of a DROP or a CREATE, or the table that a query reads first.
func (p Plan) Target() stored.Path {
	o := p.first()
	return append(o.Info.QualifiedName.Path, o.FunctionData.QualifiedName.Path...)
}

// Locate asks DuckDB which table a name means in a DROP, or in a CREATE, which
// does not search beyond the first schema of the search path.
func (c Conn) Locate(name stored.Path, creates bool) (stored.Path, error) {
	probe := "DROP TABLE IF EXISTS " + name.SQL()
	if creates {
		probe = "CREATE OR REPLACE TABLE " + name.SQL() + " (n INTEGER)"
	}
	p, err := c.Plan(probe)
	return p.Target(), err
}

// Works reports whether a view can be queried, or a macro be called.
func (c Conn) Works(o *stored.Object) (bool, error) {
	use := "FROM " + o.Path.SQL()
	if o.Kind == stored.MacroKind {
		use = "SELECT " + o.Path.SQL()
	}
	if o.Kind.IsMacro() {
		use += "(" + nullArguments(o.Statement()) + ")"
	}
	p, err := c.Plan(use)
	return err == nil && p.Binds(), err
}

// nullArguments returns a NULL for each parameter of a macro's first overload.
func nullArguments(macro sqltext.Statement) string {
	var nulls []string
	open := macro.Find(0, "(")
	for at := open + 1; open > 0 && at < macro.After(open)-1; at = macro.EndOfValue(at) + 1 {
		nulls = append(nulls, "NULL")
	}
	return strings.Join(nulls, ", ")
}
