package console

import (
	"encoding/json"
	"net/http"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/notes"
	"github.com/duckherd/duckherd/protocol/wire"
)

// Only a local console has these routes. On a server an agent holds its user's token, and so could
// sign in and confirm its own notes.

// unconfirmed finds the notes that wait to be confirmed. The page asks often, so unchanged files are not read again.
func (l *Local) unconfirmed(folder notes.Folder) []string {
	contents := folder.Read(l.lastNotes.Load())
	l.lastNotes.Store(contents)
	ids := []string{}
	for _, note := range contents.Notes {
		if !note.Confirmed {
			ids = append(ids, note.ID)
		}
	}
	return ids
}

func (l *Local) askNotes(r *request) (json.RawMessage, error) {
	var asked struct {
		ID string `json:"id"`
		op.AddNote
	}
	if json.Unmarshal(r.body, &asked) != nil {
		return nil, failf(http.StatusBadRequest, "a note's id, text, subject and SQL must be strings")
	}
	a, err := l.Attach(r.Context())
	if err != nil {
		return nil, err
	}
	switch verb := r.PathValue("verb"); verb {
	case "waiting":
		return wire.Marshal(l.unconfirmed(a.Notes)), nil
	case "list":
		list, err := a.Control.ListNotes(r.Context(), string(a.Notes), a.Dir)
		return wire.Marshal(list), ofDaemon(err)
	case "add":
		asked.Person = a.Person
		added, err := a.Control.AddNote(r.Context(), string(a.Notes), a.Dir, asked.AddNote)
		return wire.Marshal(added), ofDaemon(err)
	case "confirm":
		_, removed, err := a.Notes.Confirm(asked.ID)
		return wire.Marshal(removed), err
	case "remove":
		removed, err := a.Notes.Remove(asked.ID)
		return wire.Marshal(removed), err
	default:
		return nil, failf(http.StatusNotFound, "the console cannot %.40q notes", verb)
	}
}
