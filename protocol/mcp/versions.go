package mcp

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/wire"
)

const (
	modernVersion = "2026-07-28"
	// latestLegacy is the last version that starts with initialize, and the only one of those with tasks.
	latestLegacy = "2025-11-25"
	// batchingVersion is the one version that has batches.
	batchingVersion = "2025-03-26"

	tasksExtension = "io.modelcontextprotocol/tasks"
)

var (
	legacyVersions    = []string{latestLegacy, "2025-06-18", batchingVersion, "2024-11-05"}
	supportedVersions = append([]string{modernVersion}, legacyVersions...)
)

// handshake is what was agreed in initialize.
type handshake struct {
	version string
	timeout *time.Duration
	// abandonsTasks is set for a client that never cancels its tasks, and so must not be given any.
	abandonsTasks bool
	// elicits says that the client can show its user a form.
	elicits bool
}

// dialect is the protocol version and the capabilities of one request.
type dialect struct {
	// handshake is the session's, as it stood when the request arrived.
	handshake handshake
	// modern is set if the request uses the stateless protocol, which has no initialize.
	modern bool
	// extension says that the client has the tasks extension.
	extension bool
}

type implementation struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type capabilities struct {
	Extensions  map[string]json.RawMessage `json:"extensions"`
	Elicitation *elicitation               `json:"elicitation,omitempty"`
}

var withTasksExtension = capabilities{Extensions: map[string]json.RawMessage{tasksExtension: []byte("{}")}}

type listCapability struct {
	ListChanged bool `json:"listChanged"`
}

// features are the server's capabilities that all protocol versions share.
type features struct {
	Tools       listCapability `json:"tools"`
	Prompts     listCapability `json:"prompts"`
	Resources   listCapability `json:"resources"`
	Completions struct{}       `json:"completions"`
}

func (s *Session) features() features {
	list := listCapability{s.options.Tools.MayChange()}
	return features{Tools: list, Prompts: list, Resources: list}
}

// chooseVersion serves a request statelessly if it carries its own version.
func (r *request) chooseVersion() error {
	switch meta := r.params.Meta; {
	case meta.Version == nil && meta.Capabilities == nil:
	case meta.Version == nil:
		return missingMeta("protocolVersion")
	case slices.Contains(legacyVersions, *meta.Version):
		r.handshake.version = *meta.Version
	case *meta.Version != modernVersion:
		return unsupportedVersion(*meta.Version)
	case meta.Capabilities == nil:
		return missingMeta("clientCapabilities")
	default:
		r.modern, r.extension = true, bytes.HasPrefix(meta.Capabilities.Extensions[tasksExtension], []byte("{"))
	}
	return nil
}

func missingMeta(key string) error {
	return invalidParams(`_meta["io.modelcontextprotocol/%s"] is required in protocol version %s`, key, modernVersion)
}

func needsModern(_ *Session, r *request) error {
	if r.params.Meta.Version == nil {
		return missingMeta("protocolVersion")
	}
	r.modern = true
	return nil
}

// hasLegacyTasks reports whether the client may use the task parameter.
func (r *request) hasLegacyTasks() bool {
	return !r.modern && r.handshake.version == latestLegacy &&
		!r.handshake.abandonsTasks && r.params.Meta.VSCodeChat == nil
}

func (s *Session) agreeOnVersion(r *request) error {
	if r.params.ProtocolVersion == "" {
		return invalidParams("protocolVersion is required")
	}
	agreed := &handshake{
		version: latestLegacy, timeout: r.timeouts.meta, abandonsTasks: abandonsTasks(r.params.ClientInfo.Name),
	}
	if slices.Contains(legacyVersions, r.params.ProtocolVersion) {
		agreed.version = r.params.ProtocolVersion
	}
	var offered capabilities
	_ = json.Unmarshal(r.params.Capabilities, &offered) // malformed capabilities do not fail the request
	agreed.elicits = offered.hasForms()
	s.handshake.Store(agreed)
	// A timeout in initialize's _meta is the default for later requests, and does not apply to this one.
	r.handshake.version, r.handshake.abandonsTasks, r.timeouts.meta = agreed.version, agreed.abandonsTasks, nil
	s.rename(r.params.ClientInfo.Name)
	if s.options.Tools.MayChange() {
		s.announce.Do(func() {
			go s.options.Tools.Follow()(s.ctx, func(list tools.List) { s.notifier.Notify(listChanged(list), nil) })
		})
	}
	return nil
}

func (s *Session) serverInfo() implementation { return implementation{"duckherd", s.options.Version} }

func (s *Session) initialize(r *request) (json.RawMessage, error) {
	var result struct {
		ProtocolVersion string `json:"protocolVersion"`
		Capabilities    struct {
			features
			Tasks json.RawMessage `json:"tasks,omitempty"`
		} `json:"capabilities"`
		ServerInfo   implementation `json:"serverInfo"`
		Instructions string         `json:"instructions"`
	}
	result.ProtocolVersion = r.handshake.version
	result.ServerInfo = s.serverInfo()
	result.Instructions = r.tools.Instructions()
	result.Capabilities.features = s.features()
	if r.hasLegacyTasks() {
		result.Capabilities.Tasks = []byte(`{"list":{},"cancel":{},"requests":{"tools":{"call":{}}}}`)
	}
	return wire.Marshal(result), nil
}

// cacheable holds the caching hints that the stateless protocol adds to results. The scope is private
// because results depend on the client's flags, and the TTL is zero if a tools file may change.
type cacheable struct {
	TTL   int    `json:"ttlMs"`
	Scope string `json:"cacheScope"`
}

func (s *Session) cacheable() *cacheable {
	if s.options.Tools.MayChange() {
		return uncached
	}
	return &cacheable{TTL: int(time.Minute.Milliseconds()), Scope: "private"}
}

func (s *Session) discover(r *request) (json.RawMessage, error) {
	type serverCapabilities struct {
		features
		capabilities
	}
	return r.complete(wire.Marshal(struct {
		SupportedVersions []string           `json:"supportedVersions"`
		Capabilities      serverCapabilities `json:"capabilities"`
		Instructions      string             `json:"instructions"`
		*cacheable
	}{
		supportedVersions, serverCapabilities{s.features(), withTasksExtension},
		r.tools.Instructions(), s.cacheable(),
	})), nil
}

func (s *Session) ping(r *request) (json.RawMessage, error) { return r.complete([]byte("{}")), nil }
