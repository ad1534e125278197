package catalog

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/catalog/fuzzy"
)

// listNames returns the tables and views that fit what has been typed of a name, the best first.
func (a answerer) listNames() (json.RawMessage, error) {
	objects, err := a.Objects("")
	if err != nil {
		return nil, err
	}
	typed, m := strings.ToLower(a.Name), fuzzy.NewMatcher(a.Name)
	var starting, holding, alike []op.Name
	for _, o := range objects {
		name := op.Name{Name: o.From, Kind: o.kind(), Comment: o.Comment}
		if o.InDatabase && o.InSchema {
			name.Name = o.Name // which is found without its quotes
		}
		clipTo(&name.Comment, 300)
		switch lower := strings.ToLower(name.Name); {
		case strings.HasPrefix(lower, typed), strings.HasPrefix(strings.ToLower(o.Name), typed):
			starting = append(starting, name)
		case strings.Contains(lower, typed):
			holding = append(holding, name)
		case m.Score(o.Name, "", "") > 0:
			alike = append(alike, name)
		}
	}
	names := slices.Concat(starting, holding)
	if len(names) == 0 {
		slices.SortStableFunc(alike, func(x, y op.Name) int {
			return cmp.Compare(m.Score(y.Name, "", ""), m.Score(x.Name, "", ""))
		})
		names = alike
	}
	return op.Marshal(op.Names{Names: names[:min(len(names), cmp.Or(a.Limit, len(names)))], Total: len(names)}), nil
}
