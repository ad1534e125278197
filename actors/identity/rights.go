package identity

// Rights is all that one call may see and do.
type Rights struct {
	// Caller is set by the call's actor.
	Caller Principal `json:"caller,omitzero"`
	Access Access    `json:"access,omitempty"`
	// WritesBranches lets it write to a branch that it runs on, whatever its Access.
	WritesBranches bool `json:"writes_branches,omitempty"`
	// Dir is the client's working directory, against which relative paths resolve.
	Dir   string `json:"dir,omitempty"`
	Reach Reach  `json:"reach,omitzero"`
	// SetUpFiles say what the client may do, so its SQL must not replace them: its
	// tools file, the files which that names, its policy, and the file of --init-sql.
	SetUpFiles []string `json:"set_up_files,omitempty"`
	// Policy narrows what the call sees. It is nil for a declared tool, which has the rights of its author.
	Policy *Policy `json:"policy,omitempty"`
	// ViewReach is what a view that Policy names may read, where Reach is nothing.
	ViewReach Reach `json:"view_reach,omitzero"`
	// Protected has the names that other callers' policies mention, so that a copy gets a warning.
	Protected []string `json:"protected,omitempty"`
}

// Access is what a query may change.
type Access int

// Each level includes those before it.
const (
	// ScratchOnly may write to herd_scratch and to nothing else.
	ScratchOnly Access = iota
	// ReadOnly may also write to the database if that is :memory:.
	ReadOnly
	// ReadWrite may write to any database and to files.
	ReadWrite
)

// Reach is the files and hosts that a query may use. The zero value reaches none.
type Reach struct {
	// Everywhere turns the sandbox off, as for a person's own query.
	Everywhere bool `json:"everywhere,omitempty"`
	// Dirs are the real paths of the folders that are open, apart from the names
	// in them that start with a dot. One may also be a file with such a name.
	Dirs []string `json:"dirs,omitempty"`
	// Network allows remote files, remote attachments and DuckDB's extensions.
	Network bool `json:"network,omitempty"`
	// Owner is the user, or the local client, whose exports the query may read. The call's actor sets it.
	Owner string `json:"owner,omitempty"`
}

// HasNetwork reports whether the query may use the network and extensions.
func (r Reach) HasNetwork() bool { return r.Everywhere || r.Network }
