// Package version tells one content of a file from another, and remembers what was found out about each.
package version

import (
	"errors"
	"time"

	"github.com/duckherd/duckherd/persistence/system"
)

// File is a regular file at one moment.
type File struct {
	// Name is as a statement would name it, and Path is where it is.
	Name, Path string
	Stamp
}

// Stamp differs between any two contents of a file.
type Stamp struct {
	Size int64

	inode    uint64
	modified int64
	// changed is the time of the inode's last change, which no program can set back.
	changed int64
}

// Of returns the stamp of the file at a path.
func Of(path string) (Stamp, error) {
	info, err := system.Stat(path)
	if err != nil {
		return Stamp{}, err
	}
	return Stamp{Size: info.Size(), inode: info.Inode, modified: info.ModTime().UnixNano(), changed: info.Changed}, nil
}

// With returns a stamp that changes whenever either of the two does.
func (s Stamp) With(other Stamp) Stamp {
	s.inode = ((s.inode*31+other.inode)*31+uint64(other.modified))*31 + uint64(other.changed)
	s.Size += other.Size
	s.modified = max(s.modified, other.modified)
	return s
}

// OfAll returns a stamp that changes whenever one of the files does.
func OfAll(files []File) Stamp {
	all := files[0].Stamp
	for _, f := range files[1:] {
		all = all.With(f.Stamp)
	}
	return all
}

// isSettled reports whether a further write would get another time. A file system's clock moves in steps.
func (s Stamp) isSettled() bool {
	step := 20 * time.Millisecond
	if s.modified%int64(time.Second) == 0 {
		step = 2 * time.Second
	}
	return time.Since(time.Unix(0, s.modified)).Abs() > step
}

// ErrChanged is a file that no longer fits its survey.
var ErrChanged = errors.New("another program wrote to it meanwhile: run the statement again")
