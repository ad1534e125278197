package shell

import (
	"encoding/json"
	"slices"
	"strings"
)

// dialect holds the queries that the shell makes for itself on one back end.
type dialect struct {
	tables string
	// These list the completions of $1, quoted as they must be typed. likelyWords gives the user's
	// own names and the reserved keywords. otherWords is asked only if that finds nothing.
	likelyWords, otherWords string
}

// dialects is keyed by the back end's name.
var dialects = map[string]dialect{"duckdb": duckDBDialect, "trino": trinoDialect}

var duckDBDialect = dialect{
	tables: "SELECT database, schema, name, len(column_names) AS columns FROM (SHOW ALL TABLES)",
	likelyWords: `-- completion
WITH reserved AS (SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'),
names AS (SELECT unnest([database_name, schema_name, table_name, column_name]) AS name
	FROM duckdb_columns() WHERE NOT internal)
SELECT if(regexp_full_match(name, '[\pL_][\pL\pN_]*') AND lower(name) NOT IN (FROM reserved) AND $1[1] <> '"',
	name, '"' || replace(name, '"', '""') || '"')
FROM names WHERE starts_with(lower(name), lower(ltrim($1, '"'))) AND NOT regexp_matches(name, '\pC')
UNION SELECT if($1 = lower($1), keyword_name, upper(keyword_name)) FROM reserved WHERE starts_with(keyword_name, lower($1))
ORDER BY ALL LIMIT 100`,
	otherWords: `-- completion
SELECT if($1 = lower($1), word, upper(word))
FROM (SELECT keyword_name AS word FROM duckdb_keywords() UNION SELECT function_name FROM duckdb_functions())
WHERE starts_with(word, lower($1)) ORDER BY ALL LIMIT 100`,
}

// A cluster may have a million tables, so its names come from the schema of --db-path.
var trinoDialect = dialect{
	tables: "SHOW TABLES",
	likelyWords: `-- completion
SELECT DISTINCT name FROM information_schema.columns, UNNEST(ARRAY[table_name, column_name]) t(name)
WHERE table_schema = current_schema AND starts_with(name, lower($1)) AND regexp_like(name, '^[a-z_][a-z0-9_]*\z')
ORDER BY 1 LIMIT 100`,
	otherWords: `-- completion
SELECT catalog_name FROM system.metadata.catalogs WHERE starts_with(catalog_name, lower($1)) ORDER BY 1 LIMIT 100`,
}

func (s *session) complete(prefix string) (choices []string) {
	known := s.tempWords
	if strings.HasPrefix(prefix, ".") {
		known = []string{".describe ", ".format ", ".help", ".quit", ".tables"}
	} else {
		choices = s.lookUp(s.dialect.likelyWords, prefix)
	}
	for _, word := range known {
		same := func(choice string) bool { return strings.EqualFold(choice, word) }
		if strings.HasPrefix(word, prefix) && !slices.ContainsFunc(choices, same) {
			choices = append(choices, word)
		}
	}
	if choices == nil {
		return s.lookUp(s.dialect.otherWords, prefix)
	}
	return choices
}

// lookUp runs a completion query outside the session, because a timeout in the session would
// roll back the user's transaction.
func (s *session) lookUp(sql, prefix string) (words []string) {
	var found struct{ Rows [][1]string }
	_ = json.Unmarshal(s.ownCall("execute_query", map[string]any{"sql": sql, "params": []string{prefix}}), &found)
	for _, row := range found.Rows {
		words = append(words, row[0])
	}
	return words
}
