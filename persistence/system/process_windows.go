package system

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
	_ "time/tzdata" // Windows has no files of time zones
	"unsafe"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/windows"
)

// BrowserCommand opens the link that is appended to it.
var BrowserCommand = []string{"rundll32", "url.dll,FileProtocolHandler"}

// linkVariable tells a child the handles of its link.
const linkVariable = "DUCKHERD_LINK"

// pipeLink is two pipes. A socket would not do, as Windows drops what a killed process has sent.
type pipeLink struct {
	in, out *os.File
	// theirs is the end from which the child reads. The parent keeps it, to see what the child has left unread.
	theirs *os.File
}

func (l pipeLink) Read(p []byte) (int, error)  { return l.in.Read(p) }
func (l pipeLink) Write(p []byte) (int, error) { return l.out.Write(p) }

// Close closes theirs first, which ends a write that is waiting for room.
func (l pipeLink) Close() error {
	_ = l.theirs.Close() // a child has none
	return errors.Join(l.out.Close(), l.in.Close())
}

func (l pipeLink) LeftUnread(error) bool {
	state, err := pipeStateOf(l.theirs)
	return err == nil && state.readable > 0
}

// childrensJob holds every child. Only this process has its handle, so its end kills them all.
var childrensJob = sync.OnceValues(func() (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE |
		windows.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION // instead of waiting for a person to close a dialog
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return job, err
})

// StartChild starts a process without a console, and puts it in a job that ends with this one.
// Should this one die before that, the child finds its link closed.
func StartChild(cmd *exec.Cmd) (Link, error) {
	job, err := childrensJob()
	if err != nil {
		return nil, err
	}
	var link pipeLink
	theirOut, inErr := newPipe(&link.in)
	link.out, err = newPipe(&link.theirs)
	defer theirOut.Close()
	if err = errors.Join(err, inErr); err == nil {
		in, out := link.theirs.Fd(), theirOut.Fd()
		cmd.Env = append(cmd.Environ(), fmt.Sprintf("%s=%d %d", linkVariable, in, out))
		cmd.SysProcAttr = &syscall.SysProcAttr{
			CreationFlags:              windows.DETACHED_PROCESS,
			AdditionalInheritedHandles: []syscall.Handle{syscall.Handle(in), syscall.Handle(out)},
		}
		err = cmd.Start()
	}
	if err == nil {
		err = addToJob(job, cmd)
	}
	if err != nil {
		_ = link.Close()
		return nil, err
	}
	return link, nil
}

// newPipe sets the end to read from, and returns the one to write to. The default buffer would be one page.
func newPipe(in **os.File) (out *os.File, err error) {
	var r, w windows.Handle
	inheritable := &windows.SecurityAttributes{InheritHandle: 1} // Go passes on only the handles that it is given
	inheritable.Length = uint32(unsafe.Sizeof(*inheritable))
	if err := windows.CreatePipe(&r, &w, inheritable, 256<<10); err != nil {
		return nil, err
	}
	*in = os.NewFile(uintptr(r), "link")
	return os.NewFile(uintptr(w), "link"), nil
}

func addToJob(job windows.Handle, cmd *exec.Cmd) (err error) {
	gone := cmd.Process.WithHandle(func(child uintptr) {
		err = windows.AssignProcessToJobObject(job, windows.Handle(child))
	})
	if err = errors.Join(err, gone); err != nil {
		_, _ = cmd.Process.Kill(), cmd.Wait()
	}
	return err
}

// ParentLink returns the child's end of the link.
func ParentLink() (Link, error) {
	var in, out uintptr
	if _, err := fmt.Sscan(os.Getenv(linkVariable), &in, &out); err != nil {
		return nil, errors.New("it has no link")
	}
	return pipeLink{in: os.NewFile(in, "link"), out: os.NewFile(out, "link")}, nil
}

// Detach starts a command without a console, and outside the job that a host may have put this process in.
// A job that forbids that ends the command with the host.
func Detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	err := windows.QueryInformationJobObject(0, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)), nil)
	if err == nil && limits.BasicLimitInformation.LimitFlags&windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK != 0 {
		cmd.SysProcAttr.CreationFlags |= windows.CREATE_BREAKAWAY_FROM_JOB
	}
}

// WasKilled goes by the status that Go, taskkill and Task Manager give, or that PowerShell does.
// A crash has the number of its exception.
func WasKilled(state *os.ProcessState) bool {
	return state.ExitCode() == 1 || int32(state.ExitCode()) == -1
}

// Exists reports whether a process still runs.
func Exists(pid int) bool {
	handle, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return false
	}
	defer windows.CloseHandle(handle) //nolint:errcheck // it was only waited on
	event, _ := windows.WaitForSingleObject(handle, 0)
	return event == uint32(windows.WAIT_TIMEOUT)
}

// KillCommand is what a person types to end a process by force.
func KillCommand(pid int) string { return fmt.Sprintf("taskkill /f /pid %d", pid) }

// CPUTime is how much this process has used, in steps of about 16 ms.
func CPUTime() time.Duration {
	var created, exited, kernel, user windows.Filetime
	_ = windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &kernel, &user) // our own cannot fail
	var never windows.Filetime
	return time.Duration(kernel.Nanoseconds() - never.Nanoseconds() + user.Nanoseconds() - never.Nanoseconds())
}

// Memory is a process's private bytes. Its working set would leave out what Windows has compressed or paged out.
func Memory(pid int) int64 {
	memory, err := (&process.Process{Pid: int32(pid)}).MemoryInfo()
	if err != nil {
		return 0
	}
	return int64(max(memory.RSS, memory.VMS))
}

// CurrentThread identifies the calling thread.
func CurrentThread() int { return int(windows.GetCurrentThreadId()) }

var setThreadPriority = windows.NewLazySystemDLL("kernel32.dll").NewProc("SetThreadPriority")

// DemoteThread gives a thread idle priority.
func DemoteThread(thread int) bool {
	handle, err := windows.OpenThread(windows.THREAD_SET_INFORMATION, false, uint32(thread))
	if err != nil {
		return false
	}
	defer windows.CloseHandle(handle) //nolint:errcheck // the priority stays
	idle := -15
	done, _, _ := setThreadPriority.Call(uintptr(handle), uintptr(idle))
	return done != 0
}
