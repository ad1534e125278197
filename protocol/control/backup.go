package control

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// Backup asks for a copy of the database.
type Backup struct {
	op.Backup
	Timeout time.Duration `json:"timeout_ns"`
}

// Backup returns once the draft holds the database. It runs as an ordinary call, and is cancelled if ctx ends.
func (s Service) Backup(ctx context.Context, backup Backup) (done struct{}, _ error) {
	if !s.Caller.IsLocal() || !filepath.IsAbs(backup.Draft) {
		return done, errors.New("a backup is only for a local client, and needs an absolute path")
	}
	record := s.run(ctx, "backup", backup.Timeout, s.request(backup.Backup))
	if record.End.Reason == task.Timeout {
		return done, errors.New("the backup was stopped at its deadline of " + backup.Timeout.String() +
			": raise --max-timeout")
	}
	return done, failureOf(record)
}

// Backup has the daemon copy its database. Closing the connection cancels it.
func (c Client) Backup(ctx context.Context, backup Backup) error {
	_, err := call[struct{}](ctx, c, "backup", backup)
	return err
}
