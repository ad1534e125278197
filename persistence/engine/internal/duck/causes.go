package duck

import (
	"regexp"
	"strings"
	"sync"

	"github.com/duckherd/duckherd/persistence/system"
)

// Cause is a reason for an error that duckherd acts on, or has advice for.
type Cause int

// The causes. Subject is a database unless it says otherwise.
const (
	Other Cause = iota
	// MissingEntry is a name that the catalog lacks, which is the Subject.
	MissingEntry
	// InExtension is a name that an extension has which is not loaded. The name is the Subject.
	InExtension
	// MissingFile is a file or pattern that was not found, which is the Subject.
	MissingFile
	// ReadOnlyTransaction, SecondDatabase and ReadOnlyDatabase refuse a write before it starts.
	ReadOnlyTransaction
	SecondDatabase
	ReadOnlyDatabase
	// NeedsCommit is something that DuckDB cannot do after what the transaction has done.
	NeedsCommit
	DetachInUse
	StillReferenced
	GlobalSetting
	AccessDisabled
	// Locked and DataFile are reasons for a database not to open: another
	// process has it, or it is a CSV, JSON or Parquet file and cannot be read-only.
	Locked
	DataFile
	// DurableCommit is a COMMIT that took effect, and then failed to checkpoint.
	DurableCommit
	// Invalidated is the error of a bystander, after another's fatal error.
	Invalidated
	// OldFormat is something that the database's storage format cannot hold.
	OldFormat
	// ExpandedParams is a parameter in a statement that DuckDB runs as several, as it does a PIVOT.
	ExpandedParams
)

// templates are DuckDB's messages for the causes to which it gives no subtype.
// Each is tied to a class, and to the start of the message, which is DuckDB's
// own: a user's text comes only later. The exception is InvalidInput, whose
// whole text error() can choose, so its causes must never decide more than a word of advice.
var templates = sync.OnceValue(func() (all []template) {
	add := func(cause Cause, class Class, starts ...string) {
		for _, start := range starts {
			all = append(all, template{cause, class, regexp.MustCompile(`(?s)^` + start)})
		}
	}
	add(InExtension, Catalog, `[\w ]+ with name "(\w+)" is not in the catalog, but it exists in the \w+ extension\.`)
	add(MissingFile, IO, `No files found that match the pattern "(.*)"`)
	add(ReadOnlyTransaction, Transaction,
		`Cannot write to database "+(.*?)"+ - transaction is launched in read-only mode$`)
	add(SecondDatabase, Transaction,
		`Attempting to write to database "+(.*?)"+ in a transaction that has already modified`)
	add(ReadOnlyDatabase, InvalidInput,
		`Cannot execute statement of type "\w+" on database "+(.*?)"+ which is attached in read-only mode!$`)
	add(DetachInUse, Transaction, `Cannot detach database `)
	add(NeedsCommit, Transaction, `Cannot CHECKPOINT: the current transaction`,
		`Cannot create index with outstanding updates`,
		`Transaction conflict: cannot add an index to a table that has been altered`,
		`Failed to commit: Attempting to modify table .* but another transaction has altered this table$`)
	add(StillReferenced, Constraint,
		`Violates foreign key constraint because key ".*" is still referenced by a foreign key in a different table\. [^"]*$`)
	add(GlobalSetting, Catalog, `option "\w+" cannot be (?:re)?set locally`)
	add(GlobalSetting, InvalidInput, `Setting "\w+" cannot be set as a session variable`)
	add(AccessDisabled, Permission,
		`Cannot access (?:file|directory) .* - file system operations are disabled by configuration$`)
	add(Locked, IO, `Could not set lock on file `)
	if inUse := system.InUseMessage(); inUse != "" {
		add(Locked, IO, `Cannot open file "[^"]*": `+regexp.QuoteMeta(inUse))
	}
	add(DataFile, Catalog, `Cannot launch in-memory database in read-only mode`)
	add(DurableCommit, Fatal, `Transaction COMMIT succeeded and is durable`)
	add(DurableCommit, IO, `Transaction COMMIT succeeded and is durable`)
	add(Invalidated, Fatal, `Failed: database has been invalidated because of a previous fatal error`)
	add(OldFormat, InvalidInput, `[\w ]+ columns are not supported in storage versions prior to [\w.]+ \(database `)
	add(OldFormat, Binder, `[\w ]+ only supported for storage versions `)
	add(ExpandedParams, InvalidInput, `parameters are not supported for a statement that expands into several`)
	return all
})

type template struct {
	cause   Cause
	class   Class
	pattern *regexp.Regexp
}

func causeOf(class Class, text string) (cause Cause, subject string) {
	for _, t := range templates() {
		if t.class != class {
			continue
		}
		if match := t.pattern.FindStringSubmatch(text); match != nil {
			return t.cause, strings.Join(match[1:], "")
		}
	}
	return Other, ""
}
