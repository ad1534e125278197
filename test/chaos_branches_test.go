package test

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// branchWork is what a client has been told of its branch.
type branchWork struct {
	name  string
	row   int
	shape shape
	// diff is what a diff must list.
	diff []string
}

// workOnBranch takes a branch through its life. It must start as the database was, hold just the writes that
// were acknowledged, show none of them outside, and bring them in whole and at most once.
func (p *chaosClient) workOnBranch() {
	row := p.history.newRow()
	b := &branchWork{name: fmt.Sprint("row", row), row: row, shape: p.shape}
	p.history.promise(row, absent)
	defer p.dropBranch(b.name)
	// A call that its daemon's death cut off is sent again, and may find its work done.
	if p.await(p.Tool("branch", object{"action": "create", "name": b.name}), "BranchExists").Error != nil {
		return
	}
	p.history.count("branches")
	p.expectShape(b.name, b.shape, "its creation")
	if sql, next := p.migration(); p.race("execute_query", object{"sql": sql, "branch": b.name}, 200) != nil {
		b.shape, b.diff = next, append(b.diff, p.table)
	}
	inserts := p.race("execute_query", object{"sql": p.insert(row), "branch": b.name}, 100) != nil
	if inserts {
		b.diff = append(b.diff, fmt.Sprintf("written [[%d]] 1 0 0", row))
	}
	p.expectShape(b.name, b.shape, "its writes")
	p.expectShape("", p.shape, "a branch's writes")
	p.expectDiff(b)
	if b.diff == nil || p.random.IntN(4) == 0 {
		return
	}
	for range 2 { // after a merge, the second has nothing to bring
		if p.race("merge", object{"branch": b.name}, 400) != nil && b.diff != nil {
			p.history.count("merges")
			p.shape, b.diff = b.shape, nil
			p.history.promise(row, map[bool]fate{true: present, false: absent}[inserts])
		}
		p.expectShape("", p.shape, "the merge of "+b.name)
	}
	p.expectDiff(b)
}

func (p *chaosClient) expectDiff(b *branchWork) {
	result := p.succeed("diff", object{"branch": b.name})
	if result == nil {
		return
	}
	var got []string
	for _, t := range gjson.GetBytes(result, "tables").Array() {
		line := t.Get("table").Str
		if line != p.table {
			line = fmt.Sprintf("%s %s %s %s %s", line, t.Get("after"), t.Get("inserted"), t.Get("updated"),
				t.Get("deleted"))
		}
		got = append(got, line)
	}
	slices.Sort(got)
	if !slices.Equal(got, b.diff) {
		p.history.fault("the diff of %s is %.600s, and not %q", b.name, result, b.diff)
	}
	p.history.count("diffs")
}

// dropBranch asks until it is gone. A merge that was stopped may hold it for a moment.
func (p *chaosClient) dropBranch(name string) {
	for deadline := time.Now().Add(hang); time.Now().Before(deadline); p.pause(50 * time.Millisecond) {
		answer := p.await(p.Tool("branch", object{"action": "drop", "name": name}), "UnknownBranch",
			"TransactionException")
		if _, isBusy := isToolError(answer.Line, []string{"TransactionException"}); answer.Error != nil || isBusy {
			continue
		}
		if left := p.succeed("branch", object{"action": "list"}); slices.Contains(branchNames(left), name) {
			p.history.fault("the branch %s was dropped, and is still listed", name)
		}
		return
	}
	p.history.fault("the branch %s cannot be dropped", name)
}

func branchNames(list json.RawMessage) (names []string) {
	for _, name := range gjson.GetBytes(list, "branches.#.name").Array() {
		names = append(names, name.Str)
	}
	return names
}
