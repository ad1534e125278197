package engine

import (
	"regexp"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
)

// maxMessage bounds an error that quotes a huge value.
const maxMessage = 32 << 10

// advise adds to DuckDB's message what to do about it, where the cause lies in
// how duckherd runs SQL or where DuckDB names the wrong one.
func (c *call) advise(mistake *task.Mistake) *task.Mistake {
	if len(mistake.Message) > maxMessage {
		mistake.Message = mistake.Message[:maxMessage] + clipMark
	}
	mistake.Message = strings.ToValidUTF8(mistake.Message, "\uFFFD")
	g := guard{db: c.engine.db, query: c.query}
	if refusal := g.asRefusal(mistake); refusal != nil {
		return asMistake(refusal)
	}
	if advice := g.adviceOn(mistake); advice != "" {
		mistake.Message += "\n\n" + advice
	} else if cause := g.fileFault(mistake.Message); cause != "" {
		mistake.Message = cause + "\n\n" + mistake.Message
	}
	return mistake
}

var refusedDatabase = regexp.MustCompile(
	`database "+(.*?)"+ (?:in a transaction that|- transaction is launched|which is attached in read-only)`)

// asRefusal rewords DuckDB's refusal of a read-only client's write, which
// speaks of the transaction that enforces it and not of the cause.
func (g *guard) asRefusal(mistake *task.Mistake) error {
	database := refusedDatabase.FindStringSubmatch(firstLine(mistake.Message))
	if database == nil || database[1] == scratch || (database[1] == memory && g.ownsDatabase()) {
		return nil
	}
	return g.needsReadWrite("Writing to the database " + quoteName(database[1]))
}

func (g *guard) adviceOn(mistake *task.Mistake) string {
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(mistake.Message, phrase) })
	}
	switch {
	case says("outstanding work"):
		return "A call is one transaction, and DuckDB cannot detach a database that it has used. Put COMMIT; directly before DETACH."
	case says("is still referenced by a foreign key"):
		return "A call is one transaction, and DuckDB still counts rows that were deleted in it. " +
			"If this call deleted those that refer to the key, put COMMIT; between the statements."
	case says("/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/fd/"):
		return "DuckDB runs in a process of its own, without the client's standard streams. Use a file, or SELECT the rows."
	case says("a single attached database", "Cannot CHECKPOINT: the current transaction", "outstanding updates",
		"pending trigger events", "transaction-local", "has altered", "that has been altered", "has been altered or dropped"):
		return "A call is one transaction, and DuckDB cannot do this in one. Put COMMIT; between the statements to split the call in two."
	case says("Values were not provided"):
		return "The SQL uses a parameter, but params has no value for it."
	case says("cannot be set locally", "cannot be reset locally", "can only be set globally"):
		return "This setting exists only for the whole daemon. Give it as a flag (--threads, --memory-limit) or in --init-sql."
	case says("disabled by configuration", "disabled through configuration") && g.db.sandboxed():
		return "Under --allow-dir, SQL reaches only these folders: " + strings.Join(g.db.config.AllowDirs, ", ") + "."
	case says("in storage versions prior to", "for storage versions"):
		return "New files get DuckDB 1.0's format, so that other tools open them. " +
			"For a newer one, ATTACH 'new.duckdb' (STORAGE_VERSION 'latest'), or use herd_scratch."
	case says("No files found that match") && g.query.Dir != "":
		return "Relative paths are read from " + g.query.Dir + "."
	case says(".txt does not exist", ".dat does not exist", ".tab does not exist", ".log does not exist"):
		return "DuckDB does not guess the format of a file with this ending: name the reader, as in read_csv('file')."
	case says("does not exist"):
		return g.db.notRestored
	}
	return ""
}
