package op

// Reopen has an engine open its read-only database for writing.
type Reopen struct{}

func (Reopen) String() string { return "-- reopen the database for writing" }

// The types of mistake that pass between an engine whose file is read-only and
// its daemon. No client sees them.
const (
	// MustReopen turns back a query that writes. It has changed nothing.
	MustReopen = "MustReopen"
	// ReopenAfterTransaction answers [Reopen] while a session's transaction is in the way.
	ReopenAfterTransaction = "ReopenAfterTransaction"
	// ReopenAfterLock answers it while another program has the file open.
	ReopenAfterLock = "ReopenAfterLock"
)
