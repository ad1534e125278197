package task

// Inquiry asks what data there is. The back end answers it in the place of
// running SQL, with the result object of the tool that it is named for.
type Inquiry struct {
	Tool string `json:"tool"`
	// Name is a table, a file or a folder, a pattern of names, or the words to search for.
	Name     string `json:"name,omitempty"`
	Database string `json:"database,omitempty"`
	Schema   string `json:"schema,omitempty"`
	// Limit is the most matches of a search, or zero for the default.
	Limit int `json:"limit,omitempty"`
}

// The tools that ask an [Inquiry].
const (
	ListDatabases = "list_databases"
	ListTables    = "list_tables"
	ListColumns   = "list_columns"
	Describe      = "describe"
	SearchCatalog = "search_catalog"
)
