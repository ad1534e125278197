package export

import (
	"encoding/json"
	"io"
	"os"

	"github.com/dustin/go-humanize"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/link"
	"github.com/duckherd/duckherd/persistence/system"
)

// maxContents is the size limit of an export that is sent to a client, since it goes in one message.
const maxContents = 32 << 20

// Contents returns an exported file as the contents of a resource. It fails if the file no longer has that size.
func Contents(uri, path string, format op.Format, size int64) ([]byte, error) {
	tooLarge := &op.QueryError{Type: "ResultTooLarge", Message: "The export is too large to send: the limit is " +
		humanize.IBytes(maxContents) + ". Read it at " + path + ", or export it in parts or as parquet."}
	if size > maxContents {
		return nil, tooLarge
	}
	content, err := readFile(path, size+1)
	if err != nil || int64(len(content)) != size {
		return nil, &op.QueryError{
			Type:    op.ExpiredResult,
			Message: "The export " + path + " has been removed or changed. Export the rows again.",
		}
	}
	contents := struct {
		URI      string `json:"uri"`
		MimeType string `json:"mimeType"`
		Text     string `json:"text,omitempty"`
		Blob     []byte `json:"blob,omitempty"`
	}{URI: uri, MimeType: MediaTypes[format], Blob: content}
	if format == op.CSV || format == op.JSON {
		contents.Text, contents.Blob = string(content), nil
	}
	encoded, err := json.Marshal(contents)
	if len(encoded) > link.MaxResult {
		return nil, tooLarge
	}
	return encoded, err
}

// readFile reads up to limit bytes. It does not follow a link or wait on a pipe, should one have replaced the file.
func readFile(path string, limit int64) ([]byte, error) {
	file, err := system.OpenFile(path, os.O_RDONLY|system.NoFollow|system.NoWait, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, 0, limit))
}
