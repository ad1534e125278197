package catalog

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/catalog/probe"
)

// wideProfile has a column of codes, and then some in which no value repeats.
func wideProfile() Profile {
	p := Profile{Sample: [][]json.RawMessage{{op.Marshal(strings.Repeat("s", 90))}}}
	for column := range 6 {
		c := Statistics{Name: fmt.Sprint("c", column), Type: "VARCHAR"}
		for n := range maxValues {
			c.Values = append(c.Values, probe.Count{Value: op.Marshal(fmt.Sprint("value ", n)), Count: 1})
		}
		p.Columns = append(p.Columns, c)
	}
	p.Columns[0].Values[0].Count = 2
	return p
}

func TestADescriptionGivesUpValuesBeforeColumnsAndCodesLast(t *testing.T) {
	for chars := 900; chars < 5000; chars += 50 {
		result := answerer{caps: caps{Chars: chars}}.fitProfile(description{Name: "t"}, wideProfile())
		var shown description
		if err := json.Unmarshal(result, &shown); err != nil {
			t.Fatal(err)
		}
		listed := 0
		for _, c := range shown.Columns {
			if len(c.Values) == maxValues {
				listed++
			} else if c.Values != nil {
				t.Fatalf("a part of the values would pass for all: %s", result)
			}
		}
		isWhole := listed == 6 && len(shown.Sample) == 1
		if utf8.RuneCount(result) > chars || len(shown.Columns) != 6 || shown.Truncated == isWhole ||
			(listed > 0 && shown.Columns[0].Values == nil) {
			t.Fatalf("a cap of %d gave %s", chars, result)
		}
	}
}

func TestMacrosGiveUpTheirSQLBeforeTheirNames(t *testing.T) {
	macros := make([]Macro, 10)
	for i := range macros {
		macros[i] = Macro{Name: "m", Type: "macro", Call: "m(x)", SQL: strings.Repeat("x", 200)}
	}
	for chars, want := range map[int]string{
		0: "10 200 false", 5000: "10 200 false", 1000: "10 0 true", 200: "4 0 true",
	} {
		shown, isCut := answerer{}.fitMacros(macros, chars)
		if got := fmt.Sprint(len(shown), len(shown[0].SQL), isCut); got != want {
			t.Errorf("%d characters gave %s, want %s", chars, got, want)
		}
	}
}
