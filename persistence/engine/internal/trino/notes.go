package trino

import (
	"cmp"
	"errors"
	"time"

	"github.com/duckherd/duckherd/persistence/engine/internal/notebook"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/trino"
)

// noteDatabase is the [notebook.Database] of a call.
type noteDatabase struct{ *call }

func (c *call) openNotes() *notebook.Book { return c.backend.notes.Open(&c.Request, noteDatabase{c}) }

// withNotes adds to a result the notes on what its SQL names. The cluster is not asked what lies under a view.
func (c *call) withNotes(sql string, finish func() []byte) []byte {
	c.backend.notes.Committed(c.written)
	delivery := c.backend.notes.Deliver(&c.Request, noteDatabase{c})
	if delivery == nil {
		return finish()
	}
	statements, _ := sqltext.Split(sql) // the two dialects name tables alike
	for _, statement := range statements {
		uses := delivery.Named(statement)
		for i, use := range uses {
			if current := c.runner.Session; len(use.Table) == 1 {
				uses[i].Table = []string{current.Catalog, current.Schema, use.Table[0]}
			}
		}
		delivery.Touch(uses)
	}
	page := delivery.TakeFor(c.answer.Page, nil)
	delivery.End(!c.IsStopped())
	return page.AddTo(finish())
}

// aside returns a runner that is outside the call's session.
func (n noteDatabase) aside(limit time.Duration) (_ trino.Runner, cancel func()) {
	r, cancel := n.runner.Aside(cmp.Or(limit, asideTime))
	r.Session = n.backend.cluster.NewSession()
	r.Session.Confined = n.runner.Session.Confined
	return r, cancel
}

// Home implements [notebook.Database].
func (n noteDatabase) Home() notebook.Schema {
	session := n.backend.cluster.NewSession()
	return notebook.Schema{Database: session.Catalog, Name: session.Schema}
}

// Columns implements [notebook.Database].
func (n noteDatabase) Columns(table []string, limit time.Duration) (columns []string, _ error) {
	r, cancel := n.aside(limit)
	defer cancel()
	rows, err := r.Texts("DESCRIBE " + trino.Identifier(table...))
	for _, row := range rows {
		columns = append(columns, row[0])
	}
	return columns, err
}

// Bind implements [notebook.Database].
func (n noteDatabase) Bind(sql string, limit time.Duration) error {
	r, cancel := n.aside(limit)
	defer cancel()
	statements := trino.Split(sql)
	plans, err := r.Session.Plan(statements)
	if err != nil {
		return err
	}
	if len(plans) != 1 || plans[0].Kind != trino.Read {
		return errors.New("It is not one query that reads.") //nolint:staticcheck // a sentence for the client
	}
	return r.Check(statements[0])
}

// File implements [notebook.Database].
func (noteDatabase) File(string) (string, error) {
	return "", errors.New("a Trino cluster reads no files")
}
