package op

// ReviewPolicy asks what the request's policy shows of the database. The answer is a [PolicyReview]. No tool makes it.
type ReviewPolicy struct {
	// Sample asks for [SeenColumn.LooksLike].
	Sample bool `json:"sample,omitempty"`
}

func (ReviewPolicy) String() string   { return "-- review a policy" }
func (ReviewPolicy) isRecorded() bool { return false }

// PolicyReview is the database as a policy leaves it. With any Problems, nothing is seen.
type PolicyReview struct {
	Problems []PolicyProblem `json:"problems,omitempty"`
	Tables   []SeenTable     `json:"tables"`
	// Hidden has the tables and views that are not seen.
	Hidden []HiddenTable `json:"hidden"`
}

// PolicyProblem is a rule that does not fit the database.
type PolicyProblem struct {
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// SeenTable is what is left of a table or a view.
type SeenTable struct {
	// Name has the parts of its shortest name.
	Name     []string     `json:"name"`
	IsView   bool         `json:"view,omitempty"`
	ReadOnly bool         `json:"readOnly,omitempty"`
	Columns  []SeenColumn `json:"columns"`
	Hidden   []string     `json:"hiddenColumns,omitempty"`
	// ReadsFiles says that it is a view over files, which is seen only if a rule names it.
	ReadsFiles bool `json:"readsFiles,omitempty"`
	// Rows has the conditions that a row must meet.
	Rows []string `json:"rows,omitempty"`
	// CopyOf is the table whose rules it has because it has the same columns.
	CopyOf []string `json:"copyOf,omitempty"`
}

// SeenColumn is a column of a [SeenTable].
type SeenColumn struct {
	Name string `json:"name"`
	Mask string `json:"mask,omitempty"`
	// LooksLike is the kind of personal data that its first values seem to be.
	LooksLike string `json:"looksLike,omitempty"`
}

// HiddenTable is a table or a view that is not seen, and the reason.
type HiddenTable struct {
	Name []string `json:"name"`
	Why  string   `json:"why"`
}

// PolicyRefusal returns the error of a request that a policy keeps its caller from making, or nil.
// It lists what is allowed, so that a new operation is refused until somebody has thought about it.
func (r Request) PolicyRefusal() *QueryError {
	refuse := func(message string) *QueryError { return &QueryError{Type: "PermissionException", Message: message} }
	policy := r.Rights.Policy
	switch {
	case !r.Rights.Caller.IsBound():
		return nil
	case policy != nil && policy.Broken != "":
		return refuse(policy.Broken)
	case r.Branch.Name != "":
		return refuse(NotUnderPolicy)
	}
	switch r.Op.(type) {
	case SQL:
		if policy == nil && r.DryRun {
			return refuse("A declared tool has no dry run under a policy, since its sample could show what is hidden.")
		}
		return nil
	case CatalogRequest, ReadResult, Download:
		if policy != nil {
			return nil
		}
	case CloseSession, AbortTransaction:
		return nil
	}
	return refuse(NotUnderPolicy)
}

// NotUnderPolicy is why a caller whom a policy binds lacks some features.
const NotUnderPolicy = "A policy binds this client, so it has no branches, undo or notes: " +
	"they could show what is hidden. Ask whoever runs the server."
