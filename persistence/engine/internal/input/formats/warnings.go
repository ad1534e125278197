package formats

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize/english"

	"github.com/duckherd/duckherd/persistence/engine/internal/input/grid"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/version"
)

// maxWarnings bounds what one statement is told about its files, and maxNotes what it is told of each.
const maxWarnings, maxNotes = 8, 6

// Warning is what was left out of a file or assumed of it.
type Warning struct {
	// Source is the file or the pattern as the statement names it, or empty if the notes name it.
	Source string
	Notes  []string
	// Stamp is that of its contents. Without one, the notes are worth saying each time.
	Stamp version.Stamp
}

// stampOfDefault is the stamp for a reading with some number of options. describe repeats only the notes of the
// reading that has none, so those of another are said each time.
func stampOfDefault(stamp version.Stamp, options int) version.Stamp {
	if options > 0 {
		return version.Stamp{}
	}
	return stamp
}

func (w Warning) String() string {
	if w.Source == "" {
		return strings.Join(w.Notes, " ")
	}
	return w.Source + ": " + strings.Join(w.Notes, " ")
}

func (r *Reader) warn(w Warning) {
	r.mu.Lock()
	defer r.mu.Unlock()
	isSame := func(other Warning) bool { return other.Source == w.Source && slices.Equal(other.Notes, w.Notes) }
	switch {
	case r.Guard.Caller.IsBound(): // it could quote what a policy hides
	case slices.ContainsFunc(r.warnings, isSame):
	case len(r.warnings) < maxWarnings:
		r.warnings = append(r.warnings, w)
	case len(r.warnings) == maxWarnings:
		r.warnings = append(r.warnings, Warning{Notes: []string{"There is more to say of these files: describe each."}})
	}
}

func (r *Reader) warnOfEmpty(src *source) { r.warn(Warning{Notes: []string{src.name + " is empty."}}) }

// tell passes on the notes about a file, and about those of its columns that the statement may use.
func (r *Reader) tell(name string, stamp version.Stamp, notes []string, columns []grid.Reading) {
	notes = slices.Clip(notes)
	for _, column := range columns {
		if column.Note != "" && !slices.Contains(notes, column.Note) && r.mayShow(column.Name) {
			notes = append(notes, column.Note)
		}
	}
	if len(notes) > 0 {
		r.warn(Warning{name, notes[:min(len(notes), maxNotes)], stamp})
	}
}

// Warnings returns what the statement's caller should know of its files.
func (r *Reader) Warnings() []Warning {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.warnings
}

// quotedRow matches where a note of ours quotes a row.
var quotedRow = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(from|row) "(?:[^"\\]|\\.)*"`) })

// Gist returns notes without the rows that they quote. It is the same for two files that were
// treated alike, as the reports of two months are.
func Gist(notes string) string { return quotedRow().ReplaceAllString(notes, "$1") }

// notesOnEach returns one note for the notes of several files, in which those that are alike are said once.
func notesOnEach(files []version.File, notes [][]string) []string {
	const mostKinds, mostNames = 6, 3
	type kind struct {
		notes string
		files []string
	}
	var kinds []*kind
	byGist := map[string]*kind{}
	for i, f := range files {
		own := strings.Join(notes[i], " ")
		if own == "" {
			continue
		}
		gist := Gist(own)
		if byGist[gist] == nil {
			byGist[gist] = &kind{notes: own}
			kinds = append(kinds, byGist[gist])
		}
		byGist[gist].files = append(byGist[gist].files, f.Name)
	}
	if kinds == nil {
		return nil
	}
	var said []string
	for _, k := range kinds[:min(len(kinds), mostKinds)] {
		said = append(said, "In "+k.files[0]+": "+k.notes)
		switch others := k.files[1:]; {
		case len(others) == 0:
		case len(k.files) == len(files):
			said = append(said, "Likewise in every other file.")
		case len(others) > mostNames:
			said = append(said, fmt.Sprintf("Likewise in %s and %d more.", others[0], len(others)-1))
		default:
			said = append(said, "Likewise in "+english.WordSeries(others, "and")+".")
		}
	}
	if len(kinds) > mostKinds {
		said = append(said, "There is more to say of other files, such as "+kinds[mostKinds].files[0]+": describe "+
			"each.")
	}
	return []string{strings.Join(said, " ")}
}
