package serve

import (
	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

func peerCredentials(fd int) (pid, uid int, err error) {
	credentials, err := unix.GetsockoptXucred(fd, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return 0, 0, err
	}
	pid, err = unix.GetsockoptInt(fd, unix.SOL_LOCAL, unix.LOCAL_PEERPID)
	return pid, int(credentials.Uid), err
}

// workingDir returns the working directory of one of this user's processes.
func workingDir(pid int) (string, error) { return (&process.Process{Pid: int32(pid)}).Cwd() }
