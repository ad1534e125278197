package session

import "github.com/duckherd/duckherd/persistence/link"

// backup serves [task.Query.Backup].
func (s *script) backup() error {
	return s.db.Backup(s.query.Backup, func(percent float64) error {
		if s.isStopped() {
			return errInterrupted
		}
		s.send(link.Frame{Kind: link.Progress, Percent: percent})
		return nil
	})
}
