package tools

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/disk"
)

const (
	// TableURI starts the URI of a table.
	TableURI = "duckherd://tables/"
	jsonType = "application/json"
	csvType  = "text/csv"

	// MaxResourceFile is the size of the largest file that can be a resource.
	MaxResourceFile = 16 << 20
	// maxListedTables is how many tables are listed as resources. Completion finds the rest.
	maxListedTables = 500
)

// Runner runs a request as a supervised call, and returns its result object.
type Runner func(op.Request) (json.RawMessage, error)

// Resource is something that a client can read by its URI, or a template of such URIs.
type Resource struct {
	URI         string `json:"uri,omitempty"`
	Template    string `json:"uriTemplate,omitempty"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	MimeType    string `json:"mimeType,omitempty"`
}

// DeclaredResource is a resource from a tools file. It has one of Text, File and SQL.
type DeclaredResource struct {
	Resource
	Text, File, SQL string
	SQLAt           Place
	// Roles, if set, are the only roles that may read it.
	Roles []identity.Role
}

// NotFound says why a caller has no resource at a URI.
type NotFound struct{ Why string }

func (n *NotFound) Error() string { return n.Why }

// contents is what a resource holds. Text is a pointer, since it may be empty.
type contents struct {
	URI      string  `json:"uri"`
	MimeType string  `json:"mimeType"`
	Text     *string `json:"text,omitempty"`
	Blob     []byte  `json:"blob,omitempty"`
}

func textContents(uri, mimeType, text string) json.RawMessage {
	return op.Marshal(contents{URI: uri, MimeType: mimeType, Text: &text})
}

func (s Settings) isAmong(roles []identity.Role) bool {
	return s.Role == "" || roles == nil || slices.Contains(roles, s.Role)
}

func (b *Box) declaredResources() []DeclaredResource {
	return slices.DeleteFunc(slices.Clone(b.file().Resources), func(r DeclaredResource) bool {
		return !b.isAmong(r.Roles)
	})
}

// Resources lists the declared resources, and then the tables if run can find them.
func (b *Box) Resources(run Runner) []Resource {
	list := []Resource{}
	for _, declared := range b.declaredResources() {
		list = append(list, declared.Resource)
	}
	if b.NoSQL || !b.Backend.Has(op.QuickCatalog) {
		return list
	}
	tables, _ := b.tableNames("", maxListedTables, run) // a host needs its list even while the database is away
	for _, table := range tables.Names {
		description := strings.TrimSpace(fmt.Sprintf("The %s's columns, statistics and first rows. %s", table.Kind,
			table.Comment))
		list = append(list, Resource{
			URI: TableURI + url.PathEscape(table.Name), Name: table.Name, Description: description, MimeType: jsonType,
		})
	}
	return list
}

// Templates lists the kinds of resource that are built in.
func (b *Box) Templates() []Resource {
	if b.NoSQL {
		return []Resource{}
	}
	templates := []Resource{
		{
			Template: TableURI + "{name}", Name: "table", MimeType: jsonType,
			Description: "A table or a view: its columns, keys, statistics and first rows.",
		},
		{
			Template: op.ExportURI + "{id}/{name}", Name: "export",
			Description: "A file that the tool export has written.",
		},
		{Template: op.ResultURI + "{id}", Name: "result", MimeType: jsonType,
			Description: "The first page of a kept result, by its resultId. Add ?offset=N for a later page."},
	}
	if b.KeepsNothing {
		return templates[:2]
	}
	return templates
}

func (b *Box) tableNames(typed string, limit int, run Runner) (names op.Names, err error) {
	result, err := run(b.request(op.CatalogRequest{Tool: op.ListNames, Name: typed, Limit: limit},
		identity.ScratchOnly))
	if err == nil {
		err = json.Unmarshal(result, &names)
	}
	return names, err
}

// Read returns the contents of a resource, each as JSON. The error is a
// [*NotFound] if there is none for this caller.
func (b *Box) Read(uri string, run Runner) ([]json.RawMessage, error) {
	var known []string
	for _, declared := range b.declaredResources() {
		known = append(known, declared.URI)
		if declared.URI == uri {
			return declared.read(b.Settings, run)
		}
	}
	operation, isBuiltIn := b.resourceAt(uri)
	if !isBuiltIn {
		for _, template := range b.Templates() {
			known = append(known, template.Template)
		}
		return nil, &NotFound{fmt.Sprintf("There is no resource %.200q.%s", uri, Suggest(uri, known))}
	}
	_, isDownload := operation.(op.Download)
	result, err := run(b.request(operation, identity.ScratchOnly))
	queryErr, _ := errors.AsType[*op.QueryError](err)
	switch {
	case queryErr != nil &&
		slices.Contains([]string{"CatalogException", op.UnknownResult, op.ExpiredResult}, queryErr.Type):
		return nil, &NotFound{queryErr.Message}
	case err != nil:
		return nil, err
	case isDownload:
		return []json.RawMessage{result}, nil
	}
	return []json.RawMessage{textContents(uri, jsonType, string(result))}, nil
}

// resourceAt returns the operation that reads a URI of one of the templates.
func (s Settings) resourceAt(uri string) (_ op.Operation, ok bool) {
	const maxURI = 4096
	if s.NoSQL || len(uri) > maxURI {
		return nil, false
	}
	if name, isTable := strings.CutPrefix(uri, TableURI); isTable {
		if unescaped, err := url.PathUnescape(name); err == nil { // some hosts put a name in as it is
			name = unescaped
		}
		return op.CatalogRequest{Tool: op.DescribeTable, Name: name}, name != ""
	}
	if rest, isExport := strings.CutPrefix(uri, op.ExportURI); isExport {
		id, _, _ := strings.Cut(rest, "/")
		return op.Download{Export: op.ID(id)}, id != ""
	}
	rest, isResult := strings.CutPrefix(uri, op.ResultURI)
	id, from, hasOffset := strings.Cut(rest, "?offset=")
	offset, err := strconv.ParseUint(from, 10, 63)
	return op.ReadResult{Result: op.ID(id), Offset: int64(offset)}, isResult && id != "" && (!hasOffset || err == nil)
}

func (r DeclaredResource) read(s Settings, run Runner) ([]json.RawMessage, error) {
	switch {
	case r.SQL != "":
		result, err := run(s.asAuthor().request(op.SQL{Text: r.SQL}, identity.ScratchOnly))
		if err != nil {
			return nil, err
		}
		return r.render(result), nil
	case r.File == "":
		return []json.RawMessage{textContents(r.URI, r.MimeType, r.Text)}, nil
	}
	content, err := disk.ReadWithin(r.File, MaxResourceFile)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the file of the resource %s cannot be read: %w", r.URI, err)
	case !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0:
		return []json.RawMessage{op.Marshal(contents{URI: r.URI, MimeType: r.MimeType, Blob: content})}, nil
	}
	return []json.RawMessage{textContents(r.URI, r.MimeType, strings.TrimPrefix(string(content), "\uFEFF"))}, nil
}

// render gives a result object the form of the resource's type: CSV, or the lines of
// its one column. Neither has room for a warning, which so follows as a text of its own.
func (r DeclaredResource) render(result json.RawMessage) []json.RawMessage {
	object := gjson.ParseBytes(result)
	cells := func(row gjson.Result) (texts []string) {
		for _, cell := range row.Array() {
			if cell.Type == gjson.String || cell.Type == gjson.Null {
				texts = append(texts, cell.Str)
			} else {
				texts = append(texts, cell.Raw)
			}
		}
		return texts
	}
	rows := [][]string{cells(object.Get("columns"))}
	for _, row := range object.Get("rows").Array() {
		rows = append(rows, cells(row))
	}

	var text strings.Builder
	switch {
	case r.MimeType == csvType:
		_ = csv.NewWriter(&text).WriteAll(rows) // a builder takes it all
	case r.MimeType == jsonType || len(rows[0]) != 1:
		return []json.RawMessage{textContents(r.URI, jsonType, string(result))}
	default:
		text.WriteString(strings.Join(slices.Concat(rows[1:]...), "\n"))
	}
	rendered := []json.RawMessage{textContents(r.URI, r.MimeType, text.String())}
	if warning := object.Get("warning").Str; warning != "" {
		rendered = append(rendered, textContents(r.URI+"#warning", "text/plain", warning))
	}
	return rendered
}
