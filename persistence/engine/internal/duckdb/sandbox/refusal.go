package sandbox

import (
	"fmt"
	"strings"

	"github.com/duckherd/duckherd/actors/redact"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
)

// Refusal says why a name is out of reach, and what to ask the person for.
type Refusal struct {
	name, why string
	// InState says that the name lies in a state folder, where no flag lets SQL write.
	InState bool
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("Permission denied for %q, because %s", redact.Text(r.name), r.why)
}

// NeedsNetwork is the advice for whatever needs the network or an extension.
const NeedsNetwork = "If it is needed, ask the person to start duckherd with --allow-network."

// refusal returns nil for what is open. It repeats the name as it was given, and never says where a link leads.
func (s *Sandbox) refusal(name string, v verdict) error {
	var why string
	switch v {
	case open:
		return nil
	case remote:
		why = "this client may not use the network. " + NeedsNetwork
	case dotted:
		why = "a name that starts with a dot often holds secrets. " +
			"If it is needed, ask the person to name it with --allow-dir, beside the other folders that are needed."
	case inState:
		why = "it is in a state folder of duckherd, where a client may read only its own exports. " +
			"--allow-dir does not change that. Only --no-sandbox lets SQL read there."
	case private:
		why = "it is among what the server keeps from its users, whatever --allow-dir says."
	case unrecorded:
		why = "the write could not be shown or taken back. Write it as COPY (…) TO 'file', " +
			"in a folder that can be written."
	case outside:
		why = s.describeReach()
	}
	return &Refusal{name: name, why: why, InState: v == inState}
}

func (s *Sandbox) describeReach() string {
	if len(s.reach.Dirs) == 0 {
		return "this client may reach no file. If it is needed, ask the person to start duckherd with " +
			"--allow-dir FOLDER."
	}
	return "it is outside the folders that this client may reach: " + strings.Join(s.reach.Dirs, ", ") + ". " +
		"If it is needed, ask the person to start duckherd with --allow-dir for its folder, and for each of these."
}

// checkName refuses a name by which the system would open something else than the sandbox has judged.
func checkName(name string) error {
	if err := files.CheckName(name); err != nil {
		return &Refusal{name: name, why: err.Error() + "."}
	}
	return nil
}
