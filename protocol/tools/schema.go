package tools

import (
	"math/big"
	"slices"
	"strconv"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/duckherd/duckherd/actors/task"
)

// InputSchema returns the JSON Schema of the tool's arguments.
func (t *Tool) InputSchema() *jsonschema.Schema {
	schema := &jsonschema.Schema{
		Type: "object", Properties: map[string]*jsonschema.Schema{},
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}
	for _, p := range t.params {
		schema.Properties[p.Name], schema.PropertyOrder = p.schema(), append(schema.PropertyOrder, p.Name)
		if p.required() {
			schema.Required = append(schema.Required, p.Name)
		}
	}
	return schema
}

func (p *Param) schema() *jsonschema.Schema {
	s := &jsonschema.Schema{Type: string(p.Type), Description: p.Description, Minimum: toFloat(p.Minimum), Maximum: toFloat(p.Maximum)}
	if string(p.Default) != "null" {
		s.Default = p.Default
	}
	for _, allowed := range p.Enum {
		s.Enum = append(s.Enum, allowed)
	}
	if p.Pattern != nil {
		s.Pattern = p.Pattern.String()
	}
	switch p.Type {
	case task.Date, task.UUID:
		s.Type, s.Format = "string", string(p.Type)
	case task.Timestamp:
		s.Type, s.Format = "string", "date-time"
	case task.String:
		s.MaxLength = p.MaxLength
	case array:
		s.Items, s.MaxItems = p.Items.schema(), p.MaxLength
	case values:
		scalars := []*jsonschema.Schema{{Type: "string"}, {Type: "number"}, {Type: "boolean"}, {Type: "null"}}
		list := &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{AnyOf: scalars}}
		member := &jsonschema.Schema{AnyOf: append(slices.Clone(scalars), list, &jsonschema.Schema{Type: "object"})}
		s.Type, s.AnyOf = "", []*jsonschema.Schema{{Type: "array", Items: member}, {Type: "object"}}
	}
	return s
}

func toFloat(n *big.Rat) *float64 {
	if n == nil {
		return nil
	}
	f, _ := strconv.ParseFloat(formatNumber(n), 64)
	return &f
}
