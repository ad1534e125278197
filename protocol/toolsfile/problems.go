package toolsfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/protocol/tools"
)

// Problem is one mistake in a tools file.
type Problem struct {
	tools.Place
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
