package system

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// setDescriptorLock is F_OFD_SETLK, which x/sys does not name for macOS.
const setDescriptorLock = 90

func changeTime(stat *syscall.Stat_t) int64 { return stat.Ctimespec.Nano() }

// Clone gives the copy's name to a clone, as APFS cannot clone into a file that exists.
func Clone(to, from *os.File) error {
	info, err := to.Stat()
	if err != nil {
		return err
	}
	draft := to.Name() + ".clone"
	if err := unix.Fclonefileat(int(from.Fd()), unix.AT_FDCWD, draft, 0); err != nil {
		return err
	}
	defer os.Remove(draft)
	if err := os.Chmod(draft, info.Mode().Perm()); err != nil { // a clone of a read-only file is read-only
		return err
	}
	return os.Rename(draft, to.Name())
}
