package op

import "fmt"

// Output says where rows go. At most one field is set, and with none they go straight into the answer.
type Output struct {
	// Keep stores all the rows, and answers with their first page.
	Keep   bool    `json:"keep,omitempty"`
	Export *Export `json:"export,omitempty"`
	Chart  *Chart  `json:"chart,omitempty"`
}

// Converts reports whether the rows become a file or a picture.
func (o Output) Converts() bool { return o.Export != nil || o.Chart != nil }

// ReadResult answers with the page of a kept result that starts at Offset, or converts all of it.
type ReadResult struct {
	Result ID     `json:"result"`
	Offset int64  `json:"offset,omitempty"`
	Output Output `json:"output,omitzero"`
}

// String has too little of the id to serve as one.
func (r ReadResult) String() string {
	if r.Output.Converts() {
		return fmt.Sprintf("-- the kept result %.8q…", r.Result)
	}
	return fmt.Sprintf("-- rows from %d of the kept result %.8q…", r.Offset, r.Result)
}

// Download answers with the file of an export, as the contents of a resource.
type Download struct {
	Export ID `json:"export"`
}

func (d Download) String() string { return fmt.Sprintf("-- the export %.8q…", d.Export) }

// Format is a kind of file that rows can be exported to, and the ending of its name.
type Format string

// The formats.
const (
	CSV     Format = "csv"
	Parquet Format = "parquet"
	JSON    Format = "json"
	XLSX    Format = "xlsx"
)

// Export asks for rows as a new file. Each field may be empty.
type Export struct {
	Format Format `json:"format,omitempty"`
	Name   string `json:"name,omitempty"`
	// BOM starts a CSV file with a byte order mark, without which Excel does not take it for UTF-8.
	BOM bool `json:"bom,omitempty"`
}

// ChartKind is a way to draw rows.
type ChartKind string

// The kinds of chart.
const (
	Bar     ChartKind = "bar"
	Line    ChartKind = "line"
	Area    ChartKind = "area"
	Scatter ChartKind = "scatter"
	Pie     ChartKind = "pie"
)

// Chart asks for rows as a picture. X, Y and Color name columns, and what is
// empty is chosen from the columns' types.
type Chart struct {
	Kind  ChartKind `json:"kind,omitempty"`
	X     string    `json:"x,omitempty"`
	Y     string    `json:"y,omitempty"`
	Color string    `json:"color,omitempty"`
	Title string    `json:"title,omitempty"`
}

// The starts of the URIs of kept results and exports. An id follows, and for an export its name.
const (
	ResultURI = "duckherd://results/"
	ExportURI = "duckherd://exports/"
)

// The types of the mistakes about the handle of a kept result or an export.
const (
	UnknownResult = "UnknownResult"
	// ExpiredResult says that it has outlived its time, or has given way to newer ones.
	ExpiredResult = "ExpiredResult"
)
