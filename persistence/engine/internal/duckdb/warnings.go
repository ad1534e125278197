package duckdb

import (
	"fmt"
	"slices"

	"github.com/duckherd/duckherd/persistence/engine/internal/input/version"
	"github.com/duckherd/duckherd/persistence/engine/internal/sent"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// resultWarnings returns what the reader of the last statement's result should know.
func (s *script) resultWarnings() []string {
	var warnings []string
	if s.current.EndsWithConnection() && s.session == nil {
		warnings = append(warnings, "TEMP objects, SET, USE, PREPARE and variables end with the call, "+
			"so this has no effect on the next. "+
			`Pass session: "new" to keep it, put it in the same call as the query that needs it, `+
			"or keep tables and macros in herd_scratch.")
	}
	if s.tx.mode == writing && s.db.DataFile && slices.ContainsFunc(s.tx.Statements, sqltext.Statement.Writes) {
		warnings = append(warnings, "--db-path is a data file and no database, so what is created in it is not saved. "+
			"Keep tables in herd_scratch or an attached database.")
	}
	if err := s.conn.WrongSchema; err != nil {
		warnings = append(warnings,
			"This call ran in the default schema, as the USE of --init-sql no longer works: "+firstLine(err))
	}
	if notRestored := s.db.TakeWarning(); notRestored != "" {
		warnings = append(warnings, notRestored)
	}
	return warnings
}

// A client is told once of each thing that was left out of a file or assumed of it. One
// connection may serve several conversations, and a reply may go unread. So every later result
// still names the file, which describe then explains again.

// fileNote is the digest of one note about one content of a file.
type fileNote string

// Version implements [sent.Item].
func (n fileNote) Version() string { return string(n) }

// warnOfFiles passes on what there is to say of the statement's files, once it is bound.
func (s *script) warnOfFiles() {
	for _, warning := range s.reader.Warnings() {
		var news []string
		for _, text := range warning.Notes {
			switch note := fileNote(sent.Digest(warning.Source, text, fmt.Sprint(warning.Stamp))); {
			case slices.Contains(s.answer.fileNotes, note):
			case warning.Stamp == version.Stamp{} || !s.hasHad(note):
				s.answer.fileNotes, news = append(s.answer.fileNotes, note), append(news, text)
			case !slices.Contains(s.answer.warnedBefore, warning.Source):
				s.answer.warnedBefore = append(s.answer.warnedBefore, warning.Source)
			}
		}
		if news != nil {
			warning.Notes = news
			s.answer.warn(warning.String())
		}
	}
}

// warnsOnce is false also for an answer that another may read: a person who is to
// approve, or a client that repeats the key.
func (t *transactor) warnsOnce() bool {
	return t.Request.WarnOnce && t.dry == t.Request.DryRun && t.Request.Key == ""
}

func (t *transactor) hasHad(note fileNote) bool {
	all := func(fileNote) bool { return true }
	return t.warnsOnce() && t.backend.warned.Unsent(t.guard.Caller.ID, []fileNote{note}, 1, all) == nil
}

// rememberWarnings is for a result that is about to be sent.
func (t *transactor) rememberWarnings() {
	if !t.warnsOnce() || t.answer.fileNotes == nil {
		return
	}
	if news := t.backend.warned.Claim(t.guard.Caller.ID, t.answer.fileNotes); news != nil {
		t.backend.warned.Save(t.guard.Caller.ID, news)
	}
}
