// Package hint turns an error into the [op.QueryError] that a client gets, and adds advice where
// the cause lies in how duckherd runs SQL. It is pure.
package hint

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/link"
)

// maxMessage bounds an error that quotes a huge value.
const maxMessage = 32 << 10

const permission = "PermissionException"

// NewerFormat says how to get a file that can hold what DuckDB 1.0's format cannot.
const NewerFormat = "New files get DuckDB 1.0's storage format, so that other tools open them. " +
	"For a newer one, ATTACH 'new.duckdb' (STORAGE_VERSION 'latest'), or use herd_scratch."

// NothingToRollBack is for a ROLLBACK that may be meant for an earlier call.
const NothingToRollBack = "Each call is one transaction, and earlier calls have already committed: ROLLBACK does " +
	"not take them back. " +
	"To take one back, give its changeId to the undo tool, or run duckherd undo."

// Situation is what advice may depend on, besides the error.
type Situation struct {
	// Statement is the one that failed, if one did.
	Statement sqltext.Statement
	Dir       string
	Reach     identity.Reach
	Engine    link.Config
	// NotRestored says what the last engine had that this one lacks.
	NotRestored string
	// Brief says that a model reads the error.
	Brief bool
}

// QueryError converts an error, and adds no advice.
func QueryError(err error) *op.QueryError {
	queryErr := &op.QueryError{Message: err.Error(), Type: "InvalidInputException"}
	if own, ok := errors.AsType[*op.QueryError](err); ok {
		*queryErr = *own
		queryErr.Message = err.Error()
	} else if theirs, ok := errors.AsType[*duck.Error](err); ok {
		queryErr.Type = theirs.TypeName()
	} else if _, ok := errors.AsType[policy.Refusal](err); ok {
		queryErr.Type = permission
	} else if errors.Is(err, sqltext.ErrLeftOpen) || errors.Is(err, sqltext.ErrNotBegun) ||
		errors.Is(err, sqltext.ErrAlreadyOpen) || errors.Is(err, sqltext.ErrAborted) {
		queryErr.Type = "TransactionException"
	}
	if len(queryErr.Message) > maxMessage {
		queryErr.Message = queryErr.Message[:maxMessage] + "…[clipped]"
	}
	queryErr.Message = strings.ToValidUTF8(queryErr.Message, "\uFFFD")
	return queryErr
}

// Located is [QueryError] with the line of the script in the place of an excerpt of the statement.
func Located(err error, in sqltext.Statement) *op.QueryError {
	line := in.Line + 1
	if e, ok := errors.AsType[*duck.Error](err); ok && e.Line() > 0 {
		err, line = e.WithoutExcerpt(), in.Line+e.Line()
	} else if in.Len() > 0 {
		line += strings.Count(strings.TrimSuffix(in.SQL(), in.Text(0, in.Len())), "\n")
	}
	queryErr := QueryError(err)
	queryErr.Line = line
	return queryErr
}

// Explain is [QueryError] with advice.
func Explain(err error, in Situation) *op.QueryError {
	queryErr := QueryError(err)
	if text := duck.AsError(err).Text; in.Brief && len(text) > longText {
		whole := strings.Replace(err.Error(), text, withoutMiddle(text), 1)
		queryErr.Message = QueryError(errors.New(whole)).Message
	}
	if in.lacksExtension(err) {
		queryErr.Type = permission
	}
	if advice := adviceOn(err, in); advice != "" {
		queryErr.Message += "\n\n" + advice
	}
	return queryErr
}

// longText is the size of a message of DuckDB's that is mostly a quoted value, or a list of all overloads.
const longText = 1500

// withoutMiddle keeps the start of a long message, which names the fault, and its end, which may name the place.
func withoutMiddle(text string) string {
	const head, tail = 900, 300
	return strings.ToValidUTF8(text[:head], "") + "…[clipped]…" + strings.ToValidUTF8(text[len(text)-tail:], "")
}

