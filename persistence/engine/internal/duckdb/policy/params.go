package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// ShareParams distributes the call's parameters among a script's statements. Each parameter must be
// used.
func (g *Guard) ShareParams(script []sqltext.Statement) error {
	names := sqltext.ShareParams(script)
	g.Params = slices.Clone(g.Params)
	for i, param := range g.Params {
		name, used := names[strings.ToLower(param.Name)]
		if !used {
			return fmt.Errorf("params has a value for $%s, which the SQL does not use", param.Name)
		}
		g.Params[i].Name = name
	}
	return nil
}

var instant = regexp.MustCompile(`[^"]+Z`)

// inSessionZone converts each timestamp parameter that has a zone to the session's local time. As a
// TIMESTAMP it then compares correctly with columns of either timestamp type. A time in the hour
// that repeats when the clocks go back keeps its zone.
func inSessionZone(c duck.Conn, params []op.Param) (_ []op.Param, err error) {
	params = slices.Clone(params)
	for i, param := range params {
		if param.Type != op.Timestamp {
			continue
		}
		ambiguous := false
		local := instant.ReplaceAllFunc(param.Value, func(text []byte) []byte {
			clock, failure := c.Texts(`SELECT replace(t::TIMESTAMP::VARCHAR, ' ', 'T'),
				(t::TIMESTAMP::TIMESTAMPTZ <> t)::VARCHAR
				FROM (SELECT $1::TIMESTAMPTZ AS t)`, duck.Text(string(text)))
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
