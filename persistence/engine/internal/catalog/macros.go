package catalog

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/redact"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// Macro is one form of a macro. A name may have several, with different parameters.
type Macro struct {
	Name string `json:"name"`
	// Type is "macro", or "table macro" for one that stands after FROM.
	Type string `json:"type"`
	// Call is its shortest name in SQL, with its parameters.
	Call    string `json:"call"`
	Comment string `json:"comment,omitempty"`
	SQL     string `json:"sql,omitempty"`

	// path is its database, its schema and its name, and from is Call without the parameters.
	path []string
	from string
}

// Macros implements [Source].
func (d *DuckDB) Macros() (macros []Macro, err error) {
	if err := d.readSchemas(); err != nil {
		return nil, err
	}
	rows, err := d.Conn.Texts(`SELECT database_name, schema_name, function_name, replace(function_type, '_', ' '),
			to_json(parameters)::VARCHAR, comment, macro_definition
		FROM system.main.duckdb_functions() WHERE NOT internal AND macro_definition IS NOT NULL
		ORDER BY database_name <> current_database(), 1, 2, 3, 5`)
	// DuckDB gives only the last part of a macro's schema, so the least nested of that name is taken.
	schemas := map[[2]string]*schema{}
	for _, s := range d.schemas {
		if other := schemas[[2]string{s.database, s.own}]; other == nil || len(s.path) < len(other.path) {
			schemas[[2]string{s.database, s.own}] = s
		}
	}
	for _, row := range rows {
		s := schemas[[2]string{row[0], row[1]}]
		if s == nil || (d.HasOwnScratch && d.Reader.Guard.IsUsersOwn(row[:3])) {
			continue
		}
		var parameters []string
		_ = json.Unmarshal([]byte(row[4]), &parameters) // DuckDB wrote it
		for i, parameter := range parameters {
			parameters[i] = d.spell(parameter)
		}
		from := d.from(s, row[2])
		macros = append(macros, Macro{
			Name: row[2], Type: row[3], Call: from + "(" + strings.Join(parameters, ", ") + ")",
			Comment: row[5], SQL: redact.Text(row[6]), path: row[:3], from: from,
		})
	}
	return macros, err
}

// fitMacros returns as many macros as take some characters, without their SQL if that does not fit.
func (a answerer) fitMacros(macros []Macro, chars int) (_ []Macro, isCut bool) {
	room := caps{Rows: a.Rows, Chars: chars}
	shown := slices.Clone(macros[:room.most(len(macros), 40)])
	for i := range shown {
		isCut = clipTo(&shown[i].SQL, 300) || isCut
		clipTo(&shown[i].Comment, 300)
	}
	if !room.allow(op.Marshal(shown)) {
		for i := range shown {
			shown[i].SQL, isCut = "", true
		}
	}
	for len(shown) > 0 && !room.allow(op.Marshal(shown)) {
		shown = shown[:len(shown)*9/10]
	}
	return shown, isCut || len(shown) < len(macros)
}

// describeMacro describes the macro that the request names, or returns nil if there is none.
func (a answerer) describeMacro() (json.RawMessage, error) {
	macros, err := a.Macros()
	name, _, _ := strings.Cut(a.Name, "(")
	macros = slices.DeleteFunc(macros, func(m Macro) bool {
		names := []string{m.Name, m.from, strings.Join(m.path[1:], "."), strings.Join(m.path, ".")}
		return sqltext.IndexOfName(names, strings.TrimSpace(name)) < 0
	})
	if len(macros) == 0 {
		return nil, err
	}
	clipped := false
	for i := range macros {
		clipped = a.clipSQL(&macros[i].SQL) || clipped
		clipped = a.clip(&macros[i].Comment) || clipped
	}
	return fit(a.caps, macros, clipped, "Query duckdb_functions() for the rest.", func(shown []Macro, c cut) any {
		return struct {
			Success bool `json:"success"`
			Macro
			// Overloads are the other macros of that name.
			Overloads []Macro `json:"overloads,omitempty"`
			cut
		}{true, macros[0], shown[min(len(shown), 1):], c}
	}), nil
}
