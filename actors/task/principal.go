package task

// Principal is who makes a call. Only Name is the client's own word.
type Principal struct {
	// Name is what the client calls itself, which many clients may share.
	Name string `json:"name"`
	// ID names one connection, and so tells two clients of one name apart.
	ID string `json:"id"`
	// PID and Cwd are the process and working directory of a local client.
	PID int    `json:"pid"`
	Cwd string `json:"cwd"`
	// User is who a token proved the caller to be. It is empty for a local client.
	User string `json:"user,omitempty"`
}

// Origin is what the connections of one caller have in common: the user, or
// else the program and its folder. A shell loop makes a new connection for each
// query, and all of them have one origin.
func (p Principal) Origin() Principal {
	if p.User != "" {
		return Principal{User: p.User}
	}
	return Principal{Name: p.Name, Cwd: p.Cwd}
}