// lacksExtension reports whether DuckDB has looked for an extension that the sandbox hides.
func (in Situation) lacksExtension(err error) bool {
	e := duck.AsError(err)
	return (e.Class == duck.Autoload || e.Cause == duck.InExtension) && !in.Reach.HasNetwork()
}

func adviceOn(err error, in Situation) string {
	e := duck.AsError(err)
	switch {
	case errors.Is(err, sqltext.ErrLeftOpen):
		return "Nothing was run. A transaction cannot stay open between calls: send it whole, or leave out BEGIN, " +
			"since each call is one transaction. " +
			`With session: "new" it can.`
	case errors.Is(err, sqltext.ErrAlreadyOpen):
		return "Nothing was run. End it with COMMIT or ROLLBACK first."
	case errors.Is(err, sqltext.ErrAborted):
		return "Nothing of it was committed, and this call was not run. " +
			"Send BEGIN to start over, or ROLLBACK to go on without one."
	case errors.Is(err, sqltext.ErrNotBegun):
		return NothingToRollBack
	case in.lacksExtension(err):
		return policy.NeedsExtension
	case (e.Class == duck.IO || QueryError(err).Type == permission) && namesStandardStream(in.Statement):
		return "DuckDB runs in a process of its own, without the client's standard streams. " +
			"Use a file, or SELECT the rows."
	}
	switch e.Cause {
	case duck.DetachInUse:
		return "A call is one transaction, and DuckDB cannot detach a database that it has used. " +
			"Put COMMIT; directly before DETACH."
	case duck.StillReferenced:
		return "A call is one transaction, and DuckDB still counts rows that were deleted in it. " +
			"If this call deleted those that refer to the key, put COMMIT; between the statements."
	case duck.SecondDatabase, duck.NeedsCommit:
		return "A call is one transaction, and DuckDB cannot do this in one. " +
			"Put COMMIT; between the statements to split the call in two."
	case duck.GlobalSetting:
		if in.Statement.IsAssignment() {
			return "This setting exists only for the whole daemon. Give it as a flag (--threads, " +
				"--memory-limit) or in --init-sql."
		}
	case duck.AccessDisabled:
		if in.Engine.Sealed {
			return policy.SealedReach(in.Engine)
		}
	case duck.OldFormat:
		if in.Statement.Writes() {
			return NewerFormat
		}
	case duck.ExpandedParams:
		return pivotAdvice(in.Statement)
	case duck.MissingFile:
		if in.Dir != "" {
			return "Relative paths are read from " + in.Dir + "."
		}
	case duck.MissingEntry:
		if slices.Contains([]string{".txt", ".dat", ".tab", ".log"}, path.Ext(e.Subject)) {
			return "DuckDB does not guess the format of a file with this ending: name the reader, " +
				"as in read_csv('file')."
		}
		return in.NotRestored
	}
	if e.Class == duck.Binder && in.Statement.Has(".") { // a database that is missing has no cause of its own
		return in.NotRestored
	}
	return ""
}

// pivotAdvice is for a PIVOT that has parameters, and that would find its columns in the data.
func pivotAdvice(s sqltext.Statement) string {
	for i := range s.Len() {
		if on := s.Find(i+1, "on"); s.Is(i, "pivot", "pivot_wider") && on > 0 {
			end := on + 1
			for end < s.Len() && !s.Is(end, ",", ")", "in", "using", "group", "order", "limit") {
				end = s.After(end)
			}
			return "A PIVOT takes parameters only if the values that become columns are listed: ON " +
				s.Text(on+1, end) + " IN ('a', 'b', …). " +
				"Or fill a TEMP table in a first statement, and PIVOT that."
		}
	}
	return ""
}

func namesStandardStream(s sqltext.Statement) bool {
	return s.Any(func(i int) bool {
		name, isString := s.String(i)
		return isString && (path.Dir(name) == "/dev/fd" || s.Is(i, "'/dev/stdin'", "'/dev/stdout'", "'/dev/stderr'"))
	})
}
