package system

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Flags of [OpenFile]. No pipe has a name in a folder, so there is none to wait for.
const (
	NoFollow = windows.O_FILE_FLAG_OPEN_REPARSE_POINT
	NoWait   = 0
)

// Causes for which the use of a file fails.
var (
	DiskFull     = Failure{windows.ERROR_DISK_FULL, windows.ERROR_HANDLE_DISK_FULL, windows.ERROR_DISK_QUOTA_EXCEEDED}
	ReadOnlyDisk = Failure{windows.ERROR_WRITE_PROTECT}
	NotAFolder   = Failure{windows.ERROR_PATH_NOT_FOUND, windows.ERROR_DIRECTORY}

	ImpossibleName = Failure{windows.ERROR_INVALID_NAME}

	// inUse is how Windows refuses a file that another program has open, or that is about to be removed.
	inUse = Failure{windows.ERROR_SHARING_VIOLATION, windows.ERROR_ACCESS_DENIED}
)

const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE

// opening is the arguments of CreateFile.
type opening struct {
	access, share, create, flags uint32
	security                     *windows.SecurityAttributes
}

func (o opening) open(path string) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	var handle windows.Handle
	if err == nil {
		handle, err = windows.CreateFile(name, o.access, o.share, o.security, o.create, o.flags, 0)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

// openAny opens a file or a folder that exists.
func openAny(path string, access, flags uint32) (*os.File, error) {
	return opening{
		access: access, share: shareAll, create: windows.OPEN_EXISTING,
		flags: flags | windows.FILE_FLAG_BACKUP_SEMANTICS,
	}.open(path)
}

// OpenFile differs from [os.OpenFile] by FILE_SHARE_DELETE. A new file has the permissions of its folder.
func OpenFile(path string, flag int, _ fs.FileMode) (*os.File, error) {
	o := opening{
		access: windows.GENERIC_READ, share: shareAll, create: windows.OPEN_EXISTING, flags: uint32(flag & NoFollow),
	}
	switch {
	case flag&os.O_APPEND != 0:
		o.access |= windows.FILE_GENERIC_WRITE &^ windows.FILE_WRITE_DATA
	case flag&(os.O_WRONLY|os.O_RDWR) != 0:
		o.access |= windows.GENERIC_WRITE
	default:
		o.flags |= windows.FILE_FLAG_BACKUP_SEMANTICS // it may be a folder
	}
	switch {
	case flag&os.O_EXCL != 0:
		o.create, o.flags = windows.CREATE_NEW, o.flags|NoFollow
	case flag&os.O_CREATE != 0:
		o.create = windows.OPEN_ALWAYS
	}
	file, err := o.open(path)
	if err == nil && flag&os.O_TRUNC != 0 {
		if err := file.Truncate(0); err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
	return file, err
}

// Rename tries again for a moment while a file is in use, since virus scanners and indexers open each new one.
func Rename(from, to string) error {
	const patience = time.Second
	for pause, deadline := time.Millisecond, time.Now().Add(patience); ; pause *= 2 {
		err := os.Rename(from, to)
		if !inUse.Caused(err) || time.Now().After(deadline) {
			return err
		}
		if replaceOpenFile(from, to) == nil {
			return nil
		}
		time.Sleep(pause)
	}
}

// replaceOpenFile renames as POSIX does, which NTFS can. Go asks for that only within an [os.Root].
func replaceOpenFile(from, to string) error {
	if info, err := os.Lstat(to); err != nil || info.IsDir() {
		return fs.ErrInvalid
	}
	for dir := filepath.Dir(from); ; dir = filepath.Dir(dir) {
		target, err := filepath.Rel(dir, to)
		if err == nil && filepath.IsLocal(target) {
			root, err := os.OpenRoot(dir)
			if err != nil {
				return err
			}
			defer root.Close()
			source, _ := filepath.Rel(dir, from)
			return root.Rename(source, target)
		}
		if dir == filepath.Dir(dir) {
			return fs.ErrInvalid
		}
	}
}

// RemoveFolder removes an empty folder.
func RemoveFolder(path string) error {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return err
	}
	return windows.RemoveDirectory(name)
}

// Sync needs the right to write. A file system that cannot flush a folder writes it with its files.
func Sync(path string) error {
	file, err := openAny(path, windows.GENERIC_WRITE, 0)
	if err == nil {
		err = errors.Join(file.Sync(), file.Close())
	}
	cannot := Failure{
		windows.ERROR_INVALID_FUNCTION, windows.ERROR_NOT_SUPPORTED, windows.ERROR_INVALID_PARAMETER,
		windows.ERROR_ACCESS_DENIED, windows.ERROR_SHARING_VIOLATION,
	}
	if cannot.Caused(err) {
		if info, statErr := os.Stat(path); statErr == nil && info.IsDir() {
			return nil
		}
	}
	return err
}

// Clone fails, as NTFS cannot share blocks.
func Clone(_, _ *os.File) error { return errors.ErrUnsupported }

// Stat describes the file that a path leads to.
func Stat(path string) (Info, error) { return statAt(path, 0) }

// Lstat describes a final link itself.
func Lstat(path string) (Info, error) { return statAt(path, NoFollow) }

func statAt(path string, flags uint32) (Info, error) {
	file, err := openAny(path, windows.FILE_READ_ATTRIBUTES, flags)
	if err != nil {
		return Info{}, err
	}
	defer file.Close()
	return StatOpen(file)
}

// StatOpen describes an open file.
func StatOpen(file *os.File) (Info, error) {
	info, err := file.Stat()
	if err != nil || info.Mode()&(fs.ModeDevice|fs.ModeNamedPipe) != 0 {
		return Info{FileInfo: info}, err
	}
	var (
		identity windows.ByHandleFileInformation
		basic    struct { // FILE_BASIC_INFO
			_       [3]int64
			changed windows.Filetime
			_       int64
		}
	)
	err = control(file, func(fd uintptr) error {
		handle := windows.Handle(fd)
		return errors.Join(windows.GetFileInformationByHandle(handle, &identity), windows.GetFileInformationByHandleEx(
			handle, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic))))
	})
	changed := basic.changed.Nanoseconds()
	if basic.changed == (windows.Filetime{}) { // FAT keeps none
		changed = info.ModTime().UnixNano()
	}
	inode := uint64(identity.FileIndexHigh)<<32 | uint64(identity.FileIndexLow)
	return Info{info, inode, uint64(identity.NumberOfLinks), changed}, err
}

