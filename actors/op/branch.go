package op

import (
	"encoding/json"
	"fmt"
	"time"
)

// Target is the branch on which a request is carried out. The zero value is the main database.
type Target struct {
	Name string `json:"name"`
	// Fixed says that all of the client's calls run there, and that it is made if need be.
	Fixed bool `json:"fixed,omitempty"`
	// ID is set once the name has been resolved. A later branch of the same name has another.
	ID ID `json:"id,omitempty"`
}

// The types of the errors about branches. None has changed anything.
const (
	UnknownBranch = "UnknownBranch"
	BranchExists  = "BranchExists"
	// BranchLimit says that the branches would take more room than --branch-limit.
	BranchLimit = "BranchLimit"
	// MergeConflict has the conflicts, if it is known which rows or objects they are.
	MergeConflict = "MergeConflict"
)

// NeedsResolving reports whether the request names something that the daemon must
// look up before any back end is given it: a branch, a past change or a time.
func (r Request) NeedsResolving() bool {
	_, refers := r.Op.(interface{ refers() })
	return refers || (r.Branch.Name != "" && r.Branch.ID == "")
}

// CreateBranch makes a branch. It is resolved to a [Snapshot], and answered with a [BranchAnswer].
type CreateBranch struct {
	Name string `json:"name"`
	// At, if set, is a time or the id of a change. The branch starts as the database was just after that.
	At string `json:"at,omitempty"`
}

func (c CreateBranch) String() string { return fmt.Sprintf("-- create the branch %.80q", c.Name) }
func (CreateBranch) needs() Feature   { return Branches }
func (CreateBranch) refers()          {}

// DropBranch removes a branch and all its work. The daemon answers it with a [BranchAnswer].
type DropBranch struct {
	Name string `json:"name"`
}

func (d DropBranch) String() string { return fmt.Sprintf("-- drop the branch %.80q", d.Name) }
func (DropBranch) needs() Feature   { return Branches }
func (DropBranch) refers()          {}

// ListBranches is answered by the daemon, with a [BranchList].
type ListBranches struct{}

func (ListBranches) String() string   { return "-- list the branches" }
func (ListBranches) needs() Feature   { return Branches }
func (ListBranches) refers()          {}
func (ListBranches) isRecorded() bool { return false }

// Branch describes a branch to a client.
type Branch struct {
	// Name is the one by which this client finds it.
	Name string `json:"name"`
	// By is the user or the program that made it.
	By      string    `json:"by"`
	Created time.Time `json:"created"`
	// At is set if it started from the past.
	At time.Time `json:"at,omitzero"`
	// Bytes is the room that it takes of --branch-limit.
	Bytes int64 `json:"bytes,omitempty"`
	// Changes counts the writes on it that still stand, as far as the history has them.
	Changes int `json:"changes"`
	// Merged is the latest merge of it that is in force.
	Merged ID `json:"merged,omitempty"`
}

// BranchAnswer is the result of making or dropping a branch.
type BranchAnswer struct {
	Success bool `json:"success"`
	Branch
	Dropped bool `json:"dropped,omitempty"`
}

// BranchList is the result of [ListBranches], oldest first.
type BranchList struct {
	Success  bool     `json:"success"`
	Branches []Branch `json:"branches"`
}

// Snapshot copies the database into a folder, as of one commit, while others go on writing.
type Snapshot struct {
	// Dir may be empty if only Companions is wanted.
	Dir string `json:"dir,omitempty"`
	// Past, if set, is taken back in the copy. Present is then a folder for a second copy without that, if it is set.
	Past    *Past  `json:"past,omitempty"`
	Present string `json:"present,omitempty"`
	// Companions, if set, is the work folder of a branch's engine. It gets copies of
	// herd_scratch and of the attached databases that this engine has locked.
	Companions string `json:"companions,omitempty"`
	// Publish, if set, is the stored form of the branch that starts from the copy.
	Publish json.RawMessage `json:"publish,omitempty"`
	// Origin, if set, is a file in which to note which file the copy is of.
	Origin string `json:"origin,omitempty"`
}

func (Snapshot) String() string   { return "-- copy the database" }
func (Snapshot) needs() Feature   { return Branches }
func (Snapshot) isRecorded() bool { return false }

// Past is the way back to an earlier state of a database.
type Past struct {
	// From, if set, is the folder of a snapshot to start from, in the place of the database as it is.
	From string `json:"from,omitempty"`
	// Changes are to be taken back, and have the oldest first.
	Changes []ID `json:"changes,omitempty"`
	// Since, if set, adds those that committed after it and are not among Seen,
	// since a commit reaches the history only after the database.
	Since time.Time `json:"since,omitzero"`
	Seen  []ID      `json:"seen,omitempty"`
}
