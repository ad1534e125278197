package op

import "fmt"

// QueryError is an error in the SQL or its arguments, as opposed to a stop.
type QueryError struct {
	Message string `json:"message"`
	Type    string `json:"type"`
	// Line is the line of the SQL at fault. It is set only for [Validate].
	Line int `json:"line,omitempty"`
	// Table is the table, other object or file of an [UndoConflict], as a [Change] names it.
	Table string `json:"table,omitempty"`
	// Later has the saved changes that cause an [UndoConflict], which may be none. It is nil if they are not known.
	Later *[]ID `json:"later,omitempty"`
	// Conflicts has the first of those of a [MergeConflict].
	Conflicts *[]Conflict `json:"conflicts,omitempty"`
}

func (m *QueryError) Error() string { return m.Message }

// Errorf returns a [QueryError] of some type, with a formatted message.
func Errorf(errorType, format string, args ...any) *QueryError {
	return &QueryError{Type: errorType, Message: fmt.Sprintf(format, args...)}
}

// KeyConflict is the type of the mistake of a call whose idempotency key was
// used for another request, or by a call that did not finish.
const KeyConflict = "IdempotencyConflict"
