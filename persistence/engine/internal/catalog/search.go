package catalog

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/catalog/fuzzy"
	"github.com/duckherd/duckherd/persistence/engine/internal/catalog/probe"
	"github.com/duckherd/duckherd/persistence/engine/internal/notebook"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

const defaultMatches = 20

// These are added to the score of a match, to order the kinds that fit equally well.
const tableBonus, fileBonus, macroBonus = 0.08, 0.04, 0.02

type match struct {
	Kind  string `json:"kind"`
	Name  string `json:"name"`
	Table string `json:"table"`
	Type  string `json:"type,omitempty"`
	// AlsoIn has the other files of a series that have the same column.
	AlsoIn []string `json:"alsoIn,omitempty"`
	// Value is a text that the column holds, and Call how a macro is called.
	Value   string  `json:"value,omitempty"`
	Call    string  `json:"call,omitempty"`
	Comment *string `json:"comment"`
	// Note is filled in once found is known to be among the best.
	*op.Note
	found *notebook.Found
	score float64
	// series is the same for one column of all the files of a folder that have the same columns.
	series string
}

// search gathers the matches of one query.
type search struct {
	answerer
	matcher  *fuzzy.Matcher
	matches  []match
	clipped  bool
	warnings []string
}

func (a answerer) search() (json.RawMessage, error) {
	objects, err := a.Objects("")
	if err == nil {
		err = a.FillColumns(objects)
	}
	if err != nil {
		return nil, err
	}
	macros, err := a.Macros()
	if err != nil {
		return nil, err
	}
	s, files := &search{answerer: a, matcher: fuzzy.NewMatcher(a.Name)}, a.files.working()
	s.findObjects(objects)
	s.findFiles(files)
	s.findMacros(macros)
	s.findNotes()
	s.findValues(slices.Concat(probeTables(objects), probeFiles(files)))

	slices.SortStableFunc(s.matches, func(x, y match) int { return cmp.Compare(y.score, x.score) })
	best := s.matches
	if a.Brief {
		best = joinSeries(best)
	}
	best = best[:min(len(best), cmp.Or(a.Limit, defaultMatches))]
	for i, m := range best[:a.most(len(best), 10)] {
		if m.found != nil {
			note := a.notes.Show(*m.found)
			best[i].Note, best[i].Name = &note, note.ID
		}
	}
	return fit(a.caps, best, s.clipped, "Search for more words.", func(shown []match, c cut) any {
		return struct {
			Success bool    `json:"success"`
			Matches []match `json:"matches"`
			Count   int     `json:"matchCount"`
			cut
		}{true, shown, len(s.matches), a.withGaps(c.with(s.warnings...))}
	}), nil
}

// joinSeries makes one match of each that comes in many files of a series, and would crowd out all others.
func joinSeries(matches []match) (joined []match) {
	const many = 4
	tables := map[string][]string{}
	for _, m := range matches {
		if m.series != "" {
			tables[m.series] = append(tables[m.series], m.Table)
		}
	}
	for _, m := range matches {
		if all := tables[m.series]; len(all) < many {
			joined = append(joined, m)
		} else if all[0] == m.Table {
			m.AlsoIn = all[1:]
			joined = append(joined, m)
		}
	}
	return joined
}

// consider adds a match if its name or its comment fits. parent is the name of what it is in.
func (s *search) consider(found match, comment, parent string, bonus float64) {
	score := s.matcher.Score(found.Name, comment, parent)
	if found.Kind == "file" { // it is known by its name without the folder and the ending
		stem, _, _ := strings.Cut(path.Base(found.Name), ".")
		score = max(score, s.matcher.Score(stem, "", ""))
	}
	if score == 0 {
		return
	}
	s.clipped = s.clip(&comment) || s.clipped
	clipTo(&found.Type, 100)
	found.score, found.Comment = score+bonus, orNull(comment)
	s.matches = append(s.matches, found)
}

func (s *search) findObjects(objects []*Object) {
	for _, o := range objects {
		s.consider(match{Kind: o.kind(), Name: o.Name, Table: o.From}, o.Comment, o.Schema, tableBonus)
		for _, c := range o.Columns {
			s.consider(match{Kind: "column", Name: c.Name, Table: o.From, Type: c.Type}, c.Comment, o.Name, 0)
		}
	}
}

func (s *search) findFiles(files []file) {
	for _, f := range files {
		s.consider(match{Kind: "file", Name: f.Name, Table: sqltext.Literal(f.Name)}, "", "", fileBonus)
		for _, part := range f.parts() {
			layout := fmt.Sprint(path.Dir(f.Name), part.Columns)
			if part.Name != f.Name {
				s.consider(match{Kind: "table", Name: part.Name, Table: part.From}, "", f.Name, fileBonus)
			}
			for _, c := range part.Columns {
				column := match{Kind: "column", Name: c.Name, Table: part.From, Type: c.Type, series: layout + c.Name}
				s.consider(column, "", part.Name, 0)
			}
		}
	}
}

func (s *search) findMacros(macros []Macro) {
	for _, m := range macros {
		s.consider(match{Kind: "macro", Name: m.Name, Type: m.Type, Call: m.Call}, m.Comment, "", macroBonus)
	}
}

func (s *search) findNotes() {
	for _, found := range s.notes.Search(func(about, text string) float64 { return s.matcher.Score(about, text, "") }) {
		s.matches = append(s.matches, match{Kind: "note", found: &found, score: found.Score})
	}
	s.warnings = append(s.warnings, s.notes.Warnings()...)
}

func (s *search) findValues(tables []*probe.Table) {
	found, unfinished := probe.FindValues(s.budget(searchTime), tables, s.Name)
	for _, v := range found {
		clipTo(&v.Column.Type, 100)
		s.matches = append(s.matches, match{
			Kind: "value", Name: v.Column.Name, Table: v.Table.From, Type: v.Column.Type, Value: v.Text, score: v.Score,
		})
	}
	if len(unfinished) == 0 {
		return
	}
	names := unfinished[0].From
	if len(unfinished) > 1 {
		names += fmt.Sprintf(" and %d more", len(unfinished)-1)
	}
	s.warnings = append(s.warnings, "The search for values did not get through all the rows of "+names+".")
}
