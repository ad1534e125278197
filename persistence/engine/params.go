package engine

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
)

// scriptParams returns a call's parameters as its statements are to bind them.
func scriptParams(c conn, statements []statement, params []task.Param) (_ []task.Param, err error) {
	if statements[0].plain == "" {
		if params, err = shareParams(statements, params); err != nil {
			return nil, err
		}
	}
	return inSessionZone(c, params)
}

// shareParams lets the statements of a script draw on one list of parameters.
// DuckDB numbers them within each statement, so here they are given names:
// each ? takes the next value, and $2 is the second everywhere.
func shareParams(statements []statement, params []task.Param) ([]task.Param, error) {
	used, next := map[string]bool{}, 0
	// A lone query that no guard will rewrite keeps its text, as errors quote it.
	first := statements[0]
	rename := len(statements) > 1 || (first.class() != read && first.class() != write) || first.has("copy")
	for _, s := range statements {
		for i := 0; i < len(s.tokens) && s.word(0) != "prepare"; i++ {
			if !s.is(i, "?", "$") {
				continue
			}
			name, end := s.name(i+1), i+2
			if s.is(i, "?") && (!isNumber(name) || s.tokens[i+1].gap != "") {
				next++
				name, end = strconv.Itoa(next), i+1
			}
			used[name] = true
			if rename && isNumber(name) {
				s.replace(i, end, "$_"+name)
			}
		}
	}
	params = slices.Clone(params)
	for i, param := range params {
		if !used[strings.ToLower(param.Name)] {
			return nil, unusedParam(param.Name)
		}
		if rename && isNumber(param.Name) {
			params[i].Name = "_" + param.Name
		}
	}
	return params, nil
}

func unusedParam(name string) error {
	return fmt.Errorf("params has a value for $%s, which the SQL does not use", name)
}

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

var instant = regexp.MustCompile(`[^"]+Z`)

// inSessionZone turns each timestamp parameter that has a zone into the
// session's wall clock. As a TIMESTAMP it then compares rightly with columns
// of either timestamp type.
func inSessionZone(c conn, params []task.Param) (_ []task.Param, err error) {
	for i, param := range params {
		if param.Type != task.Timestamp {
			continue
		}
		params = slices.Clone(params)
		params[i].Value = instant.ReplaceAllFunc(param.Value, func(text []byte) []byte {
			local, failure := c.texts("SELECT replace($1::TIMESTAMPTZ::TIMESTAMP::VARCHAR, ' ', 'T')", varchar(string(text)))
			if failure != nil {
				err = failure
				return text
			}
			return []byte(local[0][0])
		})
	}
	return params, err
}
