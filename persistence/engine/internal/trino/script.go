package trino

import (
	"errors"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/trino"
)

// step is a statement of the script, and what it will do.
type step struct {
	trino.Statement
	trino.Plan
}

// plan checks the whole script before any of it runs.
func (c *call) plan(statements []trino.Statement) error {
	if len(statements) == 0 {
		return errors.New("there is no statement in the SQL")
	}
	plans, err := c.runner.Session.Plan(statements)
	for i, plan := range plans {
		c.steps = append(c.steps, step{statements[i], plan})
		if err := c.permit(plan, i == len(statements)-1); err != nil {
			c.current = i
			return err
		}
	}
	return err
}

func (c *call) permit(plan trino.Plan, last bool) error {
	switch {
	case c.output.Converts() && plan.Kind != trino.Read && (last || plan.Kind != trino.Setting):
		return denied("export and chart only read, and their SQL must end in a query. " +
			"Run anything else with execute_query.")
	case c.mayWrite():
		return nil
	case plan.Kind == trino.Write:
		return denied("This call is read-only, and the SQL would %s. Nothing was run. Writes need --read-write, "+
			"and in a declared tool writes: true.", plan.Change)
	case plan.Kind == trino.Privileged:
		return denied("This call is read-only, so it can neither change its role nor explain a write. Nothing was run.")
	}
	return nil
}

func denied(format string, args ...any) error {
	return op.Errorf("PermissionException", format, args...)
}
