package op

import (
	"fmt"
	"time"
)

// NoteTerms says which notes a request has to do with.
type NoteTerms struct {
	// Dir is the folder of notes. Without one there are none.
	Dir string `json:"dir,omitempty"`
	// Deliver adds to the result those on what the SQL touches, unless the client has had them.
	Deliver bool `json:"deliver,omitempty"`
}

// NoteRefused is the type of the error of a note that cannot be saved.
const NoteRefused = "NoteRefused"

// AddNote saves a note, if its subject and its SQL bind. The answer is the [Note].
type AddNote struct {
	Text     string `json:"text"`
	About    string `json:"about,omitempty"`
	SQL      string `json:"sql,omitempty"`
	Replaces string `json:"replaces,omitempty"`
	// Person, if set, is who wrote it, and confirms it. No tool sets this.
	Person string `json:"person,omitempty"`
}

// String leaves out the text, which others who see the history may not be allowed to read.
func (a AddNote) String() string {
	if a.About == "" {
		return "-- a note on the database"
	}
	return fmt.Sprintf("-- a note on %.200q", a.About)
}

// ListNotes answers with a [NoteList] of everybody's notes. No tool makes it.
type ListNotes struct{}

func (ListNotes) String() string   { return "-- list the notes" }
func (ListNotes) isRecorded() bool { return false }

// Note is a note as clients see it.
type Note struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	// About is a table, a table's column or a file, and is empty for the whole database.
	About     string `json:"about,omitempty"`
	SQL       string `json:"sql,omitempty"`
	By        string `json:"by"`
	Confirmed bool   `json:"confirmed"`
	// Stale says that the subject or the SQL no longer binds, and Unchecked that there was no time to see.
	Stale     bool `json:"stale"`
	Unchecked bool `json:"unchecked,omitempty"`
	// Caution is set unless it is confirmed.
	Caution string `json:"caution,omitempty"`
	// Replaces is the confirmed note that goes when this one is confirmed.
	Replaces string `json:"replaces,omitempty"`
	// Created is set only in a [NoteList].
	Created time.Time `json:"created,omitzero"`
}

// NoteList is all the notes of a folder.
type NoteList struct {
	Folder string `json:"folder"`
	Notes  []Note `json:"notes"`
	// Problems has a sentence for each file that is no note.
	Problems []string `json:"problems,omitempty"`
}
