package system

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A socket is a TCP port on the loopback address, to which any user can connect. The file at the
// socket's path, which only this user can read, holds the port and two secrets. The client sends one
// and the listener answers with the other, before either says anything else.
//
// The listener keeps the file locked. So no client dials a dead listener's port, which may be another program's by now.

// MaxSocketPath is the longest path of Windows.
const MaxSocketPath = 32000

// Refused is how connecting fails where nothing listens.
var Refused = Failure{windows.WSAECONNREFUSED}

// greetingWait is how long a client has to send its secret.
const greetingWait = 10 * time.Second

var socketMagic = [16]byte([]byte("duckherd socket\n"))

// socketFile is the content of a socket's file.
type socketFile struct {
	Magic            [16]byte
	Port             uint16
	Client, Listener greeting
}

// greeting is the first thing that each end sends.
type greeting struct {
	Secret [32]byte
	PID    uint32
}

type listener struct {
	tcp     *net.TCPListener
	file    *os.File
	content socketFile
}

// Listen opens a port, and writes its file.
func Listen(path string) (Listener, error) {
	tcp, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	l := &listener{tcp: tcp, content: socketFile{Magic: socketMagic, Port: uint16(tcp.Addr().(*net.TCPAddr).Port)}}
	l.content.Listener.PID = uint32(os.Getpid())
	_, _ = rand.Read(l.content.Client.Secret[:])
	_, _ = rand.Read(l.content.Listener.Secret[:])
	l.file, err = opening{
		access: windows.GENERIC_READ | windows.GENERIC_WRITE, share: shareAll, create: windows.CREATE_NEW,
		flags: NoFollow, security: forThisUser(),
	}.open(path)
	if err == nil {
		_, err = ownPermissions(l.file) // the disk may have dropped them
	}
	if err == nil {
		err = errors.Join(Lock(l.file), binary.Write(l.file, binary.LittleEndian, l.content))
	}
	if err != nil {
		if l.file != nil {
			_ = os.Remove(path)
		}
		_ = l.Close()
		return nil, err
	}
	return l, nil
}

func (l *listener) Close() error { return errors.Join(l.file.Close(), l.tcp.Close()) }

func (l *listener) Accept() (Conn, error) {
	tcp, err := l.tcp.AcceptTCP()
	if err != nil {
		return nil, err
	}
	c := &conn{tcp: tcp, Conn: tcp}
	c.greet = sync.OnceValue(func() (err error) {
		_ = tcp.SetDeadline(time.Now().Add(greetingWait))
		defer tcp.SetDeadline(time.Time{}) //nolint:errcheck // the next use reports a closed connection
		if c.pid, err = expect(tcp, l.content.Client); err != nil {
			return err
		}
		return binary.Write(tcp, binary.LittleEndian, l.content.Listener)
	})
	return c, nil
}

// expect reads the other end's greeting, and returns its pid.
func expect(from io.Reader, want greeting) (pid int, err error) {
	var got greeting
	if err := binary.Read(from, binary.LittleEndian, &got); err != nil {
		return 0, err
	}
	if subtle.ConstantTimeCompare(got.Secret[:], want.Secret[:]) != 1 {
		return 0, errors.New("the other end does not know the socket's secret")
	}
	return int(got.PID), nil
}

func readSocketFile(file *os.File) (content socketFile, ok bool) {
	return content, binary.Read(file, binary.LittleEndian, &content) == nil && content.Magic == socketMagic
}

// IsSocket reports whether [Listen] has written the file at a path.
func IsSocket(path string) bool {
	file, err := OpenFile(path, os.O_RDONLY|NoFollow, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	_, ok := readSocketFile(file)
	return ok
}

// Dial connects and sends the client's secret. The first read or write waits for the listener's, so that a
// frozen listener shows as it does on Unix.
func Dial(path string) (Conn, error) {
	content, err := findListener(path)
	if err != nil {
		return nil, err
	}
	tcp, err := net.DialTCP("tcp4", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(content.Port)})
	if Refused.Caused(err) {
		return nil, ErrNoListener
	} else if err != nil {
		return nil, err
	}
	// Closing then resets the connection. Only by that can the listener tell it from a half close.
	_ = tcp.SetLinger(0)
	content.Client.PID = uint32(os.Getpid())
	_ = binary.Write(tcp, binary.LittleEndian, content.Client) // the first read reports a broken connection
	return &conn{
		tcp: tcp, Conn: tcp, path: path, pid: int(content.Listener.PID),
		greet: sync.OnceValue(func() error {
			_, err := expect(tcp, content.Listener)
			return err
		}),
	}, nil
}

// findListener reads a socket's file, if it is this user's and its listener is alive.
func findListener(path string) (socketFile, error) {
	file, err := Open(path)
	if err != nil {
		if _, missing := Lstat(path); missing != nil || errors.Is(err, fs.ErrNotExist) { // it may be going
			err = ErrNoListener
		}
		return socketFile{}, err
	}
	defer file.Close()
	content, ok := readSocketFile(file)
	// A shared lock, so that two clients do not take each other for the listener.
	if !ok || !errors.Is(lockFile(file, windows.LOCKFILE_FAIL_IMMEDIATELY), ErrLocked) {
		return socketFile{}, ErrNoListener
	}
	_, err = ownPermissions(file)
	return content, err
}

type conn struct {
	net.Conn
	tcp *net.TCPConn
	// path is set at the end that dialled.
	path string
	pid  int
	// greet returns once the other end has proved that it knows its secret.
	greet func() error
	// ended is set once all input has been read.
	ended atomic.Bool
}

func (c *conn) Read(p []byte) (int, error) {
	if err := c.greet(); err != nil {
		return 0, err
	}
	n, err := c.tcp.Read(p)
	if errors.Is(err, io.EOF) {
		c.ended.Store(true)
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	if err := c.greet(); err != nil {
		return 0, err
	}
	return c.tcp.Write(p)
}

func (c *conn) Peer() (pid int, err error) {
	if c.path == "" {
		if err := c.greet(); err != nil {
			return 0, fmt.Errorf("it has not proved to be this user's: %w", err)
		}
	}
	return c.pid, nil
}

func (c *conn) RemoteAddr() net.Addr { return &net.UnixAddr{Name: c.path} }

func (c *conn) CloseWrite() error { return c.tcp.CloseWrite() }

// CloseRead closes both directions, as nothing less makes the other end's next write fail.
func (c *conn) CloseRead() error { return c.tcp.Close() }

func (c *conn) IsGone() bool {
	return control(c.tcp, func(fd uintptr) error {
		events := struct { // WSAPOLLFD
			socket        uintptr
			asked, result int16
		}{socket: fd, asked: pollWritable}
		_, _, _ = wsaPoll.Call(uintptr(unsafe.Pointer(&events)), 1, 0)
		if events.result&pollError != 0 {
			return net.ErrClosed
		}
		return nil
	}) != nil
}

const pollError, pollWritable = 0x1, 0x10

var wsaPoll = windows.NewLazySystemDLL("ws2_32.dll").NewProc("WSAPoll")

// KeptInput is false after a reset, at which Windows drops what has not been read. A process's death is one.
func (c *conn) KeptInput() bool { return c.ended.Load() }
