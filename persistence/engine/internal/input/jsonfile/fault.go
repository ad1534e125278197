package jsonfile

import (
	"bytes"
	"io"
	"regexp"

	"github.com/duckherd/duckherd/persistence/engine/internal/input/version"
	"github.com/duckherd/duckherd/persistence/system"
)

// Fault names what keeps a file from being JSON, if that shows at its start or its end.
func Fault(f version.File) string {
	opened, err := system.Open(f.Path)
	if err != nil {
		return ""
	}
	defer opened.Close()
	part := func(from int64) []byte {
		content, _ := io.ReadAll(io.NewSectionReader(opened, from, 256)) // what cannot be read shows no fault
		return bytes.TrimSpace(bytes.TrimPrefix(content, []byte("\ufeff")))
	}
	start, end := part(0), part(max(f.Size-256, 0))
	for _, fault := range []struct {
		pattern string
		in      []byte
		cause   string
	}{
		{`^(//|/\*|#)`, start, "starts with a comment, which JSON does not allow. Remove it"},
		{"^```", start, "starts with a Markdown code fence. Remove its first and its last line"},
		{`,\s*[\]}]\s*[\]}]?$`, end, "has a comma after its last item, which JSON does not allow. Remove it"},
		{`^\[?\s*\{\s*'`, start, "has names in single quotes, as Python prints them. Save it with json.dump"},
		{`^\{.*\},\s*\n\{`, start, "has a comma after each object, but no array around them. Remove the commas"},
		{
			`^.?\x00`, start,
			"has NUL characters between its letters. If it is UTF-16, give encoding = 'utf-16le' or 'utf-16be'",
		},
	} {
		if regexp.MustCompile(fault.pattern).Match(fault.in) {
			return f.Name + " " + fault.cause + "."
		}
	}
	return ""
}
