package control

import (
	"context"
	"encoding/json"
	"io"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/duckherd/duckherd/protocol/wire"
)

// CodeDraining refuses a hello because the daemon is shutting down. The client
// should wait for it to go, and start another.
const CodeDraining = 1

// Hello is the parameters of [HelloMethod].
type Hello struct {
	// A daemon refuses a Protocol or a Version that is not its own.
	Protocol int             `json:"protocol"`
	Version  string          `json:"version"`
	Settings json.RawMessage `json:"settings"`
	// Granted is the settings from an earlier daemon's [Welcome], if the client is reconnecting.
	Granted json.RawMessage `json:"granted,omitempty"`
	// Initialize is the initialize parameters that an earlier daemon was given.
	Initialize json.RawMessage `json:"initialize,omitempty"`
	// ClientID stays the same from one daemon to the next. ClientPID is the
	// process that the sender speaks for.
	ClientID  string `json:"client_id,omitempty"`
	ClientPID int    `json:"client_pid,omitempty"`
	// ToolsVersion is that of an earlier daemon's [Welcome].
	ToolsVersion string `json:"tools_version,omitempty"`
}

// Welcome is the result of [HelloMethod].
type Welcome struct {
	// Settings are the settings that the client was granted. If this daemon dies, the client starts a new
	// one with them, including the sandbox.
	Settings json.RawMessage `json:"settings"`
	// Served is set if the daemon was started by serve, and so a service manager may restart it.
	Served   bool     `json:"served,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// ToolsVersion lets the next daemon tell whether the client's tools have changed.
	ToolsVersion string `json:"tools_version,omitempty"`
}

// Notice is the parameters of [NoticeMethod].
type Notice struct {
	Message string `json:"message"`
	// Broken says that the database has never opened, and waiting will not help.
	Broken bool `json:"broken,omitempty"`
}

// Greet sends a hello and reads the answer. It reads byte by byte, because whatever follows the answer
// belongs to the MCP session. Its error is [ErrGone] or a [Refusal].
func Greet(conn io.ReadWriter, hello Hello) (Welcome, error) {
	_, err := conn.Write(append(wire.Request("0", HelloMethod, hello), '\n'))
	var line []byte
	for next := []byte{0}; err == nil && next[0] != '\n'; line = append(line, next[0]) {
		_, err = conn.Read(next)
	}
	var answer struct {
		Result *Welcome
		Error  *jsonrpc2.Error
	}
	switch {
	case err != nil:
		return Welcome{}, ErrGone
	case json.Unmarshal(line, &answer) == nil && answer.Result != nil:
		return *answer.Result, nil
	case answer.Error == nil:
		answer.Error = &jsonrpc2.Error{
			Code: jsonrpc2.CodeMethodNotFound, Message: "it does not answer as duckherd does",
		}
	}
	return Welcome{}, &Refusal{answer.Error}
}

type introduction struct {
	Name string `json:"name"`
}

// Introduce gives the name under which the history lists this connection's undos and approvals.
// Without one, they are listed under the name of their command.
func (c Client) Introduce(ctx context.Context, name string) error {
	_, err := call[struct{}](ctx, c, "introduce", introduction{name})
	return err
}
