package tools

import (
	"maps"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
)

// Policies is the policy files of a client, as they stand at each call.
type Policies interface {
	// For returns the rules that bind a caller, or nil.
	For(identity.Principal, Claims) *identity.Policy
	// Known returns the paths of all clients' files, and the names that their rules restrict.
	Known() (paths, names []string)
}

// For returns the tools of one request, whose token has these claims, and its caller with the stamp of their policy.
func (b *Box) For(caller identity.Principal, claims Claims) (*Box, identity.Principal) {
	with := *b
	if s := b.Settings; s.Policies != nil {
		if s.policy = s.Policies.For(caller, claims); s.policy != nil {
			s.Backend.Lacks = map[op.Feature]string{op.Undoing: op.NotUnderPolicy, op.Branches: op.NotUnderPolicy}
			maps.Copy(s.Backend.Lacks, b.Backend.Lacks)
			s.NotesDir, s.NoChecks = "", true
			with, caller.Policy = *NewBox(s, b.file), s.policy.Stamp
		}
	}
	with.claims = claims
	return &with, caller
}

// Policy returns the rules that [Box.For] has found, or nil.
func (b *Box) Policy() *identity.Policy { return b.policy }

// applyPolicy narrows the rights of a call of the client's own. Files would lead round every rule.
func (s Settings) applyPolicy(rights *identity.Rights) {
	if s.policy != nil {
		rights.Policy, rights.ViewReach, rights.Reach = s.policy, rights.Reach, identity.Reach{}
	} else if s.Policies != nil {
		var paths []string
		paths, rights.Protected = s.Policies.Known()
		rights.SetUpFiles = append(rights.SetUpFiles, paths...)
	}
}

// asAuthor returns the settings with which the SQL of the tools file runs.
func (s Settings) asAuthor() Settings {
	s.policy = nil
	return s
}

const policyInstructions = "DuckDB, with its PostgreSQL-like dialect. A policy chooses the tables, columns and rows " +
	"that you see, and may mask values, so totals are of those alone. " +
	"Start with describe, find names and values with search_catalog, and quote names with \"double quotes\". " +
	"Files, system tables, EXPLAIN, SET and the making of views are refused, and a PIVOT must list its values with " +
	"IN. " +
	"Keep intermediate results in herd_scratch: CREATE TABLE herd_scratch.t AS …\n"
