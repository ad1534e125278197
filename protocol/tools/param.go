package tools

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/duckherd/duckherd/actors/op"
)

const (
	// Array is a list of values of one type.
	Array op.ParamType = "array"
	// values is execute_query's params: an array or an object of anything.
	values op.ParamType = "values"
)

// Param is one argument of a tool, with its rules.
type Param struct {
	Name, Description string
	Type              op.ParamType
	Items             *Param
	// Enum and Default hold values as Check returns them.
	Enum             []json.RawMessage
	Default          json.RawMessage
	Minimum, Maximum *big.Rat
	Pattern          *regexp.Regexp
	// MaxLength counts the characters of a string or the items of an array.
	MaxLength *int
	// Claim, if set, is the claim of the caller's token that gives the value.
	// The parameter is then no argument.
	Claim string

	// optional lets a built-in argument be left out although it has no default.
	optional bool
	// needs is the feature of the back end without which it is not offered.
	needs op.Feature
	// withheld keeps it out of the schema, although it is still read.
	withheld bool
}

// optional returns an argument of a built-in tool that may be left out.
func optional(name string, kind op.ParamType, description string) Param {
	return Param{Name: name, Type: kind, Description: description, optional: true}
}

// atLeast returns an optional integer that has a minimum.
func atLeast(minimum int64, name, description string) Param {
	p := optional(name, op.Integer, description)
	p.Minimum = big.NewRat(minimum, 1)
	return p
}

func (p *Param) required() bool { return p.Default == nil && !p.optional }

func (p *Param) takesAnyText() bool {
	return p.Type == op.String && p.Enum == nil && p.Pattern == nil && p.MaxLength == nil
}

// Check returns a value in the one spelling that the engine binds, or says
// which rule it breaks.
func (p *Param) Check(raw json.RawMessage) (json.RawMessage, error) {
	text, quoted := string(raw), raw[0] == '"'
	if quoted {
		if err := json.Unmarshal(raw, &text); err != nil {
			return nil, err
		}
	}
	value, err := p.read(text, quoted)
	isValue := func(allowed json.RawMessage) bool { return bytes.Equal(allowed, value) }
	if err == nil && p.Enum != nil && !slices.ContainsFunc(p.Enum, isValue) {
		err = fmt.Errorf("must be one of %s (enum)", op.Marshal(p.Enum))
	}
	if err != nil && p.Type != Array {
		return nil, fmt.Errorf("%w, and is %.60s", err, raw)
	}
	return value, err
}

func (p *Param) read(text string, quoted bool) (json.RawMessage, error) {
	switch p.Type {
	case op.Integer, op.Number:
		return p.readNumber(strings.TrimSpace(text))
	case op.Boolean:
		text = strings.ToLower(strings.TrimSpace(text))
		if text != "true" && text != "false" {
			return nil, errors.New("must be a boolean, true or false")
		}
		return json.RawMessage(text), nil
	case Array:
		return p.readArray(text)
	case values:
		text = strings.TrimSpace(text)
		opens := strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{")
		if !opens || (quoted && !json.Valid([]byte(text))) {
			return nil, errors.New("must be an array or an object")
		}
		return json.RawMessage(text), nil
	}
	if !quoted {
		return nil, errors.New("must be a string")
	}
	return p.readText(text)
}

// A number's length and exponent are bounded, since it is expanded in full.
const maxNumberLength = 400

var decimal = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d\d?\d?)?$`)

// ParseNumber reads a decimal number exactly.
func ParseNumber(text string) (*big.Rat, bool) {
	if len(text) > maxNumberLength || !decimal.MatchString(text) {
		return nil, false
	}
	return new(big.Rat).SetString(text)
}

func formatNumber(n *big.Rat) string {
	digits, _ := n.FloatPrec()
	return n.FloatString(digits)
}

func (p *Param) readNumber(text string) (json.RawMessage, error) {
	n, ok := ParseNumber(text)
	switch {
	case p.Type == op.Integer && (!ok || !n.IsInt()):
		return nil, errors.New("must be an integer")
	case !ok:
		return nil, errors.New("must be a number")
	case p.Minimum != nil && n.Cmp(p.Minimum) < 0:
		return nil, fmt.Errorf("must be at least %s (minimum)", formatNumber(p.Minimum))
	case p.Maximum != nil && n.Cmp(p.Maximum) > 0:
		return nil, fmt.Errorf("must be at most %s (maximum)", formatNumber(p.Maximum))
	}
	return json.RawMessage(formatNumber(n)), nil
}

// readArray also takes an array that was sent as a string of JSON, as models do.
func (p *Param) readArray(text string) (json.RawMessage, error) {
	var items []json.RawMessage
	if json.Unmarshal([]byte(text), &items) != nil || items == nil {
		return nil, fmt.Errorf("must be an array of %s, and is %.60s", p.Items.Type, text)
	}
	if p.MaxLength != nil && len(items) > *p.MaxLength {
		return nil, fmt.Errorf("must have at most %d items (max_length), and has %d", *p.MaxLength, len(items))
	}
	for i, item := range items {
		var err error
		if items[i], err = p.Items.Check(item); err != nil {
			return nil, fmt.Errorf("item %d %w", i+1, err)
		}
	}
	return op.Marshal(items), nil
}

var timestampLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05Z0700",
	"2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly,
}

func (p *Param) readText(text string) (json.RawMessage, error) {
	switch {
	case p.MaxLength != nil && utf8.RuneCountInString(text) > *p.MaxLength:
		return nil, fmt.Errorf("must have at most %d characters (max_length)", *p.MaxLength)
	case p.Pattern != nil && !p.Pattern.MatchString(text):
		return nil, fmt.Errorf("must match the pattern %s", p.Pattern)
	}
	switch p.Type {
	case op.Date:
		if _, err := time.Parse(time.DateOnly, text); err != nil {
			return nil, errors.New("must be a date such as 2024-01-31")
		}
	case op.UUID:
		id, err := uuid.Parse(text)
		if err != nil || !strings.EqualFold(id.String(), text) { // Parse also takes forms that the schema does not
			return nil, errors.New("must be a uuid, as 8-4-4-4-12 hexadecimal digits")
		}
		text = id.String()
	case op.Timestamp:
		for _, layout := range timestampLayouts {
			switch at, err := time.Parse(layout, strings.Replace(strings.ToUpper(text), " ", "T", 1)); {
			case err != nil:
			case strings.Contains(layout, "Z"):
				return op.Marshal(at.UTC().Format(time.RFC3339Nano)), nil
			default:
				return op.Marshal(at.Format(op.WallClock)), nil
			}
		}
		return nil, errors.New("must be a timestamp such as 2024-01-31T08:30:00Z")
	}
	return op.Marshal(text), nil
}
