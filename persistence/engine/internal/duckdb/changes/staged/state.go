package staged

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/system"
)

// StateOf describes what is at a path. If that is a file, it copies the file to content. stopped is
// asked between blocks whether to give up.
func StateOf(path string, content io.Writer, stopped func() error) (state stored.FileState, err error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return state, nil
	case err != nil:
		return state, err
	case info.IsDir():
		return stored.FileState{Folder: true}, nil
	case info.Mode()&fs.ModeSymlink != 0:
		state.Link, err = os.Readlink(path)
		return state, err
	case !info.Mode().IsRegular():
		return state, fmt.Errorf("%s is no plain file", path)
	}
	file, err := system.Open(path)
	if err != nil {
		return state, err
	}
	defer file.Close()
	hash := xxh3.New()
	err = Copy(io.MultiWriter(hash, content), file, stopped)
	return stored.FileState{
		Hash: fmt.Sprintf("%x", hash.Sum128().Bytes()), Mode: info.Mode().Perm(), Size: info.Size(), Head: headOf(file),
	}, err
}

// Copy is [io.Copy] that gives up when stopped returns an error.
func Copy(to io.Writer, from io.Reader, stopped func() error) error {
	for stopped() == nil {
		if _, err := io.CopyN(to, from, 8<<20); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return stopped()
}

// headOf returns the first lines of a file, unless it holds something other than text.
func headOf(file io.ReaderAt) string {
	const size, lines = 1 << 10, 3
	start := make([]byte, size)
	n, _ := file.ReadAt(start, 0) // it may be shorter
	if !strings.HasPrefix(http.DetectContentType(start[:n]), "text/") {
		return ""
	}
	first := strings.SplitAfterN(string(start[:n]), "\n", lines+1)
	return strings.ToValidUTF8(strings.Join(first[:min(len(first), lines)], ""), "\uFFFD")
}
