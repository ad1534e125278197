package trino

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/duckherd/duckherd/actors/op"
)

const (
	maxParamDepth = 32
	// maxDigits is the precision limit of a DECIMAL, which is used for a number that a DOUBLE would round.
	maxDigits = 38
)

// Bind replaces each ?, $1 and $name with its value as a literal, since Trino's protocol has no other
// way to send parameters. In a script each ? takes the next value.
func Bind(statements []Statement, params []op.Param) error {
	used, position := map[string]bool{}, 0
	for _, s := range statements {
		for i, t := range s.tokens {
			name, named := strings.CutPrefix(t.text, "$")
			// Without params, a ? may belong to a MATCH_RECOGNIZE pattern.
			if t.text == "?" && !s.tokens.is(0, "prepare") && len(params) > 0 {
				position++
				name = strconv.Itoa(position)
			} else if !named || name == "" {
				continue
			}
			at := slices.IndexFunc(params, func(p op.Param) bool { return strings.EqualFold(p.Name, name) })
			if at < 0 {
				return fmt.Errorf("the SQL uses the parameter $%s, but params has no value for it", name)
			}
			v, err := paramValue(params[at])
			if err != nil {
				return fmt.Errorf("parameter $%s: %w", name, err)
			}
			// The spaces keep it from joining its neighbours into another token.
			s.tokens[i].text, used[params[at].Name] = " "+v.sql+" ", true
		}
	}
	for _, p := range params {
		if !used[p.Name] && p.Type == "" {
			return fmt.Errorf("params has a value for $%s, which the SQL does not use", p.Name)
		}
	}
	return nil
}

// Check has the cluster analyse a statement without running it.
func (r Runner) Check(s Statement) error {
	open := slices.Clone(s.tokens)
	for i, t := range open {
		if len(t.text) > 1 && t.text[0] == '$' {
			open[i].text = "?"
		}
	}
	_, err := r.Texts("PREPARE checked FROM " + open.String())
	if err == nil {
		_, err = r.Texts("DESCRIBE INPUT checked")
	}
	return err
}

// value is a literal, with its type unless it is NULL.
type value struct{ sql, kind string }

var declaredTypes = map[op.ParamType]string{
	op.String: "varchar", op.Integer: "bigint", op.Number: "double", op.Boolean: "boolean",
	op.Date: "date", op.Timestamp: "timestamp(6)", op.UUID: "uuid",
}

func paramValue(p op.Param) (value, error) {
	parsed, kind := gjson.ParseBytes(bytes.TrimSpace(p.Value)), declaredTypes[p.Type]
	if p.Array {
		kind = "array(" + kind + ")"
	}
	v, err := literal(parsed, p.Type, 0)
	if p.Type != "" && (parsed.Type == gjson.Null || v.sql == "ARRAY[]") {
		v.sql = "CAST(" + v.sql + " AS " + kind + ")" // so that the SQL binds alike with and without a value
	}
	return v, err
}

func literal(v gjson.Result, as op.ParamType, depth int) (value, error) {
	switch {
	case depth > maxParamDepth:
		return value{}, fmt.Errorf("it is nested more than %d deep", maxParamDepth)
	case v.Type == gjson.Null:
		return value{sql: "NULL"}, nil
	case v.IsBool():
		return value{v.Raw, "boolean"}, nil
	case v.Type == gjson.Number:
		return number(v.Raw, as)
	case v.Type == gjson.String:
		var text string
		if err := json.Unmarshal([]byte(v.Raw), &text); err != nil {
			return value{}, err
		}
		return textValue(text, as)
	}
	var members, fields []string
	common := ""
	for key, member := range v.ForEach {
		m, err := literal(member, as, depth+1)
		if err != nil {
			return value{}, err
		}
		members, fields = append(members, m.sql), append(fields, Identifier(key.Str)+" "+cmp.Or(m.kind, "varchar"))
		if common == "" || common == "bigint" {
			common = cmp.Or(m.kind, common)
		}
	}
	switch list := strings.Join(members, ", "); {
	case v.IsArray():
		return value{"ARRAY[" + list + "]", "array(" + cmp.Or(common, "varchar") + ")"}, nil
	case members == nil:
		return value{}, errors.New("an empty object is no value in Trino")
	default:
		kind := "row(" + strings.Join(fields, ", ") + ")"
		return value{"CAST(ROW(" + list + ") AS " + kind + ")", kind}, nil
	}
}

func textValue(text string, as op.ParamType) (value, error) {
	const layout = "2006-01-02 15:04:05.000000"
	switch as {
	case op.Date, op.UUID:
		return value{string(as) + " " + Literal(text), string(as)}, nil
	case op.Timestamp:
		if at, err := time.Parse(time.RFC3339Nano, text); err == nil {
			return value{"TIMESTAMP " + Literal(at.Format(layout+" -07:00")), "timestamp(6) with time zone"}, nil
		}
		at, err := time.Parse(op.WallClock, text)
		return value{"TIMESTAMP " + Literal(at.Format(layout)), "timestamp(6)"}, err
	}
	return value{Literal(text), "varchar"}, nil
}

func number(text string, as op.ParamType) (value, error) {
	const doubleDigits = 16
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	digits, plain := len(whole)+len(fraction), !strings.ContainsAny(text, "eE")
	decimal := value{"DECIMAL '" + text + "'", fmt.Sprintf("decimal(%d, %d)", digits, len(fraction))}
	n, notInteger := strconv.ParseInt(text, 10, 64)
	f, err := strconv.ParseFloat(text, 64)
	switch {
	case notInteger == nil && as != op.Number && n >= 0:
		return value{text, "bigint"}, nil // without parentheses, so that LIMIT accepts it
	case notInteger == nil && as != op.Number:
		return value{"(" + text + ")", "bigint"}, nil
	case plain && digits <= maxDigits && fraction == "" && as != op.Number,
		plain && digits <= maxDigits && digits >= doubleDigits && strconv.FormatFloat(f, 'f', -1, 64) != text:
		return decimal, nil
	case err != nil || math.IsInf(f, 0) || (plain && fraction == "" && as != op.Number):
		return value{}, fmt.Errorf("%.40s is out of range", text)
	}
	return value{"DOUBLE '" + text + "'", "double"}, nil
}
