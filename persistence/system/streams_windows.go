package system

import (
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// PollsPipes is false, as each read from a pipe holds a thread.
const PollsPipes = false

// NoReader is how writing to a pipe fails once nobody reads it.
var NoReader = Failure{windows.ERROR_NO_DATA, windows.ERROR_BROKEN_PIPE, windows.ERROR_PIPE_NOT_CONNECTED}

// PolledStdin returns nil.
func PolledStdin() *os.File { return nil }

// pipeState is FILE_PIPE_LOCAL_INFORMATION.
type pipeState struct {
	_        [5]uint32
	readable uint32
	_        [2]uint32
	state    uint32
	_        uint32
}

func pipeStateOf(pipe *os.File) (state pipeState, err error) {
	const filePipeLocalInformation = 24
	err = control(pipe, func(fd uintptr) error {
		return windows.NtQueryInformationFile(windows.Handle(fd), new(windows.IO_STATUS_BLOCK),
			(*byte)(unsafe.Pointer(&state)), uint32(unsafe.Sizeof(state)), filePipeLocalInformation)
	})
	return state, err
}

// AwaitNoReader asks again and again, as the writing end of a pipe has no event for it.
func AwaitNoReader() bool {
	const connected = 3
	for ; ; time.Sleep(100 * time.Millisecond) {
		pipe, err := pipeStateOf(os.Stdout)
		if err != nil || pipe.state != connected {
			return err == nil
		}
	}
}

// FailBackgroundReads has nothing to do, as no read suspends a process.
func FailBackgroundReads() {}

// EnableEscapes switches them on, as the classic console starts without.
func EnableEscapes(terminal *os.File) bool {
	var mode uint32
	console := windows.Handle(terminal.Fd())
	// For input the same bit means something else, and that has no screen buffer.
	return windows.GetConsoleScreenBufferInfo(console, new(windows.ConsoleScreenBufferInfo)) == nil &&
		windows.GetConsoleMode(console, &mode) == nil &&
		windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
