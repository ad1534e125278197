package daemon

import (
	"errors"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/protocol/policyfile"
	"github.com/duckherd/duckherd/protocol/tools"
)

// openPolicies returns what binds a client. role is empty except for a caller over HTTP.
func (d *Daemon) openPolicies(role identity.Role, client *settings.Settings) (tools.Policies, error) {
	files := policyfile.Files{Own: client.Policy, Served: client.ServedPolicy}
	switch {
	case files.Own != "" && d.settings.IsCluster():
		return nil, errPolicyOnCluster
	case role != "" || (client == d.settings && d.kind == Served):
		files = policyfile.Files{Served: client.Policy}
	case client.Person: // who runs the machine, and so counts as an admin
		d.policies.Open(files)
		files.Served = ""
	}
	return d.policies.Open(files), nil
}

// CheckPolicy refuses a --policy that has mistakes of form, or that the back end cannot enforce.
func CheckPolicy(s *settings.Settings) error {
	if s.Policy == "" {
		return nil
	}
	if s.IsCluster() {
		return errPolicyOnCluster
	}
	if _, problems := policyfile.Load(s.Policy); problems != nil {
		return problems
	}
	return nil
}

var errPolicyOnCluster = errors.New("--policy is not for Trino, whose own access control hides tables, " +
	"masks columns and filters rows for every program. Connect as a user whom that restricts")
