package system

import (
	"context"
	"errors"
	"os"
	"time"
)

// ErrLocked says that a lock is held through another open file.
var ErrLocked = errors.New("it is locked")

// LockPath is [TryLockPath], but waits for the lock until ctx ends.
func LockPath(ctx context.Context, path string) (*os.File, error) {
	for pause := time.Millisecond; ; pause = min(2*pause, 10*time.Millisecond) {
		if lock, err := TryLockPath(path); !errors.Is(err, ErrLocked) {
			return lock, err
		}
		select {
		case <-ctx.Done():
			return nil, errors.Join(ErrLocked, ctx.Err())
		case <-time.After(pause):
		}
	}
}

// TryLockPath locks a folder, or a file that it creates if need be, until the result is closed. It
// fails with [ErrLocked] instead of waiting.
func TryLockPath(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return tryLockFolder(path)
	}
	return OpenLocked(path, os.O_RDONLY|os.O_CREATE)
}

// OpenLocked is [OpenFile] and then [TryLock]. A file that it creates is for this user alone.
func OpenLocked(path string, flag int) (*os.File, error) {
	file, err := OpenFile(path, flag, 0o600)
	if err != nil {
		return nil, err
	}
	if err := TryLock(file); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}
