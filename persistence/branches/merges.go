package branches

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/disk"
	"github.com/duckherd/duckherd/persistence/system"
)

// Merge is the note beside a snapshot that a merge has taken.
type Merge struct {
	Change op.ID     `json:"change"`
	Asked  time.Time `json:"asked"`
	// Objects has the keys of those that differed, and that it took. Whole says that it left out none.
	Objects []string `json:"objects"`
	Whole   bool     `json:"whole,omitempty"`
	// Landed is set once it is known to have committed, and Undone while it is known not to be in force.
	Landed bool `json:"landed,omitempty"`
	Undone bool `json:"undone,omitempty"`
}

// Merge returns the snapshot's note, if it has one.
func (s Snapshot) Merge() (m Merge, noted bool) {
	content, err := system.ReadFile(filepath.Join(string(s), "merge.json"))
	return m, err == nil && json.Unmarshal(content, &m) == nil
}

// NoteMerge gives the snapshot a note.
func (s Snapshot) NoteMerge(m Merge) error {
	content, _ := json.Marshal(m) // it is only strings and a time
	return disk.Replace(filepath.Join(string(s), "merge.json"), content)
}

// Base returns what a branch is compared with: where it started, and for each object the latest merge of it
// that is in force.
func (f Folder) Base(isInForce func(Merge) bool) (op.Comparison, error) {
	states := f.States()
	if states == nil {
		return op.Comparison{}, fmt.Errorf("the snapshots in %s have been removed", f)
	}
	base, seen := op.Comparison{Before: string(states[0]), Merged: map[string][]string{}}, map[string]bool{}
	for i, state := range slices.Backward(states) {
		merge, noted := state.Merge()
		unseen := slices.DeleteFunc(merge.Objects, func(key string) bool { return seen[key] })
		if !noted || len(unseen) == 0 || !isInForce(merge) {
			continue
		}
		for _, key := range unseen {
			holder, kept := firstHolding(key, states[i:])
			if !kept {
				return base, op.Errorf(op.MergeConflict, "The branch is no longer kept as it "+
					"was at its merge %.8s, after which several merges have been undone. Undo that one too, or "+
					"bring them back.",
					merge.Change)
			}
			seen[key], base.Merged[holder] = true, append(base.Merged[holder], key)
		}
	}
	return base, nil
}

// firstHolding returns the first of some snapshots, or if that has been pruned a later one that has an object just as
// it did.
func firstHolding(key string, states []Snapshot) (dir string, kept bool) {
	for i, state := range states {
		merge, _ := state.Merge()
		if i > 0 && slices.Contains(merge.Objects, key) {
			break
		}
		if _, err := state.Database(); err == nil && (i == 0 || merge.Whole) {
			return string(state), true
		}
	}
	return "", false
}

// Prune removes the snapshots of merges that never landed, and the copies that [Folder.Base] can do without: of older
// merges that are undone, or that a whole merge in force has followed. The caller holds the folder's lock.
func (f Folder) Prune(hasLanded, isInForce func(Merge) bool) {
	const latest = 2 // and the one that is about to be taken
	later, isFollowed, states := 0, false, f.States()
	for _, state := range slices.Backward(states[min(1, len(states)):]) {
		merge, noted := state.Merge()
		if !noted || !hasLanded(merge) {
			_ = os.RemoveAll(string(state)) // the next merge tries again
			continue
		}
		inForce := isInForce(merge)
		if later++; later > latest && (isFollowed || !inForce) {
			_ = os.RemoveAll(state.Files())
		}
		isFollowed = isFollowed || (merge.Whole && inForce)
	}
}
