package control

import (
	"context"
	"errors"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// Diff asks for the net effect of a branch, or of the changes since a moment.
type Diff struct {
	Branch string   `json:"branch,omitempty"`
	Since  string   `json:"since,omitempty"`
	Client string   `json:"client,omitempty"`
	Tables []string `json:"tables,omitempty"`
	Rows   int      `json:"rows"`
}

// Merge asks for a branch to be merged. Its fields are as in [op.Merge].
type Merge struct {
	Branch            string   `json:"branch"`
	Tables            []string `json:"tables,omitempty"`
	Prefer            op.Side  `json:"prefer,omitempty"`
	Expect            string   `json:"expect,omitempty"`
	DryRun            bool     `json:"dry_run,omitempty"`
	AllowIrreversible bool     `json:"allow_irreversible,omitempty"`
}

// Merged is what a merge did, or in a dry run would do, or else its conflicts.
type Merged struct {
	Success bool `json:"success"`
	DryRun  bool `json:"dryRun,omitempty"`
	op.Merged
	ChangeID op.ID `json:"changeId,omitempty"`
	// Changes have samples only in a dry run.
	Changes  []op.Change `json:"changes"`
	Undoable bool        `json:"undoable"`
	Warning  string      `json:"warning,omitempty"`

	Error     string        `json:"error,omitempty"`
	ErrorType string        `json:"errorType,omitempty"`
	Conflicts []op.Conflict `json:"conflicts,omitempty"`
}

// CreateBranch makes a branch.
func (s Service) CreateBranch(ctx context.Context, asked op.CreateBranch) (op.BranchAnswer, error) {
	return resultOf[op.BranchAnswer](s.run(ctx, "branch", personsTimeout, s.request(asked)))
}

// DropBranch removes a branch and its work.
func (s Service) DropBranch(ctx context.Context, asked op.DropBranch) (op.BranchAnswer, error) {
	request := s.request(asked)
	request.Rights.Access = identity.ReadWrite // a person may drop any that they may touch, even on a read-only serve
	return resultOf[op.BranchAnswer](s.run(ctx, "branch", personsTimeout, request))
}

// Branches lists those that the caller may touch.
func (s Service) Branches(ctx context.Context) (op.BranchList, error) {
	return resultOf[op.BranchList](s.run(ctx, "branch", patience, s.request(op.ListBranches{})))
}

// Diff returns a net effect, with no cap but that on the rows of each table.
func (s Service) Diff(ctx context.Context, asked Diff) (op.Difference, error) {
	request := s.request(op.Diff{
		Since: asked.Since, Client: asked.Client, Tables: asked.Tables, Rows: min(max(asked.Rows, 0), MaxShownRows),
	})
	request.Branch.Name = asked.Branch
	return resultOf[op.Difference](s.run(ctx, "diff", personsTimeout, request))
}

// Merge merges a branch. It needs no approval, so only one who oversees may ask. A conflict is no error.
func (s Service) Merge(ctx context.Context, asked Merge) (Merged, error) {
	switch {
	case !s.Caller.Oversees():
		return Merged{}, errors.New("only an admin merges a branch from here: use the merge tool")
	case asked.Prefer != "" && asked.Prefer != op.MainSide && asked.Prefer != op.BranchSide:
		return Merged{}, errors.New("the side to prefer is main or branch")
	}
	merge := op.Merge{Branch: asked.Branch, Tables: asked.Tables, Prefer: asked.Prefer, Expect: asked.Expect}
	record := s.runCall(ctx, task.Call{
		Request: s.write(merge, asked.DryRun), Tool: "merge", Timeout: personsTimeout,
		Approval: task.Approval{AllowIrreversible: asked.AllowIrreversible && s.Caller.IsLocal()},
	})
	if refusal := record.End.QueryError; refusal != nil && refusal.Conflicts != nil {
		return Merged{
			Merged: op.Merged{Branch: asked.Branch, ChangedSince: []string{}}, Changes: []op.Change{},
			Error: refusal.Message, ErrorType: refusal.Type, Conflicts: *refusal.Conflicts,
		}, nil
	}
	return resultOf[Merged](record)
}

// CreateBranch makes a branch.
func (c Client) CreateBranch(ctx context.Context, asked op.CreateBranch) (op.BranchAnswer, error) {
	return call[op.BranchAnswer](ctx, c, "create-branch", asked)
}

// DropBranch removes a branch and its work.
func (c Client) DropBranch(ctx context.Context, asked op.DropBranch) (op.BranchAnswer, error) {
	return call[op.BranchAnswer](ctx, c, "drop-branch", asked)
}

// Branches lists the branches.
func (c Client) Branches(ctx context.Context) (op.BranchList, error) {
	return call[op.BranchList](ctx, c, "branches", nil)
}

// Diff returns a net effect.
func (c Client) Diff(ctx context.Context, asked Diff) (op.Difference, error) {
	return call[op.Difference](ctx, c, "diff", asked)
}

// Merge merges a branch.
func (c Client) Merge(ctx context.Context, asked Merge) (Merged, error) {
	return call[Merged](ctx, c, "merge", asked)
}
