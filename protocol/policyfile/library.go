package policyfile

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/toolsfile"
)

// settle is how long a file must be left alone before it is believed. Half of one may be valid, and hide less.
const settle = 50 * time.Millisecond

// Library has the policy files that a daemon's clients have used.
type Library struct {
	log   *slog.Logger
	mu    sync.Mutex
	files []*file
}

// NewLibrary returns an empty library that logs reloads.
func NewLibrary(log *slog.Logger) *Library { return &Library{log: log} }

// Files names the policy files of one client. Either may be empty.
type Files struct {
	// Own binds the client with all its rules. Served binds whom its rules name.
	Own, Served string
}

// Open returns what binds a client. Files are read as calls come, so a mistake refuses those.
func (l *Library) Open(files Files) tools.Policies {
	return binding{l, l.file(files.Own), l.file(files.Served)}
}

func (l *Library) file(path string) *file {
	if path == "" {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.IndexFunc(l.files, func(f *file) bool { return f.path == path }); i >= 0 {
		return l.files[i]
	}
	f := &file{path: path, log: l.log}
	l.files = append(l.files, f)
	return f
}

type binding struct {
	*Library
	own, served *file
}

// For implements [tools.Policies].
func (b binding) For(caller identity.Principal, claims tools.Claims) *identity.Policy {
	var rules Rules
	if b.own != nil {
		own := b.own.current()
		if own.problems != nil {
			return broken(own.problems[0])
		}
		rules = own.rules
	}
	if b.served != nil {
		served := b.served.current()
		named := served.rules.For(caller)
		// The broken edit may have been meant for anybody.
		if served.problems != nil && (len(named) > 0 || caller.Role != identity.Admin) {
			return broken(served.problems[0])
		}
		rules = slices.Concat(rules, named)
	}
	return rules.Policy(claims)
}

// broken does not quote the mistake, which may name what is hidden.
func broken(first toolsfile.Problem) *identity.Policy {
	return &identity.Policy{Stamp: "broken", Broken: fmt.Sprintf("The policy has a mistake at %s:%d, so nothing may "+
		"be seen until it is mended. Its owner gets the details from duckherd check.", filepath.Base(first.File),
		max(first.Line, 1))}
}

// Known implements [tools.Policies].
func (l *Library) Known() (paths, names []string) {
	l.mu.Lock()
	files := l.files
	l.mu.Unlock()
	for _, f := range files {
		paths, names = append(paths, f.path), append(names, f.current().names...)
	}
	return paths, names
}

// file is one policy file. It is looked at for each call, so that no call runs under rules that have been tightened.
type file struct {
	path string
	log  *slog.Logger

	mu     sync.Mutex
	loaded *version
}

// version is what a file held at one time. With problems, the rules are the last that had none.
type version struct {
	stamp    system.Stamp
	rules    Rules
	names    []string
	problems toolsfile.Problems
}

func (f *file) current() *version {
	const mostTries = 20
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.loaded != nil && f.loaded.stamp == system.StampOf(f.path) {
		return f.loaded
	}
	next := &version{}
	for try := 1; ; try++ {
		next.stamp = system.StampOf(f.path)
		time.Sleep(min(settle, settle-time.Since(next.stamp.Changed())))
		next.rules, next.problems = Load(f.path)
		if next.stamp == system.StampOf(f.path) {
			break
		} else if try == mostTries {
			next.problems = toolsfile.Problems{{Place: tools.Place{File: f.path}, Message: "the file keeps changing"}}
			break
		}
	}
	if next.problems == nil {
		f.log.Info("policy loaded", "file", f.path, "rules", len(next.rules))
	} else {
		f.log.Error("the policy has mistakes, so its callers see nothing", "problems", next.problems)
		if f.loaded != nil {
			next.rules = f.loaded.rules
		}
	}
	next.names, f.loaded = next.rules.names(), next
	return next
}