// Lock takes a lock that lasts until the file is closed.
func Lock(file *os.File) error { return lockFile(file, windows.LOCKFILE_EXCLUSIVE_LOCK) }

// TryLock fails with [ErrLocked] where Lock would wait.
func TryLock(file *os.File) error {
	return lockFile(file, windows.LOCKFILE_EXCLUSIVE_LOCK|windows.LOCKFILE_FAIL_IMMEDIATELY)
}

// lockFile locks one byte far past the end, since Windows lets nobody else read or write what is locked.
func lockFile(file *os.File, flags uint32) error {
	err := control(file, func(fd uintptr) error {
		return windows.LockFileEx(windows.Handle(fd), flags, 0, 1, 0, &windows.Overlapped{OffsetHigh: 1 << 30})
	})
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return ErrLocked
	}
	return err
}

// tryLockFolder holds a file in the folder, as a folder itself cannot be locked. That file goes with its holder.
func tryLockFolder(path string) (*os.File, error) {
	lock, err := opening{
		access: windows.GENERIC_WRITE, share: windows.FILE_SHARE_DELETE, create: windows.OPEN_ALWAYS,
		flags: windows.FILE_FLAG_DELETE_ON_CLOSE | windows.FILE_ATTRIBUTE_HIDDEN | NoFollow,
	}.open(filepath.Join(path, ".duckherd-lock"))
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return nil, ErrLocked
	}
	return lock, err
}

// OpenDatabase opens it for reading, which is all that DuckDB shares.
func OpenDatabase(path string, _ bool) (*os.File, error) { return Open(path) }

// KeepDatabaseLocked has nothing to do, as DuckDB's lock lasts as long as its own handle.
func KeepDatabaseLocked(*os.File, bool) {}

// InUseMessage is in the user's language, as DuckDB gives it.
func InUseMessage() string {
	const usersLanguage = 0x400
	text := make([]uint16, 512)
	_, _ = windows.FormatMessage(windows.FORMAT_MESSAGE_FROM_SYSTEM|windows.FORMAT_MESSAGE_IGNORE_INSERTS, 0,
		uint32(windows.ERROR_SHARING_VIOLATION), usersLanguage, text, nil) // without it the text stays empty
	return windows.UTF16ToString(text)
}

// CopyOwner does nothing: a new file gets the access rules of its folder.
func CopyOwner(*os.File, os.FileInfo) {}
