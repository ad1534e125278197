package system

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestALockKeepsOutOtherLocksAndNoReader(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	must(t, os.WriteFile(file, []byte("rows"), 0o600))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, path := range []string{file, dir} {
		lock, err := TryLockPath(path)
		must(t, err)
		if _, err := LockPath(ended, path); !errors.Is(err, ErrLocked) {
			t.Errorf("a second lock of %s gave %v", path, err)
		}
		if content, err := ReadFile(file); string(content) != "rows" {
			t.Errorf("under the lock of %s, reading gave %q, %v", path, content, err)
		}
		must(t, lock.Close())
		lock, err = TryLockPath(path)
		must(t, errors.Join(err, lock.Close()))
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the locks have left %v", entries)
	}
}

func TestAnOpenFileCanBeRenamedAndRemoved(t *testing.T) {
	dir := t.TempDir()
	first, second := filepath.Join(dir, "first"), filepath.Join(dir, "second")
	file, err := OpenFile(first, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	must(t, err)
	before, err := Stat(first)
	must(t, errors.Join(err, Rename(first, second), os.WriteFile(first, nil, 0o600), Sync(first), Sync(dir)))
	stamp := StampOf(second)
	_, err = file.WriteString("more")
	must(t, err)
	moved, _ := Stat(second)
	replaced, _ := Stat(first)
	if moved.Inode != before.Inode || os.SameFile(before.FileInfo, replaced.FileInfo) || StampOf(second) == stamp {
		t.Errorf("the file was %+v, is %+v, and has in its place %+v", before, moved, replaced)
	}
	must(t, errors.Join(os.Remove(second), file.Close()))
	if StampOf(second) != (Stamp{}) || !errors.Is(RemoveFolder(dir), fs.ErrExist) || RemoveFolder(first) == nil {
		t.Error("the file is still there, or more than an empty folder was removed")
	}
}

func socketPath(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp(filepath.Dir(UserTemp()), "dh")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return filepath.Join(dir, "sock")
}

func TestAListenerTellsAHalfCloseFromAFullOne(t *testing.T) {
	path := socketPath(t)
	listener, err := Listen(path)
	must(t, err)
	client, err := Dial(path)
	must(t, err)
	server, err := listener.Accept()
	must(t, err)
	defer server.Close()
	for _, end := range []Conn{server, client} {
		if pid, err := end.Peer(); pid != os.Getpid() || err != nil {
			t.Fatalf("the peer is %d, %v", pid, err)
		}
	}
	_, err = io.WriteString(client, "question")
	must(t, errors.Join(err, client.CloseWrite()))
	if read, err := io.ReadAll(server); string(read) != "question" || err != nil || server.IsGone() {
		t.Fatalf("after a half close: read %q, %v; gone: %t", read, err, server.IsGone())
	}
	must(t, client.Close())
	for deadline := time.Now().Add(time.Minute); !server.IsGone(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("a full close is not noticed")
		}
	}

	must(t, listener.Close())
	if _, err := Dial(path); !errors.Is(err, ErrNoListener) || !IsSocket(path) {
		t.Errorf("the socket of a closed listener gave %v", err)
	}
}
