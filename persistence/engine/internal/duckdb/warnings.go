package duckdb

import (
	"slices"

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
