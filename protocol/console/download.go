package console

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/protocol/wire"
)

// maxDownloads is how many of its latest exports a session can download.
const maxDownloads = 32

// download is a file that a session has exported. A link cannot send the
// session's key, so the ticket stands in for that.
type download struct{ ticket, path string }

// export calls the tool of that name, and adds a ticket for the file that it has made.
func (c *Console) export(r *request) (json.RawMessage, error) {
	result, err := r.tools("call", toolCall{"export", r.body})
	if err != nil {
		return nil, err
	}
	made := download{path: gjson.GetBytes(result, "structuredContent.path").Str}
	if made.path != "" {
		made.ticket = rand.Text()
		c.sessions.mu.Lock()
		defer c.sessions.mu.Unlock()
		kept := r.session.downloads
		r.session.downloads = append(kept[max(len(kept)+1-maxDownloads, 0):], made)
	}
	return wire.Marshal(struct {
		Result json.RawMessage `json:"result"`
		Ticket string          `json:"ticket"`
	}{result, made.ticket}), nil
}

// exported returns the path that a request's ticket stands for, or "".
func (c *Console) exported(r *http.Request) string {
	for _, s := range c.sessions.ofBrowser(r) {
		c.sessions.mu.Lock()
		downloads := slices.Clone(s.downloads)
		c.sessions.mu.Unlock()
		i := slices.IndexFunc(downloads, func(d download) bool { return d.ticket == r.PathValue("ticket") })
		if i < 0 {
			continue
		}
		if visit, err := c.enter(r.Context(), s.token); err == nil {
			visit.Close()
			return downloads[i].path
		}
	}
	return ""
}

func (c *Console) download(w http.ResponseWriter, r *http.Request) {
	// Neither a link nor a pipe that has taken the file's place is read.
	file, err := system.OpenFile(c.exported(r), os.O_RDONLY|system.NoFollow|system.NoWait, 0)
	var info os.FileInfo
	if err == nil {
		defer file.Close()
		info, err = file.Stat()
	}
	if err != nil || !info.Mode().IsRegular() {
		http.Error(w, "There is no such export. Export the rows again.", http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.FormatInt(info.Size(), 10))
	w.Header().Set("Content-Disposition",
		mime.FormatMediaType("attachment", map[string]string{"filename": filepath.Base(file.Name())}))
	for err == nil {
		// A closed connection shows in the copy.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeWait))
		_, err = io.CopyN(w, file, 1<<20)
	}
}
