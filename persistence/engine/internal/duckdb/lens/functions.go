package lens

import (
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

var (
	// safeTableFunctions make rows of their arguments, or of DuckDB's constants.
	safeTableFunctions = sqltext.Words(`range generate_series unnest repeat repeat_row json_each json_tree
		duckdb_keywords pg_timezone_names icu_calendar_names`)
	// safeVolatile are not functions of their arguments, yet tell nothing of the data.
	safeVolatile = sqltext.Words(`random uuid uuidv4 uuidv7 gen_random_uuid error sleep_ms now today current_date
		get_current_time get_current_timestamp transaction_timestamp current_localtime current_localtimestamp
		current_database current_schema current_schemas`)
	// unsafeScalars pass for functions of their arguments, but look at the catalog or the settings.
	unsafeScalars = sqltext.Words(`json_serialize_plan index_key current_setting getvariable stats in_search_path`)
)

// functions is what a name before a parenthesis may be. Names are folded.
type functions struct {
	// refused has the built-in ones that are not known to be safe, and builtIn all of them.
	refused, builtIn map[string]bool
	macros           map[string][]macro
	// intruder names a macro that takes the place of a built-in function, and is more than a function of its
	// arguments or is an operator. Any SQL may call it unawares, even our own, which no shadow protects.
	intruder string
}

type macro struct{ database, schema, definition string }

const functionsSQL = `
	SELECT DISTINCT function_name, CASE
			WHEN NOT internal AND macro_definition IS NOT NULL THEN 'stored'
			WHEN function_type IN ('table', 'table_macro') THEN 'table'
			WHEN function_type = 'macro' OR coalesce(stability, 'CONSISTENT') = 'CONSISTENT' THEN 'pure'
			ELSE 'volatile' END,
		database_name, schema_name, macro_definition
	FROM system.main.duckdb_functions() WHERE function_type <> 'pragma'`

func readFunctions(conn duck.Conn) (*functions, error) {
	rows, err := conn.Texts(functionsSQL)
	if err != nil {
		return nil, err
	}
	f := &functions{refused: map[string]bool{}, builtIn: map[string]bool{}, macros: map[string][]macro{}}
	for _, row := range rows {
		name, kind := sqltext.Fold(row[0]), row[1]
		if kind == "stored" {
			f.macros[name] = append(f.macros[name], macro{row[2], row[3], row[4]})
			continue
		}
		f.builtIn[name] = true
		f.refused[name] = f.refused[name] || unsafeScalars[name] || strings.HasPrefix(name, "__internal") ||
			(kind == "table" && !safeTableFunctions[name]) || (kind == "volatile" && !safeVolatile[name]) ||
			sqltext.One(row[4]).Has("select")
	}
	for name := range f.macros {
		if f.builtIn[name] && (!sqltext.IsName(name) || !f.isSelfContained(name)) {
			f.intruder = max(f.intruder, name)
		}
	}
	return f, nil
}

// isSelfContained reports whether the macros of a name compute a value from their arguments alone.
func (f *functions) isSelfContained(name string) bool {
	for _, m := range f.macros[name] {
		body := sqltext.One(m.definition)
		for i := range body.Len() {
			called := body.FoldedName(i)
			if body.Is(i, "select", "over") || (body.Is(i+1, "(") && (f.macros[called] != nil || f.refused[called])) {
				return false
			}
		}
	}
	return true
}

func (f *functions) isFunction(name string) bool {
	return f.builtIn[sqltext.Fold(name)] || f.macros[sqltext.Fold(name)] != nil
}

// vetCall refuses a function that is not known to be safe. i is the token of its name.
func (f *functions) vetCall(s sqltext.Statement, i int) error {
	name := s.FoldedName(i)
	// The aggregate histogram takes one argument, and the table macro of that name takes more.
	if !f.refused[name] || (name == "histogram" && s.Is(s.EndOfValue(i+2), ")")) {
		return nil
	}
	return refuseFunction(name)
}

func refuseFunction(name string) error {
	return refuse("%s is refused under a policy, which allows only functions that cannot show what is hidden, "+
		"and no files or system tables. Use describe or search_catalog to see what there is.", name)
}

// vetKind allows queries, and the statements that make, fill and drop tables.
func vetKind(s sqltext.Statement) error {
	switch {
	case s.Body > 0:
	case s.Kind == sqltext.Query && !s.Is(0, "call", "execute", "deallocate") && s.CopyTargets() == nil:
		return nil
	case s.Is(0, "insert", "update", "delete", "merge", "truncate"):
		return nil
	case s.Is(0, "create", "drop") && s.Is(s.Object(), "table"):
		if s.Has("references") {
			return refuse("A foreign key is refused under a policy, since it could answer questions about hidden rows.")
		} else if s.Is(0, "drop") && s.Has("cascade") {
			return refuse("CASCADE is refused under a policy, since it could drop what is hidden or read-only.")
		}
		return nil
	}
	return refuse("%.40s … is refused under a policy, which allows queries, INSERT, UPDATE, DELETE, MERGE, "+
		"and the making and dropping of tables.", s.Text(0, 2))
}
