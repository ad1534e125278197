package history

import (
	"slices"

	"github.com/duckherd/duckherd/actors/op"
)

// Link is a change, and the changes that it takes back if it is an undo.
type Link struct {
	ID     op.ID
	Undoes []op.ID
}

// Standing returns those of some changes that still stand. Both lists have the oldest first.
//
// A change and its undo cancel each other. An undo with a change that is not in the list
// stands. So after a change, its undo and the undo of that, the last one stands.
func Standing(changes []Link) []op.ID {
	stands := make(map[op.ID]bool, len(changes))
	for _, change := range changes {
		cancels := len(change.Undoes) > 0 && !slices.ContainsFunc(change.Undoes, func(id op.ID) bool {
			return !stands[id]
		})
		stands[change.ID] = !cancels
		for _, undone := range change.Undoes {
			stands[undone] = stands[undone] && !cancels
		}
	}
	var standing []op.ID
	for _, change := range changes {
		if stands[change.ID] {
			standing = append(standing, change.ID)
		}
	}
	return standing
}
