package duckdb

import (
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/link"
)

// mode is a way to begin a transaction. It is what enforces a client's access:
// DuckDB refuses a write that the mode does not allow, whatever its shape.
type mode struct {
	begin  string
	writes bool
	// confinedTo is the one database that it may write to, if there is only one.
	confinedTo string
}

var (
	reading = mode{begin: "BEGIN TRANSACTION READ ONLY"}
	writing = mode{begin: "BEGIN TRANSACTION", writes: true}
)

// confinedTo writes to one database at once, changing nothing. DuckDB lets a
// transaction write to only one, so it can then write nowhere else.
func confinedTo(database string) mode {
	return mode{
		begin:  "BEGIN TRANSACTION; CREATE SCHEMA IF NOT EXISTS " + sqltext.Identifier(database, "main"),
		writes: true, confinedTo: strings.ToLower(database),
	}
}

// transaction is the state of the present transaction.
type transaction struct {
	sqltext.Transaction
	mode mode
	open bool
	// refused is the number of the last statement that DuckDB refused as a write.
	refused int
	// instanceChanges are remembered once it commits.
	instanceChanges []*link.Change
	// files are those that it has set out to write, and has not yet put in place.
	files []string
	// detaches says whether it has a DETACH, once that has been asked.
	detaches *bool
	// version is the database's when it began, and hasEffects says that an earlier call did more in it than read.
	version    int
	hasEffects bool
	// passedCommits has the number of each statement after which a dry run passes over a COMMIT.
	passedCommits map[int]bool
	// findings are those of the writes that earlier calls have made in it.
	findings op.Findings
	// ofOurOwn says that its writes come from no statement of the client's, as an undo's do.
	ofOurOwn bool
	// beforeCommit, if set, is called once nothing but DuckDB can keep it from committing.
	beforeCommit func() error
}

// modes returns the ways to begin the transaction, to be tried in order.
func (t *transactor) modes() []mode {
	statements := t.tx.Statements
	if t.tx.ReadOnly || len(statements) == 0 {
		return []mode{reading}
	}
	var modes []mode
	if last := len(statements) - 1; !t.tx.LeftOpen && !statements[last].Writes() &&
		!slices.ContainsFunc(statements[:last], needsCommit) {
		modes = append(modes, reading)
	}
	switch {
	case t.guard.Access == identity.ReadWrite:
		return append(modes, writing)
	case !t.guard.OwnsDatabase():
		return append(modes, confinedTo(t.guard.Scratch()))
	case t.aimsAtScratch():
		return append(modes, confinedTo(t.guard.Scratch()), confinedTo(t.db.Name))
	}
	return append(modes, confinedTo(t.db.Name), confinedTo(t.guard.Scratch()))
}

// aimsAtScratch reports whether the transaction seems to write to herd_scratch:
// it names it, or uses it as it comes to its first write.
func (t *transactor) aimsAtScratch() bool {
	if slices.ContainsFunc(t.tx.Statements, policy.WritesScratch) {
		return true
	}
	inUse := false
	if t.stateful || t.db.ChoosesSchema() {
		current, _ := t.conn.Text("SELECT system.main.current_database()") // the other mode is tried too
		inUse = current == t.guard.Scratch()
	}
	for _, statement := range t.tx.Statements {
		if statement.Writes() {
			break
		}
		if statement.SetsSearchPath() {
			inUse = statement.Mentions(policy.Scratch) || (inUse && !statement.Mentions(t.db.Name))
		}
	}
	return inUse
}

func (t *transactor) begin(m mode) error {
	if m.writes && t.mustReopen() {
		return errMustReopen
	}
	if err := t.db.OpenScratch(m.confinedTo); err != nil {
		return err
	}
	if m.writes {
		if err := t.needRecorder().Begin(); err != nil {
			return err
		}
	}
	t.tx.mode, t.tx.open, t.abandoned = m, true, false
	if t.plain { // its first mode is reading, and any other comes after a rollback
		return nil
	}
	if t.tx.LeftOpen {
		t.tx.version, _ = t.db.Version()
		return t.conn.Exec(m.begin + "; " + survivesMistakes)
	}
	return t.conn.Exec(m.begin)
}

func (t *transactor) rollback() error {
	if !t.tx.open {
		return nil
	}
	t.tx.open, t.plain = false, false
	return t.conn.Exec("ROLLBACK")
}
