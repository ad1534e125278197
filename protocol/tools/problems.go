package tools

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Place is a line of a file.
type Place struct {
	File string
	Line int
	// folded says that the text here does not keep its lines.
	folded bool
}

// Below returns the place of a later line of the text that starts here.
func (p Place) Below(lines int) Place {
	if !p.folded {
		p.Line += lines
	}
	return p
}

// Problem is one mistake in a tools file.
type Problem struct {
	Place
	Message string
}

// Problems is every mistake that was found, one a line.
type Problems []Problem

// Sorted orders the problems by file and line, in place.
func (p Problems) Sorted() Problems {
	slices.SortStableFunc(p, func(a, b Problem) int { return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line) })
	return p
}

func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = fmt.Sprintf("%s:%d: %s", problem.File, max(problem.Line, 1), problem.Message)
	}
	return strings.Join(lines, "\n")
}
