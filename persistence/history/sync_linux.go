package history

import (
	"os"
	"syscall"
)

// syncData leaves out the file's times, which would cost a second write.
func syncData(file *os.File) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	if controlErr := raw.Control(func(fd uintptr) { err = syscall.Fdatasync(int(fd)) }); controlErr != nil {
		return controlErr
	}
	return err
}
