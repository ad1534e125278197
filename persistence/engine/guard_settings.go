package engine

import (
	"slices"
	"strings"
)

// reservedSettings can be set for one session, but they write files, load
// code, or change what the engine reads from DuckDB.
var reservedSettings = []string{
	"active_grammar_extensions", "allow_parser_override_extension", "current_dialect",
	"current_transaction_invalidation_policy", "default_transaction_invalidation_policy",
	"enable_progress_bar_print", "errors_as_json", "home_directory", "http_logging_output",
	"log_query_path", "profile_output", "profiling_output",
}

// readingPragmas are the built-in PRAGMAs that are queries.
var readingPragmas = []string{
	"collations", "database_list", "database_size", "extension_versions", "functions", "metadata_info",
	"platform", "show", "show_databases", "show_tables", "show_tables_expanded", "storage_info",
	"table_info", "tpcds", "tpch", "user_agent", "version",
}

// sessionToggles are the PRAGMA switches that reach only their own connection.
var sessionToggles = []string{"disable_profiling", "disable_progress_bar", "enable_profiling", "enable_progress_bar"}

func isToggle(pragma string) bool {
	return strings.HasPrefix(pragma, "enable_") || strings.HasPrefix(pragma, "disable_") || strings.HasPrefix(pragma, "verify_")
}

func (g *guard) vetSetting(v *vetted) error {
	if !v.isAssignment() {
		return g.vetPragma(v)
	}
	if v.setsSearchPath() || v.is(1, "variable") {
		return nil
	}
	if g.db.sandboxed() || g.db.settingsLocked {
		return refuse("Settings cannot be changed under --allow-dir or lock_configuration. Set them in --init-sql.")
	}
	name := v.name(1)
	if v.is(1, "session", "local", "global") {
		name = v.name(2)
	}
	if slices.Contains(reservedSettings, name) || strings.HasPrefix(name, "debug_") {
		return refuse("The setting %s cannot be changed by a call. Set it in --init-sql.", name)
	}
	return v.scopeToSession()
}

// scopeToSession rewrites an assignment to reach only its own connection.
// Left alone, DuckDB makes many global, TimeZone among them.
func (s statement) scopeToSession() error {
	switch {
	case s.is(1, "global"):
		return refuse("A call cannot change a setting for other clients. " +
			"Leave out GLOBAL to set it for this call, or use a flag or --init-sql.")
	case s.is(0, "use") || s.is(1, "variable", "schema", "session"):
	case s.is(1, "local"):
		s.replace(1, 2, "SESSION")
	case s.is(1, "time") && s.is(3, "local", "default"):
		s.replace(0, 4, "RESET SESSION TimeZone")
	case s.is(1, "time") && s.is(2, "zone"):
		s.replace(1, 3, "SESSION TimeZone =")
	default:
		if s.is(0, "pragma") {
			s.replace(0, 1, "SET")
		}
		s.tokens[1].gap = " SESSION "
	}
	return nil
}

func (g *guard) vetPragma(v *vetted) error {
	name := v.name(1)
	switch {
	case slices.Contains(readingPragmas, name):
		return nil
	case name == "disable_optimizer" || name == "enable_optimizer":
		return refuse("PRAGMA %s would reach other clients. Use SET enable_optimizer = false, which lasts for the call.", name)
	case slices.Contains(sessionToggles, name) && !g.db.sandboxed():
		return nil
	case name == "import_database":
		return refuse("Use IMPORT DATABASE 'folder' in the place of PRAGMA import_database.")
	case isToggle(name) || slices.Contains(forbiddenFunctions, name):
		return refuse("PRAGMA %s changes settings that a call may not. Put it in --init-sql.", name)
	case g.ownsDatabase():
		return nil // an extension's, such as create_fts_index
	}
	return g.needsReadWrite("PRAGMA " + name + ", which is not known to be a read,")
}
