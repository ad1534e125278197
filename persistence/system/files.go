package system

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/shirou/gopsutil/v4/disk"
)

// Open opens a file for reading, as [OpenFile] does.
func Open(path string) (*os.File, error) { return OpenFile(path, os.O_RDONLY, 0) }

// ReadFile reads a whole file, which it opens as [OpenFile] does.
func ReadFile(path string) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var content bytes.Buffer
	if info, err := file.Stat(); err == nil {
		content.Grow(int(info.Size()) + bytes.MinRead)
	}
	_, err = content.ReadFrom(file)
	return content.Bytes(), err
}

// PathsIn returns the paths in a folder, in the order of their names. One that cannot be read has none.
func PathsIn(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		paths = append(paths, filepath.Join(dir, entry.Name()))
	}
	return paths
}

// SizeOf returns a file's size in bytes, or 0 if it is missing.
func SizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// Info describes a file at one moment. Its FileInfo stays valid for [os.SameFile] after the path has
// been given to another file, which that of [os.Stat] does not on Windows.
type Info struct {
	fs.FileInfo
	Inode uint64
	// Links counts the file's names.
	Links uint64
	// Changed is when the file or its attributes last changed, in nanoseconds. Setting its times does not set this
	// back.
	Changed int64
}

// Stamp differs once a path leads to another file, or that file has been written.
type Stamp struct {
	inode         uint64
	size, changed int64
}

// Changed is when the file last changed.
func (s Stamp) Changed() time.Time { return time.Unix(0, s.changed) }

// StampOf returns the zero Stamp for a missing file.
func StampOf(path string) Stamp {
	info, err := Stat(path)
	if err != nil {
		return Stamp{}
	}
	return Stamp{info.Inode, info.Size(), info.Changed}
}

// DiskSize is the size in bytes of the disk on which a path is or would be, or 0 if that is unknown.
func DiskSize(path string) int64 {
	for ; ; path = filepath.Dir(path) {
		if usage, err := disk.Usage(path); err == nil {
			return int64(usage.Total)
		} else if path == filepath.Dir(path) {
			return 0
		}
	}
}
