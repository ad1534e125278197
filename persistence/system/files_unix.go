//go:build unix

package system

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Flags of [OpenFile]. With NoFollow it opens nothing through a final link, and with NoWait it does not wait for a
// pipe.
const (
	NoFollow = unix.O_NOFOLLOW
	NoWait   = unix.O_NONBLOCK
)

// Causes for which the use of a file fails.
var (
	DiskFull     = Failure{unix.ENOSPC, unix.EDQUOT}
	ReadOnlyDisk = Failure{unix.EROFS}
	NotAFolder   = Failure{unix.ENOTDIR}
	// ImpossibleName is a name that no file can have, as one with a wildcard on Windows.
	ImpossibleName = Failure{}
)

// OpenFile is [os.OpenFile], but on every system the file can be renamed, replaced or removed while it is open.
func OpenFile(path string, flag int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(path, flag, perm)
}

// Rename is [os.Rename], but on every system it replaces a file that is open.
func Rename(from, to string) error { return os.Rename(from, to) }

// RemoveFolder removes an empty folder, and never a file. For one that is not empty it fails with [fs.ErrExist].
func RemoveFolder(path string) error { return unix.Rmdir(path) }

// Sync makes a file or a folder durable. A new or renamed file needs that of its folder too.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Stat describes the file that a path leads to.
func Stat(path string) (Info, error) { return infoOf(os.Stat(path)) }

// Lstat is Stat, but describes a final link itself.
func Lstat(path string) (Info, error) { return infoOf(os.Lstat(path)) }

// StatOpen describes an open file.
func StatOpen(file *os.File) (Info, error) { return infoOf(file.Stat()) }

func infoOf(info fs.FileInfo, err error) (Info, error) {
	if err != nil {
		return Info{}, err
	}
	stat := info.Sys().(*syscall.Stat_t)
	return Info{info, stat.Ino, uint64(stat.Nlink), changeTime(stat)}, nil //nolint:unconvert // its type differs
}

// Lock takes a lock that lasts until the file is closed, or the process is dead. It hinders no read or write.
func Lock(file *os.File) error { return flock(file, unix.LOCK_EX) }

// TryLock is Lock, but fails with [ErrLocked] where that would wait.
func TryLock(file *os.File) error { return flock(file, unix.LOCK_EX|unix.LOCK_NB) }

func flock(file *os.File, how int) error {
	err := control(file, func(fd uintptr) error { return unix.Flock(int(fd), how) })
	if errors.Is(err, unix.EWOULDBLOCK) {
		return ErrLocked
	}
	return err
}

func tryLockFolder(path string) (*os.File, error) { return OpenLocked(path, os.O_RDONLY) }

// OpenDatabase opens a file that DuckDB has open in this process, for reading and for [KeepDatabaseLocked].
func OpenDatabase(path string, readOnly bool) (*os.File, error) {
	if readOnly {
		return os.Open(path)
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}

// KeepDatabaseLocked adds a lock that reading the file cannot drop. DuckDB's own is a POSIX lock, which a
// process loses when it closes any descriptor of the file, as read_blob does. So one byte far past
// the end is locked by this descriptor alone.
func KeepDatabaseLocked(file *os.File, readOnly bool) {
	lock := unix.Flock_t{Type: unix.F_UNLCK, Whence: io.SeekStart, Start: 1 << 62, Len: 1}
	_ = unix.FcntlFlock(file.Fd(), unix.F_SETLK, &lock)
	lock.Type = unix.F_WRLCK
	if readOnly {
		lock.Type = unix.F_RDLCK
	}
	_ = unix.FcntlFlock(file.Fd(), setDescriptorLock, &lock) // if this fails, DuckDB's lock still holds
}

// MakePrivateFolder makes a folder if need be, and closes it to other users. It refuses one that is not this user's.
func MakePrivateFolder(path string) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	for _, stat := range []func(string) (os.FileInfo, error){os.Lstat, os.Stat} {
		info, err := stat(path)
		if err != nil {
			return err
		}
		owner := int(info.Sys().(*syscall.Stat_t).Uid)
		// a symbolic link that root owns is safe to follow
		trusted := owner == os.Getuid() || (owner == 0 && !info.IsDir())
		if !trusted || info.Mode()&os.ModeSticky != 0 {
			return fmt.Errorf("%s belongs to another user, or to all", path)
		}
	}
	return os.Chmod(path, 0o700)
}

// InUseMessage is how the system words its refusal to open a file that another program has open. Only Windows refuses.
func InUseMessage() string { return "" }

// CopyOwner gives a file the group and the owner of another, as far as this user may.
func CopyOwner(to *os.File, from os.FileInfo) {
	stat := from.Sys().(*syscall.Stat_t)
	_ = to.Chown(-1, int(stat.Gid))
	_ = to.Chown(int(stat.Uid), -1)
}
