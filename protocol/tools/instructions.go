package tools

import "strings"

// Instructions tells a model how to use this client's tools well.
func (b *Box) Instructions() string {
	if wording := b.Backend.Wording; wording != nil && b.NoSQL {
		return wording.DeclaredInstructions
	} else if wording != nil {
		return wording.Instructions + "\n" + strings.TrimSpace(aboutNotes)
	}
	const afterStops = "A stopped call's error has an outcome: rolled_back means that nothing was written, " +
		"so it is safe to try again. " +
		"After a timeout, narrow the query, or pass background: true and follow it with get_task. " +
		"A result with truncated: true is incomplete, so draw no totals from it."
	if b.NoSQL {
		return "These tools run reviewed queries on DuckDB. " + afterStops
	}
	if b.policy != nil {
		return policyInstructions + afterStops
	}
	return "DuckDB, with its PostgreSQL-like dialect: " +
		"also FROM first, GROUP BY ALL, SELECT * EXCLUDE (c), QUALIFY, PIVOT, DESCRIBE and SUMMARIZE. " +
		"Start with describe, and quote names with \"double quotes\".\n" +
		"A result's checks are mistakes that the data proves, such as a filter on a value that does not exist: " +
		"fix the query before you answer. " + aboutNotes +
		"Each call is one transaction on its own connection: TEMP objects, SET, USE and variables end with it. " +
		"Keep intermediate results in herd_scratch, which is always writable: CREATE TABLE herd_scratch.t AS …\n" +
		b.aboutWrites() + b.aboutBranches() + afterStops +
		" Aggregate in SQL. Decimals, dates and integers beyond 2^53 come as exact strings.\n" +
		"Files are read without their titles and totals, and in their own number and date formats. " +
		"Heed a result's warning, which says once what was left out or assumed. " +
		"Later results only name the file in warnedBefore: describe it if you have not seen that warning."
}

// aboutWrites teaches a client that may write how to do so with care.
func (b *Box) aboutWrites() string {
	if !b.ReadWrite && !b.InMemory && b.Branch == "" {
		return ""
	}
	return "Check the row counts in a write's changes. " +
		"Before a DELETE, UPDATE, DROP or overwrite that you are not sure of, " +
		"pass dry_run: true. " +
		"After a mistake, tell the user and call undo with the changeId, and never retype lost data.\n"
}
