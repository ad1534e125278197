package notebook

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/backend"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/notes"
)

// Add answers an [op.AddNote]. It refuses a note that would be stale from the start, since nobody would get it.
// isStopped is asked before anything is saved.
func (b *Book) Add(asked op.AddNote, isStopped func() bool) ([]byte, error) {
	caller := b.request.Rights.Caller
	n := notes.Note{
		Text: asked.Text, About: asked.About, SQL: asked.SQL, Replaces: strings.TrimSpace(asked.Replaces),
		By:      cmp.Or(asked.Person, caller.User, caller.Name, "unnamed"),
		Account: caller.Account(), Confirmed: asked.Person != "",
	}
	err := b.prepare(&n)
	if isStopped() {
		return nil, backend.ErrStopped
	}
	var saved *notes.Note
	if err == nil {
		saved, err = b.folder.Add(b.Contents, n)
	}
	if err != nil {
		return nil, &op.QueryError{Type: op.NoteRefused, Message: "The note was not saved: " + err.Error()}
	}
	b.library.read(b.request, true) // the folder's time may be too coarse to show this change

	result := struct {
		Success bool `json:"success"`
		op.Note
		Warning string `json:"warning,omitempty"`
	}{Success: true, Note: b.shown(&entry{Note: saved, file: saved.File(b.folder)})}
	if saved.Replaces != "" {
		result.Warning = fmt.Sprintf("The note %s is a person's, so it stays until a person confirms this one.",
			saved.Replaces)
	}
	return op.Marshal(result), nil
}

// prepare checks a new note, and spells its subject as it is stored.
func (b *Book) prepare(n *notes.Note) (err error) {
	if b.folder == "" {
		return errors.New("this server keeps no notes")
	}
	if err := n.Check(); err != nil {
		return err
	}
	b.checker.isPatient = true
	if n.About != "" {
		if n.About, err = b.subject(n.About); err != nil {
			return err
		}
	} else if n.About, err = b.inheritedSubject(n); err != nil {
		return err
	}
	if n.SQL != "" {
		if err := b.db.Bind(n.SQL, 0); err != nil {
			return fmt.Errorf("its sql must be one query that binds. %w", err)
		}
	}
	return nil
}

// inheritedSubject returns that of the note which another corrects, if there is one.
func (b *Book) inheritedSubject(n *notes.Note) (string, error) {
	for _, old := range b.all {
		if old.ID != n.Replaces || (!n.Confirmed && !b.sees(old)) {
			continue
		}
		if b.checker.bindSubject(old) != nil {
			return "", fmt.Errorf("the note that it replaces is about %s, which is gone. Give about",
				b.shown(old).About)
		}
		return old.About, nil
	}
	return "", nil
}

// subject takes a name as describe does, and also what describe gives as its from.
func (b *Book) subject(about string) (string, error) {
	file, isFile := about, notes.NamesFile(about)
	for _, source := range sqltext.One("FROM " + about).FileSources() {
		if len(source.Names) == 1 && (source.Function != "" || strings.HasPrefix(about, "'")) {
			file, isFile = source.Names[0], true
		}
	}
	path, fileErr := b.db.File(file)
	if isFile && fileErr == nil {
		return b.folder.AboutFile(path), nil
	}
	name := notes.SplitName(about)
	nameErr := b.checker.bindName(name)
	switch {
	case nameErr == nil && (!isFile || b.checker.hasColumn(name)): // a column named json ends as a file does
		return notes.AboutName(name...), nil
	case !isFile && b.checker.table([]string{about}).err == nil: // a table with a dot in its name
		return notes.AboutName(about), nil
	case fileErr == nil:
		return b.folder.AboutFile(path), nil
	case !isFile:
		return "", fmt.Errorf("about must be a table, a table.column or a file, and %q is none: %w", about, nameErr)
	case errors.Is(fileErr, fs.ErrNotExist):
		return "", fmt.Errorf("there is no file %q. For the files of a pattern, name their folder", file)
	}
	return "", fileErr
}
