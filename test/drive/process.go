package drive

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// Build builds the duckherd of this checkout into dir, and returns its path.
func Build(dir string, flags ...string) (string, error) {
	binary := filepath.Join(dir, "duckherd")
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	args := append(append([]string{"build", "-o", binary}, flags...), "github.com/duckherd/duckherd/cmd/duckherd")
	if output, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build duckherd: %w\n%s", err, output)
	}
	return binary, nil
}

// Process is a server on standard input and output.
type Process struct {
	*Client
	Cmd *exec.Cmd
	// Stdin and Stdout are the host's ends of those streams.
	Stdin, Stdout io.Closer
	// Exited is closed once the process has been reaped.
	Exited <-chan struct{}
}

// Start starts a server as a host does.
func Start(cmd *exec.Cmd) (*Process, error) {
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	// Not StdoutPipe, which Wait would close under the last answers.
	stdout, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd.Stdout = theirs
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the status is in ProcessState
		close(exited)
	}()
	return &Process{
		Client: NewClient(closeAtEnd{stdout}, stdin), Cmd: cmd, Stdin: stdin, Stdout: stdout, Exited: exited,
	}, nil
}

type closeAtEnd struct{ io.ReadCloser }

func (r closeAtEnd) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if err != nil {
		_ = r.Close()
	}
	return n, err
}

// Kill ends the process and waits for it.
func (p *Process) Kill() {
	_ = p.Cmd.Process.Kill() // it may have exited already
	<-p.Exited
}
