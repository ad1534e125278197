package disk

import (
	"errors"
	"io"
	"os"

	"github.com/duckherd/duckherd/persistence/system"
)

// copyStep is how much is copied between two reports of progress.
const copyStep = 32 << 20

// Copy makes the file at path a copy of an open one, which it reads without moving its offset.
// Where the file system can, the two share their blocks. It stops if progress returns an error.
func Copy(path string, source *os.File, progress func(percent float64) error) (err error) {
	info, err := source.Stat()
	if err != nil {
		return err
	}
	file, err := system.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if system.Clone(file, source) == nil {
		return nil
	}
	for at := int64(0); at < info.Size() && err == nil; at += copyStep {
		if err = progress(100 * float64(at) / float64(info.Size())); err == nil {
			err = copyRange(file, source, at, min(copyStep, info.Size()-at))
		}
	}
	return err
}

func copyRange(to, from *os.File, at, length int64) error {
	done := system.CopyInKernel(to, from, at, length)
	if done == length {
		return nil
	}
	rest := io.NewSectionReader(from, at+done, length-done)
	_, err := io.CopyBuffer(io.NewOffsetWriter(to, at+done), rest, make([]byte, 1<<20))
	return err
}
