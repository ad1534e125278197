package op

import (
	"fmt"
	"strings"
)

// CatalogRequest asks what data there is. The answer is the result object of the tool that it names.
type CatalogRequest struct {
	Tool string `json:"tool"`
	// Name is a table, a file or a folder, a pattern of names, or the words to search for.
	Name     string `json:"name,omitempty"`
	Database string `json:"database,omitempty"`
	Schema   string `json:"schema,omitempty"`
	// Limit is the most matches of a search, or zero for the default.
	Limit int `json:"limit,omitempty"`
}

func (c CatalogRequest) String() string {
	switch c.Tool {
	case ListNames:
		return "-- the names of tables"
	case DescribeTable:
		return fmt.Sprintf("-- the resource of the table %q", c.Name)
	}
	return strings.TrimSpace("-- " + c.Tool + " " + c.Name)
}

func (c CatalogRequest) isRecorded() bool { return c.Tool != ListNames }

// The tools that make a [CatalogRequest].
const (
	ListDatabases = "list_databases"
	ListTables    = "list_tables"
	ListColumns   = "list_columns"
	Describe      = "describe"
	SearchCatalog = "search_catalog"
)

// The requests behind resources, which are no tools.
const (
	// DescribeTable is [Describe] of nothing but a table or a view.
	DescribeTable = "describe_table"
	// ListNames is answered with the [Names] that fit Name. A host asks it unbidden,
	// and for each key that its user types, so it has no place in the history.
	ListNames = "list_names"
)

// Names is the first of the tables and views that were found, and their Total.
type Names struct {
	Names []Name `json:"names"`
	Total int    `json:"total"`
}

// Name is the shortest by which [DescribeTable] finds a table or a view.
type Name struct {
	Name    string `json:"name"`
	Kind    string `json:"kind"`
	Comment string `json:"comment,omitempty"`
}
