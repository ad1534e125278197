package control

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

const (
	// If nothing happens, a request for the live view is answered after quietWait. While a query runs it
	// is answered after busyWait, because progress sends no notice.
	quietWait, busyWait = time.Second, 500 * time.Millisecond
	// settleWait lets the tree catch up with the notice that has ended the wait.
	settleWait = 5 * time.Millisecond
	// An outline ignores calls younger than briefCall, and is compared with the last every outlineCheck.
	briefCall, outlineCheck = 80 * time.Millisecond, 80 * time.Millisecond
	// maxChildren bounds the children of one node in one state, and maxLiveSQL the SQL of one call.
	maxChildren, maxLiveSQL = 100, 2000
)

// Look asks for a [Live].
type Look struct {
	// After, if set, is the Notices of the previous Live. The answer then waits up to a second for a new notice.
	After *uint64 `json:"after"`
	// Outline, if set, is the Outline of the previous Live. The answer then waits up to a second for the
	// outline to change, and leaves out brief calls. This suits a daemon so busy that there is always a
	// new notice.
	Outline *uint32 `json:"outline"`
	// Since is the Unix second of the first beat that is wanted.
	Since int64 `json:"since"`
}

// Live is the daemon at one moment, in a size that can be sent many times a second.
type Live struct {
	Tree
	// Pulse has beats only for an admin or a local user, since they count everybody's calls.
	task.Pulse
	Now time.Time `json:"now"`
	// Outline is a checksum of the tree. It changes when a node, other than a brief call, appears,
	// disappears or changes state.
	Outline uint32 `json:"outline"`
	// Omitted counts, by the name of their parent, the nodes that the tree has no room for.
	Omitted map[string]int `json:"omitted"`
	// Questions maps each call that waits for approval to the number of its open question.
	Questions map[op.ID]int `json:"questions"`
}

// Live returns what the caller may see of the daemon. It may first wait for a change; see [Look].
func (s Service) Live(ctx context.Context, look Look) (Live, error) {
	if look.Outline != nil {
		s.awaitOutline(ctx, *look.Outline)
	} else if look.After != nil {
		s.awaitNotice(ctx, s.Daemon.Changed(*look.After))
	}
	// The count of notices is read before the tree, so that any change that the tree misses ends the next wait.
	live := Live{
		Pulse: s.Daemon.Pulse(look.Since), Now: time.Now(), Omitted: map[string]int{}, Questions: map[op.ID]int{},
	}
	live.Tree = s.Tree()
	if !s.Caller.Oversees() {
		live.Beats = nil
	}
	live.Outline = outline(0, live.Root)
	live.prune(&live.Root, look.Outline != nil)
	for _, record := range s.Daemon.Live() {
		if record.Question != nil && s.Caller.MayTouch(record.Principal) {
			live.Questions[record.ID] = record.Question.Number
		}
	}
	return live, nil
}

func (s Service) awaitNotice(ctx context.Context, changed <-chan struct{}) {
	wait := quietWait
	if slices.ContainsFunc(s.Daemon.Live(), func(r task.Record) bool { return r.Question == nil }) {
		wait = busyWait
	}
	select {
	case <-changed:
		time.Sleep(settleWait)
	case <-time.After(wait):
	case <-ctx.Done():
	}
}

func (s Service) awaitOutline(ctx context.Context, last uint32) {
	ctx, cancel := context.WithTimeout(ctx, quietWait)
	defer cancel()
	for ctx.Err() == nil && outline(0, s.Daemon.Tree().SeenBy(s.Caller)) == last {
		time.Sleep(outlineCheck)
	}
}

func isBrief(node task.Node) bool {
	return node.CallNode != nil && node.ElapsedMS < briefCall.Milliseconds() &&
		node.State != string(task.AwaitingApproval)
}

func outline(sum uint32, node task.Node) uint32 {
	if isBrief(node) || node.Name == "journal" { // the journal's state changes with every task
		return sum
	}
	sum = crc32.Update(sum, crc32.IEEETable, fmt.Append(nil, node.Name, node.State, node.Restarts))
	for _, child := range node.Children {
		sum = outline(sum, child)
	}
	return sum
}

func (l *Live) prune(node *task.Node, dropBrief bool) {
	if dropBrief {
		node.Children = slices.DeleteFunc(node.Children, isBrief)
	}
	// Each state has its own limit, so that a crowd of waiting calls cannot hide one that runs.
	inState := map[string]int{}
	node.Children = slices.DeleteFunc(node.Children, func(child task.Node) bool {
		inState[child.State]++
		if inState[child.State] > maxChildren {
			l.Omitted[node.Name]++
		}
		return inState[child.State] > maxChildren
	})
	if node.CallNode != nil && len(node.SQL) > maxLiveSQL {
		node.SQL = strings.ToValidUTF8(node.SQL[:maxLiveSQL], "") + "…"
	}
	for i := range node.Children {
		l.prune(&node.Children[i], dropBrief)
	}
}
