package forward

import (
	"io/fs"
	"os"
	"runtime"
	"syscall"
)

// Stdin returns standard input, set up so that one thread serves both
// directions. Forwarding is all waiting, and waking a second thread for each
// line costs more than the line does.
func Stdin() *os.File {
	info, err := os.Stdin.Stat()
	if err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 { // a terminal is shared with the shell
		return os.Stdin
	}
	// One socket may serve as both, and then output would not block either.
	if out, err := os.Stdout.Stat(); err != nil || os.SameFile(info, out) || syscall.SetNonblock(syscall.Stdin, true) != nil {
		return os.Stdin
	}
	runtime.GOMAXPROCS(1)
	return os.NewFile(uintptr(syscall.Stdin), "stdin")
}
