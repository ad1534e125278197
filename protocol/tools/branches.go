package tools

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
)

var tablesParam = Param{Name: "tables", Type: Array, Items: &Param{Type: op.String}, optional: true,
	Description: "Only these."}

func branchTools(s Settings) []*Tool {
	if s.Branch != "" { // whoever started the client there decides what becomes of the branch
		return []*Tool{compareTool(s)}
	}
	return []*Tool{manageBranches(s), compareTool(s), mergeBranch(s)}
}

func manageBranches(s Settings) *Tool {
	action := oneOf("action", "create", "list", "drop")
	action.optional = false
	return &Tool{
		Name: "branch",
		Description: "A branch is a private, writable copy of the database, even for a read-only client. " +
			"Give its name to other tools as branch.",
		Destructive: true, Task: Auto, needs: op.Branches,
		params: []Param{
			action,
			optional("name", op.String, ""),
			optional("at", op.String, "Start from a past time or changeId."),
			unlisted(timeoutParam),
		},
		invoke: func(args arguments) (Invocation, error) {
			var operation op.Operation = op.ListBranches{}
			switch action, name, at := args.text("action"), args.text("name"), args.text("at"); {
			case action != "list" && name == "":
				return Invocation{}, errors.New("argument name is required")
			case action != "create" && at != "":
				return Invocation{}, errors.New("argument at goes only with create")
			case action == "create":
				operation = op.CreateBranch{Name: name, At: at}
			case action == "drop":
				operation = op.DropBranch{Name: name}
			}
			return Invocation{Request: s.ownRequest(operation)}, nil
		},
	}
}

func compareTool(s Settings) *Tool {
	return &Tool{
		Name:        "diff",
		Description: "The net change to definitions and rows: of a branch, or since a time or changeId.",
		ReadOnly:    true, Task: Auto, needs: op.Branches,
		params: []Param{
			optional("since", op.String, ""),
			optional("client", op.String, "Only this client's changes."),
			tablesParam, unlisted(timeoutParam),
		},
		invoke: func(args arguments) (Invocation, error) {
			return Invocation{Request: s.request(op.Diff{
				Since: args.text("since"), Client: args.text("client"), Tables: args.texts(tablesParam.Name),
				Rows: op.SampleRows,
			}, identity.ScratchOnly)}, nil
		},
	}
}

func mergeBranch(s Settings) *Tool {
	prefer := oneOf("prefer", op.MainSide, op.BranchSide)
	prefer.Description = "Who wins conflicts. Ask the user."
	return &Tool{
		Name:        "merge",
		Description: "Merge a branch into the database as one undoable change. A conflict changes nothing.",
		Destructive: true, Task: Auto, unlisted: !s.mayWrite(), needs: op.Branches,
		params: []Param{
			{Name: "branch", Type: op.String}, tablesParam, prefer, briefly(dryRunParam), unlisted(timeoutParam),
			unlisted(optional("expect", op.String, "")),
		},
		invoke: func(args arguments) (Invocation, error) {
			request := s.ownRequest(op.Merge{
				Branch: args.text("branch"), Tables: args.texts(tablesParam.Name),
				Prefer: op.Side(args.text(prefer.Name)), Expect: args.text("expect"),
			})
			request.DryRun = args.flag(dryRunParam.Name)
			return Invocation{Request: request}, nil
		},
	}
}

// unlisted returns an argument that a tool takes, but that is not worth its place in the schema.
func unlisted(p Param) Param {
	p.withheld = true
	return p
}

// addBranchArgument lets a call of a built-in tool name the branch on which it runs, if that is of use to the tool.
func (s Settings) addBranchArgument(t *Tool) {
	branch := Param{Name: "branch", Type: op.String, optional: true, needs: op.Branches, withheld: s.Branch != ""}
	switch t.Name {
	case "execute_query", op.Describe, Export, Chart, ListHistory, "diff", Undo:
	case op.SearchCatalog, op.ListTables, op.ListColumns, op.ListDatabases:
		branch = unlisted(branch)
	default:
		return
	}
	t.params = append(slices.Clip(t.params), branch)
	invoke := t.invoke
	t.invoke = func(args arguments) (Invocation, error) {
		named := args.text(branch.Name)
		if s.Branch != "" && named != "" && !strings.EqualFold(named, s.Branch) {
			return Invocation{}, fmt.Errorf(
				"all of this client's calls run on the branch %q, as it was started with --branch", s.Branch)
		}
		invocation, err := invoke(args)
		invocation.Request.Branch.Name = cmp.Or(s.Branch, named)
		if invocation.History != nil {
			invocation.History.Branch = invocation.Request.Branch.Name
		}
		return invocation, err
	}
}

// aboutBranches teaches a client to put its work up for review.
func (b *Box) aboutBranches() string {
	switch s := b.Settings; {
	case s.Branch != "":
		return fmt.Sprintf("You work on the branch %[1]s, a private copy that you may write. When done, check diff, "+
			"and tell the user to run: duckherd diff %[1]s, then duckherd merge %[1]s.\n", s.Branch)
	case s.mayWrite():
		return "Do work of many steps on a branch, check its diff, and merge it as one change.\n"
	}
	return "You cannot write the database, but you can propose changes: create a branch, write there with its name " +
		"as branch (undo works there too), check diff, and tell the user to run: " +
		"duckherd diff NAME, then duckherd merge NAME.\n"
}
