package encode

import (
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
)

// AppendRows appends each row of a chunk as a JSON array, its longest values clipped to fit about maxChars.
func (c *Caster) AppendRows(rows []json.RawMessage, chunk duck.Chunk, maxChars int) ([]json.RawMessage, error) {
	cells := make([]Cell, chunk.Width())
	for i := range cells {
		cells[i] = c.encoder(chunk.Column(i), chunk.Type(i), chunk.Size())
	}
	for row := range chunk.Size() {
		values := valuesOf(cells, row, maxChars*utf8.UTFMax)
		clipToFit(values, maxChars)
		rows = append(rows, joinRow(values))
	}
	return rows, c.err
}

// writeReport is the members that a result gains from a write.
type writeReport struct {
	DryRun     bool        `json:"dryRun,omitempty"`
	ID         op.ID       `json:"changeId,omitempty"`
	Undoes     op.ID       `json:"undoes,omitempty"`
	AlsoUndoes []op.ID     `json:"alsoUndoes,omitempty"`
	Changes    []op.Change `json:"changes"`
	Undoable   *bool       `json:"undoable,omitempty"`
}

// FinishWith is [Result.Finish] with what the call wrote, or in a dry run would
// write. That takes up to half of the cap on characters, and rows give way to it.
func (res *Result) FinishWith(w *op.Write, dryRun bool) []byte {
	const least, most = 1000, 512 << 10
	room := most
	if res.caps.Chars > 0 {
		room = min(max(res.caps.Chars/2, least), most)
	}
	report := writeReport{DryRun: dryRun, ID: w.ID, Undoes: w.Undoes, Changes: w.Changes}
	if res.caps.Chars == 0 || len(w.AlsoUndoes) <= room/4/op.IDLength { // the history has a longer list
		report.AlsoUndoes = w.AlsoUndoes
	}
	if dryRun || w.ID != "" { // otherwise its transaction is still open
		report.Undoable = &w.Undoable
	}
	var members []byte
	fits := func() bool {
		members = report.members()
		return utf8.RuneCount(members) <= room
	}
	if !dryRun {
		report.Changes = withSamples(w.Changes, func(op.Sample) *op.Sample { return nil })
	}
	for rows := op.SampleRows - 1; !fits() && dryRun && rows >= 0; rows-- {
		report.Changes = withSamples(w.Changes, func(s op.Sample) *op.Sample {
			s.Before, s.After, s.Paired = s.Before[:min(len(s.Before), rows)], s.After[:min(len(s.After), rows)],
				min(s.Paired, rows)
			s.TextBefore, s.TextAfter = s.TextBefore[:min(len(s.TextBefore), rows)],
				s.TextAfter[:min(len(s.TextAfter), rows)]
			return &s
		})
	}
	if utf8.RuneCount(members) > room {
		report.Changes = op.Totals(w.Changes)
		warning, all := "changes has the total for each table and action, as the statements are many.",
			len(report.Changes)
		for !fits() && len(report.Changes) > 1 {
			report.Changes = report.Changes[:len(report.Changes)/2]
			warning = fmt.Sprintf("changes has only the first %d of %d totals, one for each table and action.",
				len(report.Changes), all)
		}
		if len(report.Changes) < len(w.Changes) {
			res.Warn(warning)
		}
	}
	res.Reserve(utf8.RuneCount(members))
	switch {
	case w.Undoable, report.Undoable == nil:
	case dryRun:
		res.Warn("This write could not be undone. " + w.WhyNot)
	default:
		res.Warn("This write cannot be undone. " + w.WhyNot)
	}
	object := res.Finish()
	return append(append(object[:len(object)-1], members...), '}')
}

func (r writeReport) members() []byte {
	members := op.Marshal(r)
	members[0] = ','
	return members[:len(members)-1]
}

func withSamples(changes []op.Change, replace func(op.Sample) *op.Sample) []op.Change {
	changes = slices.Clone(changes)
	for i, change := range changes {
		if change.Sample != nil {
			changes[i].Sample = replace(*change.Sample)
		}
	}
	return changes
}
