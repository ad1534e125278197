package trino

import (
	"cmp"
	"context"
	"slices"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/engine/internal/backend"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/hint"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/deliver"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/encode"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/kept"
	"github.com/duckherd/duckherd/persistence/link"
	"github.com/duckherd/duckherd/persistence/trino"
)

// call is a job as it runs. Only the goroutine that serves it touches it.
type call struct {
	*backend.Job
	backend *Backend
	runner  trino.Runner
	caps    op.Caps
	output  op.Output

	steps []step
	// current counts the steps that are done.
	current  int
	warnings []string
	answer   deliver.Answer
	// written is what has committed, and committed counts the steps up to the last that did.
	written   *op.Write
	committed int
}

func (b *Backend) newCall(ctx context.Context, job *backend.Job) *call {
	c := &call{Job: job, backend: b, caps: job.Request.Caps}
	c.runner = trino.Runner{
		Context: ctx, Cluster: b.cluster, Session: b.session(job.Request.Session()), Call: job.ID,
		Longest: job.Request.Longest,
		Started: func(id string) {
			job.Send(link.Frame{Kind: link.RemoteStarted, Text: id, HowToCheck: trino.HowToCheck})
		},
		Held: func(wait task.Wait) { job.Send(link.Frame{Kind: link.RemoteHeld, Text: string(wait)}) },
		Progressed: func(percent float64) { // each statement of a script has the same weight
			job.Progress((float64(c.current)*100 + percent) / float64(max(len(c.steps), 1)))
		},
	}
	c.runner.Session.Confined = !job.Request.Rights.Caller.Oversees()
	return c
}

func (c *call) mayWrite() bool { return c.Request.Rights.Access == identity.ReadWrite }

func (c *call) end(err error) backend.End {
	if err != nil {
		if c.answer.KeptAs != "" {
			c.backend.kept.Forget(c.answer.KeptAs)
		}
		return backend.End{Error: queryErrorOf(err)}
	}
	sql, _ := c.Request.Op.(op.SQL)
	return backend.End{Result: c.withNotes(sql.Text, c.result)}
}

func (c *call) result() []byte {
	switch page := c.answer.Page; {
	case c.answer.Reply != nil:
		return c.answer.Reply
	case page == nil:
		return finish(encode.NoRows(c.caps, c.warnings), c.written)
	default:
		return finish(page, c.written)
	}
}

func finish(page *encode.Result, written *op.Write) []byte {
	if written == nil {
		return page.Finish()
	}
	return page.FinishWith(written, false)
}

func queryErrorOf(err error) *op.QueryError {
	if queryErr := trino.AsQueryError(err); queryErr != nil {
		err = queryErr
	}
	return hint.QueryError(err)
}

func (c *call) runSQL(sql op.SQL) error {
	statements := trino.Split(sql.Text)
	c.output = sql.Output
	err := trino.Bind(statements, sql.Params)
	if err == nil {
		err = c.plan(statements)
	}
	for ; err == nil && c.current < len(c.steps); c.current++ {
		if step := c.steps[c.current]; step.Kind == trino.Write {
			err = c.write(step)
		} else {
			err = c.read(step)
		}
	}
	return err
}

// validate returns the script's first fault, with its line.
func (c *call) validate(script op.Validate) error {
	err := c.plan(trino.Split(script.Text))
	for err == nil && c.current < len(c.steps) {
		if err = c.check(c.steps[c.current]); err == nil {
			c.current++
		}
	}
	if err == nil || c.current >= len(c.steps) {
		return err
	}
	located := queryErrorOf(err)
	located.Line = c.steps[c.current].Line
	return located
}

// read runs a step that writes nothing. For a client that may not write, the cluster makes sure of that too.
func (c *call) read(s step) error {
	if s.Kind == trino.Read && !c.mayWrite() {
		end, err := c.runner.ReadOnly()
		if err != nil {
			return err
		}
		defer end()
	}
	if s.Kind == trino.Setting && c.isLast() && c.Request.Session() == "" {
		c.warnings = append(c.warnings, "USE, SET and PREPARE end with the call, so this has no effect on the next. "+
			`Pass session: "new" to keep it, or put it in the same call as the query that needs it.`)
	}
	q, err := c.runner.Read(s.SQL())
	if err != nil {
		return err
	}
	defer q.Close() // this stops the query if the result was capped
	return c.take(q)
}

func (c *call) isLast() bool { return c.current == len(c.steps)-1 }

// take turns the last step's rows into the answer. It runs any other step to its end.
func (c *call) take(q *trino.Query) (err error) {
	defer c.passOnWarnings(q)
	if !c.isLast() {
		return q.Drain()
	}
	hasRows := q.Next()
	if q.Columns == nil || q.Err() != nil {
		return cmp.Or(q.Err(), q.Drain())
	}
	c.passOnWarnings(q)
	table, done := tableOf(q, hasRows)
	defer done()
	if c.output != (op.Output{}) {
		c.answer, err = c.delivery().Rows(table, kept.Zone{}, newCaster())
		return err
	}
	c.answer.Page = encode.NewResult(c.caps, c.warnings)
	return newCaster().Pour(table, c.answer.Page)
}

// passOnWarnings adds to the answer those of the cluster's warnings that it does not have yet.
func (c *call) passOnWarnings(q *trino.Query) {
	const most = 5 // for the whole script, which may have many statements
	for _, warning := range q.Warnings {
		if len(c.warnings) >= most || slices.Contains(c.warnings, warning) {
			continue
		}
		c.warnings = append(slices.Clip(c.warnings), warning)
		if c.answer.Page != nil {
			c.answer.Page.Warn(warning)
		}
	}
}

func (c *call) delivery() deliver.Delivery {
	return deliver.Delivery{
		Job: c.Job, Output: c.output, Caps: c.caps, Warnings: c.warnings,
		Kept: c.backend.kept, ExportDir: c.backend.config.ExportDir, Retype: withTypedTimes,
	}
}

// check has the cluster analyse a step, unless an earlier one may have changed what its names mean.
func (c *call) check(s step) error {
	for _, earlier := range c.steps[:c.current+1] {
		if earlier.Kind == trino.Setting || earlier.Change.Action == op.Create || earlier.Change.Action == op.Alter {
			return nil
		}
	}
	return c.runner.Check(s.Statement)
}
