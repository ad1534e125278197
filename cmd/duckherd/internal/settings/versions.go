package settings

import (
	"encoding/json"
	"slices"

	"github.com/spf13/pflag"
)

// firstFlags are the flags of the first release, whose daemon does not list them.
var firstFlags = []string{
	"db-path", "socket", "state-dir", "standalone", "read-write", "query-timeout", "max-timeout", "max-rows", "max-chars",
	"tools", "no-sql", "task-after", "init-sql", "allow-dir", "no-autoinstall", "memory-limit", "threads", "max-running",
	"max-queued", "interrupt-grace", "recycle-wait", "drain", "task-ttl", "release-after", "idle-exit", "log-level", "log-format",
}

// Names lists the flags that this version knows.
func Names() []string { return namesIn(Default().flags()) }

func namesIn(set *pflag.FlagSet) (names []string) {
	set.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	return names
}

// UnknownTo returns the flags that the user gave, and that a daemon which lists
// known would ignore.
func (s *Settings) UnknownTo(known []string) (unknown []string) {
	if known == nil {
		known = firstFlags
	}
	for _, name := range s.Given {
		if !slices.Contains(known, name) {
			unknown = append(unknown, name)
		}
	}
	return unknown
}

// With returns s overlaid with the settings that another process encoded. Those
// that its version does not have keep the value that they have in s.
func (s *Settings) With(encoded []byte) (*Settings, error) {
	own, _ := json.Marshal(s) // a deep copy, since decoding writes into slices
	var merged Settings
	_ = json.Unmarshal(own, &merged)
	return &merged, json.Unmarshal(encoded, &merged)
}
