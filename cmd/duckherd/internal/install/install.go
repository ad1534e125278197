// Package install adds duckherd to the configuration of an MCP host.
//
// The file is the user's, so it is edited as text, at the offsets that a parser gives: nothing but the
// keys of duckherd's entry is written anew. Each edit is parsed again and compared with the old values
// before anything is saved.
package install

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/duckherd/duckherd/actors/redact"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
)

// Target is where a server should be added, within a host.
type Target struct {
	// Name is the key of its entry. If it is empty, one is chosen.
	Name string
	// File is the configuration to edit. If it is empty, that is the user's own, or with Project the
	// one in the current folder.
	File    string
	Project bool
}

// Plan is an edit that has not been made yet.
type Plan struct {
	Host    string   `json:"host"`
	File    string   `json:"file"`
	Name    string   `json:"name"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
	Changes []Change `json:"changes"`
	// CopiedFrom is the binary to copy to Command, if that is needed.
	CopiedFrom string `json:"copied_from,omitempty"`
	// Notes are what else the user should know or do.
	Notes []string `json:"notes"`
	// Changed says that the plan has been carried out, and was not empty.
	Changed bool `json:"changed"`

	entry entry
	// binary is the running program, and dir the folder that the user is in.
	binary, dir string
	isNew       bool
}

// NewPlan reads a command line, whose flags went through [Record]. Its errors are about usage.
func NewPlan(args []string, target Target, s settings.Settings, flags *pflag.FlagSet) (*Plan, error) {
	host, err := find(args)
	if err != nil {
		return nil, err
	}
	m, err := thisMachine(s.UserHome)
	if err != nil {
		return nil, err
	}
	e, err := newEntry(host, s, flags, target)
	e.command = m.command()
	if err := cmp.Or(err, e.check(m)); err != nil {
		return nil, err
	}
	file, err := host.file(m, target, s.Dir)
	return &Plan{File: file, entry: e, binary: m.binary, dir: s.Dir}, err
}

// Prepare reads the file, and works out the edit.
func (p *Plan) Prepare() error {
	e, host := p.entry, p.entry.host
	_, edited, err := p.edit()
	if err != nil {
		return err
	}
	p.Host, p.Command, p.Args, p.Notes = host.id, e.command, e.arguments, []string{}
	p.Name, p.isNew, p.Changes = edited.name, edited.isNew, append([]Change{}, edited.changes...)
	if e.command != p.binary && !hasSameContent(p.binary, e.command) {
		p.CopiedFrom = p.binary
	}
	if e.reach != "" {
		p.note("%s", e.reach)
	}
	if e.missing != "" {
		p.note("%s does not exist, so calls will fail until it does. With --read-write it is created.", e.missing)
	}
	for _, variable := range e.variables {
		switch {
		case edited.document.get(host.servers, p.Name, "env", variable) != nil && host.reference == "":
		case host.reference == "" && host.variablesKey == "":
			p.note("%s is not written, and %s passes on no variables. Add it to this server's env yourself.",
				variable, host.title)
		default:
			p.note("The value of %s is not written. Set that variable where %s runs.", variable, host.title)
		}
	}
	// This is where claude mcp add writes by default.
	if edited.document.get("projects", filepath.ToSlash(p.dir), host.servers, p.Name) != nil {
		p.note("In this folder, an older entry of that name hides this one. "+
			"Remove it with: claude mcp remove %s --scope local", p.Name)
	}
	return nil
}

func (p *Plan) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// check refuses an entry that the host would not read as it is meant.
func (e entry) check(m machine) error {
	const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	if strings.Trim(e.name, nameCharacters) != "" {
		return fmt.Errorf("--name %q may hold only letters, digits, - and _", e.name)
	}
	for _, text := range append([]string{e.command}, e.arguments...) {
		switch {
		case !utf8.ValidString(text):
			return fmt.Errorf("%q is not UTF-8, which is all that %s reads", redact.Text(text), e.host.title)
		case e.host.wouldExpand(text, m):
			return fmt.Errorf("%s would take the $ in %q for a variable: rename the file, or put the SQL in one",
				e.host.title, redact.Text(text))
		}
	}
	return nil
}

// edit reads the file, and returns its content without and with the entry.
func (p *Plan) edit() (before string, edited edit, err error) {
	if before, err = readConfiguration(p.File); err == nil {
		edited, err = p.entry.into(before)
	}
	return before, edited, p.failure(err)
}

func (p *Plan) failure(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s was not changed: %w", p.File, err)
}

// IsEmpty reports whether all is already as it should be.
func (p *Plan) IsEmpty() bool { return len(p.Changes) == 0 && p.CopiedFrom == "" }

// Apply carries out the plan. It reads the file again, since a host may write it while the user decides.
func (p *Plan) Apply() error {
	if p.CopiedFrom != "" {
		if err := copyBinary(p.CopiedFrom, p.Command); err != nil {
			return p.failure(err)
		}
	}
	before, edited, err := p.edit()
	switch {
	case err != nil:
		return err
	case edited.name != p.Name || !slices.Equal(edited.changes, p.Changes):
		err = errChangedMeanwhile
	case len(p.Changes) > 0:
		err = writeConfiguration(p.File, before, edited.document.content())
	}
	p.Changed = err == nil && !p.IsEmpty()
	return p.failure(err)
}

// Lines describe the plan to a person. They show nothing of the file but duckherd's own entry, as
// other servers' entries often hold secrets.
func (p *Plan) Lines() (lines []string) {
	host := p.entry.host
	switch {
	case len(p.Changes) == 0:
		lines = append(lines, fmt.Sprintf("The server %s in %s is up to date.", p.Name, p.File))
	case p.isNew:
		lines = append(lines, fmt.Sprintf("Add the server %s to %s:", p.Name, p.File))
	default:
		lines = append(lines, fmt.Sprintf("Update the server %s in %s:", p.Name, p.File))
	}
	for _, change := range p.Changes {
		if change.Old != "" {
			lines = append(lines, "- "+host.format.pair(change.Key, change.Old))
		}
		lines = append(lines, "+ "+host.format.pair(change.Key, change.New))
	}
	if p.CopiedFrom != "" {
		lines = append(lines, fmt.Sprintf("Copy duckherd to %s, since it now runs from a cache.", p.Command))
	}
	return append(lines, p.Notes...)
}

// Outcome describes a plan that has been carried out. It starts with the plan itself if the user has
// not been asked.
func (p *Plan) Outcome(unasked bool) (lines []string) {
	if unasked || !p.Changed {
		lines = p.Lines()
	}
	if p.Changed {
		lines = append(lines, "Done. Restart "+p.entry.host.title+" to use it.")
	}
	return lines
}
