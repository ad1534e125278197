package disk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/duckherd/duckherd/persistence/system"
)

// ReadWithin reads a regular file of at most limit bytes. Its errors leave it to the caller to name the file.
func ReadWithin(path string, limit int) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	file, err := system.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if len(content) > limit {
		return nil, fmt.Errorf("it is over the limit of %d MiB", limit>>20)
	}
	return content, err
}

// Stoppable returns a reader that fails once ctx has ended.
func Stoppable(ctx context.Context, from io.Reader) io.Reader { return stoppable{ctx, from} }

type stoppable struct {
	ctx context.Context
	io.Reader
}

func (s stoppable) Read(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.Reader.Read(p)
}
