package control

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/duckherd/duckherd/actors/op"
)

// NotesRequest asks to list the notes of a folder, or to add one.
type NotesRequest struct {
	// Folder is that of the notes, and Dir the person's working folder.
	Folder string      `json:"folder"`
	Dir    string      `json:"dir"`
	Add    *op.AddNote `json:"add,omitempty"`
}

// Notes returns the [op.NoteList], or the [op.Note] that was added. It is for a person at the
// machine: an agent holds its user's token, and must neither confirm a note nor read another user's.
func (s Service) Notes(ctx context.Context, asked NotesRequest) (json.RawMessage, error) {
	if !s.Caller.IsLocal() {
		return nil, errors.New("only a local client may list all notes, or add a confirmed one")
	}
	request := s.request(op.ListNotes{})
	if asked.Add != nil {
		request.Op = *asked.Add
	}
	request.Notes.Dir, request.Rights.Dir = asked.Folder, asked.Dir
	record := s.run(ctx, "notes", patience, request)
	return record.End.Result, failureOf(record)
}

// ListNotes returns all notes of a folder, each checked for being stale.
func (c Client) ListNotes(ctx context.Context, folder, dir string) (op.NoteList, error) {
	return call[op.NoteList](ctx, c, "notes", NotesRequest{Folder: folder, Dir: dir})
}

// AddNote saves a person's note.
func (c Client) AddNote(ctx context.Context, folder, dir string, note op.AddNote) (op.Note, error) {
	return call[op.Note](ctx, c, "notes", NotesRequest{folder, dir, &note})
}
