package engine

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
)

// shareParams lets the statements of a script draw on one list of parameters.
// DuckDB numbers them within each statement, so here they are given names:
// each ? takes the next value, and $2 is the second everywhere.
func shareParams(statements []statement, params []task.Param) ([]task.Param, error) {
	if statements[0].plain != "" {
		return params, nil
	}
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
// of either timestamp type. One in the hour that the clock shows twice keeps
// its zone.
func inSessionZone(c conn, params []task.Param) (_ []task.Param, err error) {
	params = slices.Clone(params)
	for i, param := range params {
		if param.Type != task.Timestamp {
			continue
		}
		ambiguous := false
		local := instant.ReplaceAllFunc(param.Value, func(text []byte) []byte {
			clock, failure := c.texts(`SELECT replace(t::TIMESTAMP::VARCHAR, ' ', 'T'), (t::TIMESTAMP::TIMESTAMPTZ <> t)::VARCHAR
				FROM (SELECT $1::TIMESTAMPTZ AS t)`, varchar(string(text)))
			if failure != nil {
				err = failure
				return text
			}
			ambiguous = ambiguous || clock[0][1] == "true"
			return []byte(clock[0][0])
		})
		if !ambiguous {
			params[i].Value = local
		}
	}
	return params, err
}
