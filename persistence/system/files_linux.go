package system

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const setDescriptorLock = unix.F_OFD_SETLK

func changeTime(stat *syscall.Stat_t) int64 { return stat.Ctim.Nano() }

// SyncData makes a file's content durable. It leaves out the file's times, which would cost a second write.
func SyncData(file *os.File) error {
	return control(file, func(fd uintptr) error { return unix.Fdatasync(int(fd)) })
}

// Clone makes an empty file a copy of another that shares its blocks, or fails.
func Clone(to, from *os.File) error { return unix.IoctlFileClone(int(to.Fd()), int(from.Fd())) }

// CopyInKernel copies as much as it can of a range to the same offset, and returns how much that was.
func CopyInKernel(to, from *os.File, at, length int64) (copied int64) {
	for copied < length {
		read, written := at+copied, at+copied
		n, err := unix.CopyFileRange(int(from.Fd()), &read, int(to.Fd()), &written, int(length-copied), 0)
		if err != nil || n == 0 { // as between two file systems
			break
		}
		copied += int64(n)
	}
	return copied
}
