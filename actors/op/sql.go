package op

// SQL runs a script, and answers with the rows of its last statement.
type SQL struct {
	Text   string  `json:"text"`
	Params []Param `json:"params,omitempty"`
	Output Output  `json:"output,omitzero"`
	// Session, if set, is the session to run in, or [NewSession]. The call's actor
	// replaces that with an id, and sets OpensSession.
	Session      ID   `json:"session,omitempty"`
	OpensSession bool `json:"opens_session,omitempty"`
}

func (s SQL) String() string { return s.Text }

// Validate binds each statement of a script, and runs none. Its error has the line at fault.
type Validate struct {
	Text string `json:"text"`
}

func (v Validate) String() string { return v.Text }
func (Validate) isRecorded() bool { return false }
