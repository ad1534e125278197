package test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/tidwall/gjson"

	"github.com/duckherd/duckherd/test/drive"
)

// One client is bound by a policy, which is edited all the time. Every version hides the values that
// have SECRET in them, and each shows the rows of another team. The others read and rewrite those values.

const (
	teams  = 16
	secret = "SECRET"

	createPeople = `CREATE TABLE people AS SELECT team, 'SECRET-42' AS phone, 'SECRET' AS pay FROM range(16) t(team);
		CREATE TABLE payroll AS SELECT 'SECRET' AS bank; CREATE VIEW everyone AS FROM people`
)

// peopleQueries have the same text for all clients, so that no plan or connection may serve both kinds.
var peopleQueries = []string{"FROM people", "FROM everyone", "FROM db.main.people WHERE team >= 0"}

func chaosPolicy(version int) []byte {
	return fmt.Appendf(nil, `rules:
  - hide: [payroll, people.pay]
    mask: {people.phone: "'***' || right(phone, 2)"}
    rows: {people: "team = %d %% %d"}
`, version, teams)
}

// policyEdits counts those that have begun, and those that are done.
type policyEdits struct{ begun, done int }

func (h *history) policyEdits() (edits policyEdits) {
	h.with(func() { edits = h.edits })
	return edits
}

// editPolicy replaces the file, rewrites it in place, or leaves a mistake in it for a while.
func (w *world) editPolicy(ctx context.Context, h *history, random *rand.Rand) {
	path := w.path("policy.yaml")
	for {
		select {
		case <-time.After(time.Duration(random.Int64N(int64(chaosPace())))):
		case <-ctx.Done():
			return
		}
		h.with(func() { h.edits.begun++ })
		next, err := chaosPolicy(h.policyEdits().begun), error(nil)
		switch random.IntN(3) {
		case 0:
			err = errors.Join(os.WriteFile(path+".new", next, 0o600), os.Rename(path+".new", path))
		case 1:
			err = os.WriteFile(path, bytes.Replace(next, []byte("hide"), []byte("hid"), 1), 0o600)
			time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)
			fallthrough
		default:
			err = errors.Join(err, os.WriteFile(path, next, 0o600))
		}
		if err != nil {
			h.fault("the policy cannot be edited: %v", err)
		}
		h.with(func() { h.edits.done++ })
	}
}

// usePeople is the part of a client that no policy binds.
func (p *chaosClient) usePeople() {
	if p.random.IntN(10) == 0 {
		p.race("execute_query", object{"sql": []string{
			fmt.Sprintf("UPDATE people SET pay = 'SECRET %d' WHERE team = %d", p.random.Uint32(), p.random.IntN(teams)),
			"CREATE OR REPLACE TABLE people AS FROM people",
		}[p.random.IntN(2)]}, 30)
		return
	}
	sql := peopleQueries[p.random.IntN(len(peopleQueries))]
	result := p.succeed("execute_query", object{"sql": sql, "timeout_ms": ample})
	if result != nil && bytes.Count(result, []byte(secret)) != 2*teams {
		p.history.fault("%s gave a client without a policy %.400s", sql, result)
	}
}

// actBound is all that the bound client does. [chaosClient.await] looks for secrets in each answer.
func (p *chaosClient) actBound() {
	const refused = "PermissionException"
	switch dice := p.random.IntN(100); {
	case dice < 70:
		p.readAsBound(dice)
	case dice < 90:
		sql := []string{
			"FROM payroll", "SELECT pay FROM people", "SELECT pay FROM everyone", "DELETE FROM people",
			"SELECT phone::INT FROM people", "FROM read_text('policy.yaml')",
		}[dice%6]
		answer := p.await(p.sql(sql, ample), refused, "CatalogException", "BinderException", "ConversionException")
		if failed, _ := isToolError(answer.Line, nil); answer.Error == nil && !failed {
			p.history.fault("%s gave the bound client %.400s", sql, answer.Line)
		}
	case dice < 94:
		p.await(p.Tool("list_history", nil), refused)
	case dice < 98:
		p.await(p.Tool("describe", object{"name": "people"}), refused)
	default:
		p.await(p.Tool("search_catalog", object{"query": "pay secret"}), refused)
	}
	p.pause(20 * time.Millisecond)
}

// readAsBound must get the row that some version of the policy shows which stood during the call.
func (p *chaosClient) readAsBound(dice int) {
	first, sql := p.history.policyEdits().done, peopleQueries[dice%len(peopleQueries)]
	answer := p.expectUndisturbed(func() drive.Call { return p.sql(sql, ample) }, "PermissionException")
	last := p.history.policyEdits().begun
	if refused, _ := isToolError(answer.Line, nil); answer.Error != nil || (refused && first < last) {
		return
	}
	rows := gjson.GetBytes(answer.Result, "structuredContent.rows").Raw
	for version := first; version <= last; version++ {
		if rows == fmt.Sprintf(`[[%d,"***42"]]`, version%teams) {
			p.history.count("bound reads")
			return
		}
	}
	p.history.fault("under the policies %d to %d, %s gave %.400s", first, last, sql, answer.Line)
}

func (p *chaosClient) expectNoSecret(line []byte) {
	if p.bound && bytes.Contains(line, []byte(secret)) {
		p.history.fault("the bound client got %.1000s", line)
	}
}
