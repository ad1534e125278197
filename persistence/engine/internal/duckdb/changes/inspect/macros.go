package inspect

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// macroEntry is a macro in the plan of a COPY FROM DATABASE, which is the only
// place where DuckDB shows the defaults of its parameters.
type macroEntry struct {
	named
	Type     string
	Function overload
	Others   []overload `json:"extra_functions"`
}

type overload struct {
	Defaults []struct {
		Key   string
		Value map[string]json.RawMessage
	} `json:"default_parameters"`
}

// macroRow is one overload, as duckdb_functions() lists it.
type macroRow struct {
	Database, Schema, Name, Body, OID string
	IsTable                           bool
	Comment                           *string
	Parameters, Types                 []string
}

// listMacros lists the macros. One whose definition cannot be rebuilt with certainty has no SQL.
func (c Conn) listMacros() (macros Catalog, err error) {
	rows, err := c.Table(`SELECT system.main.to_json({'database': database_name, 'schema': schema_name, name: function_name,
			body: macro_definition, OID: function_oid::VARCHAR, isTable: function_type = 'table_macro', comment: comment,
			parameters: parameters, types: parameter_types})::VARCHAR
		FROM system.main.duckdb_functions()
		WHERE NOT internal AND function_type IN ('macro', 'table_macro') AND database_name NOT IN ('system', 'temp')`)
	if err != nil {
		return nil, err
	}
	all := make([]macroRow, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal([]byte(row[0]), &all[i]); err != nil {
			return nil, err
		}
	}
	entries := map[string][]macroEntry{}
	for len(all) > 0 {
		first := all[0]
		end := slices.IndexFunc(all, func(other macroRow) bool { return other.OID != first.OID })
		if end < 0 {
			end = len(all)
		}
		if _, known := entries[first.Database]; !known {
			if entries[first.Database], err = c.macroEntries(first.Database); err != nil {
				return nil, err
			}
		}
		macro, err := c.defineMacro(all[:end], entries[first.Database])
		if err != nil {
			return nil, err
		}
		macros, all = append(macros, macro), all[end:]
	}
	return macros, nil
}

func (c Conn) macroEntries(database string) ([]macroEntry, error) {
	text, err := c.Text("SELECT system.main.json_serialize_plan($1::VARCHAR)::VARCHAR",
		duck.Text("COPY FROM DATABASE "+sqltext.Identifier(database)+" TO temp (SCHEMA)"))
	var p struct {
		Plans []struct {
			Info struct{ Entries []macroEntry }
		}
	}
	_ = json.Unmarshal([]byte(text), &p) // only the entries that are no macros can have another shape
	if err != nil || len(p.Plans) == 0 {
		return nil, err
	}
	isOther := func(e macroEntry) bool { return !strings.HasSuffix(e.Type, "MACRO_ENTRY") }
	return slices.DeleteFunc(p.Plans[0].Info.Entries, isOther), nil
}

func (c Conn) defineMacro(overloads []macroRow, entries []macroEntry) (*stored.Object, error) {
	first := overloads[0]
	o := &stored.Object{
		Kind: stored.MacroKind, Path: stored.Path{first.Database, first.Schema, first.Name}, Comment: first.Comment,
		OID: first.OID,
	}
	as := " AS ("
	if first.IsTable {
		o.Kind, as = stored.TableMacroKind, " AS TABLE ("
	}
	entries = slices.DeleteFunc(slices.Clone(entries), func(e macroEntry) bool {
		p := e.QualifiedName.Path
		return (e.Type == "TABLE_MACRO_ENTRY") != first.IsTable || p[len(p)-2:].Key() != o.Path[1:].Key()
	})
	// DuckDB lists only the innermost of nested schemas.
	if len(entries) != 1 || 1+len(entries[0].Others) != len(overloads) {
		return o, nil
	}
	o.Path = append(stored.Path{first.Database}, entries[0].QualifiedName.Path[1:]...)
	var definitions []string
	for i, planned := range append([]overload{entries[0].Function}, entries[0].Others...) {
		parameters := make([]string, len(overloads[i].Parameters))
		for n, name := range overloads[i].Parameters {
			parameters[n] = strings.TrimSpace(sqltext.Identifier(name) + " " + overloads[i].Types[n])
			for _, fallback := range planned.Defaults {
				if fallback.Key == name {
					value, err := c.spell(fallback.Value)
					if err != nil {
						return nil, err
					}
					parameters[n] += " := " + value
				}
			}
		}
		definitions = append(definitions, "("+strings.Join(parameters, ", ")+")"+as+overloads[i].Body+")")
	}
	o.SQL = "CREATE MACRO " + o.Path[1:].SQL() + strings.Join(definitions, ", ")
	return o, nil
}

// spell turns a parsed expression back into SQL, by putting it in a SELECT.
func (c Conn) spell(expression map[string]json.RawMessage) (string, error) {
	expression["alias"] = json.RawMessage(`""`)
	query, err := json.Marshal(map[string]any{"error": false, "statements": []any{map[string]any{"node": map[string]any{
		"type": "SELECT_NODE", "select_list": []any{expression}, "cte_map": map[string]any{"map": []any{}},
		"from_table": map[string]any{"type": "EMPTY"}, "aggregate_handling": "STANDARD_HANDLING",
	}}}})
	if err != nil {
		return "", err
	}
	sql, err := c.Text("SELECT system.main.json_deserialize_sql($1::JSON)", duck.Text(string(query)))
	return strings.TrimPrefix(sql, "SELECT "), err
}
