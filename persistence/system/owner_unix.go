//go:build unix

package system

import (
	"os"
	"syscall"
)

// CopyOwner gives a file the group and the owner of another, as far as this user may.
func CopyOwner(to *os.File, from os.FileInfo) {
	stat := from.Sys().(*syscall.Stat_t)
	_ = to.Chown(-1, int(stat.Gid))
	_ = to.Chown(int(stat.Uid), -1)
}
