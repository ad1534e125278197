package stored

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"sync"

	"github.com/duckherd/duckherd/persistence/system"
)

// maxLineFileBytes is the size at which a [lineFile] is rotated.
const maxLineFileBytes = 16 << 20

// lineFile keeps the latest values that were appended to it, each as a line of JSON, in a folder
// of its own. It is not synced, and its errors are ignored, so any line may be missing.
type lineFile[T any] struct {
	dir string

	mu   sync.Mutex
	file *os.File
	size int64
}

func (f *lineFile[T]) paths() (older, newer string) {
	return filepath.Join(f.dir, "older"), filepath.Join(f.dir, "newer")
}

func (f *lineFile[T]) append(value T) {
	line, _ := json.Marshal(value) // it is only strings and numbers
	older, newer := f.paths()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file != nil && f.size > maxLineFileBytes {
		_ = f.file.Close()
		_ = system.Rename(newer, older)
		f.file = nil
	}
	if f.file == nil {
		_ = os.MkdirAll(f.dir, 0o700)
		file, err := system.OpenFile(newer, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return
		}
		f.file, f.size = file, 0
		if info, err := file.Stat(); err == nil {
			f.size = info.Size()
		}
	}
	written, _ := f.file.Write(append([]byte("\n"), line...)) // the newline ends a line that was cut short
	f.size += int64(written)
}

// read returns all values, oldest first.
func (f *lineFile[T]) read() (all []T) {
	older, newer := f.paths()
	for _, path := range []string{older, newer} {
		content, _ := system.ReadFile(path)
		for line := range bytes.Lines(content) {
			var value T
			if json.Unmarshal(line, &value) == nil {
				all = append(all, value)
			}
		}
	}
	return all
}
