package engine

import (
	"fmt"
	"os"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/link"
)

// restore repeats on this engine what changed the last one.
func (db *instance) restore(c conn) {
	var failures []string
	for _, change := range db.config.Changes {
		if err := replay(c, change); err != nil {
			failures = append(failures, task.Redact(fmt.Sprintf("%s (%s)", change.SQL, firstLine(err.Error()))))
			continue
		}
		db.adopt(change)
		if change.Volatile {
			failures = append(failures, "the contents of "+change.SQL)
		}
	}
	if failures != nil {
		db.notRestored = "The engine was restarted and could not repeat: " + strings.Join(failures, "; ")
	}
}

func replay(c conn, change link.Change) error {
	if change.Key == lockKey {
		return nil
	}
	if change.File != "" {
		if _, err := os.Stat(change.File); err != nil {
			return err
		}
	}
	p, err := c.prepare(change.SQL)
	if err != nil {
		return err
	}
	defer p.close()
	if err := p.bind(change.Params); err != nil {
		return err
	}
	r, err := p.stream()
	if err != nil {
		return err
	}
	defer r.close()
	return r.drain()
}

// remember takes up a change, and has the daemon keep it for the next engine.
func (e *engine) remember(change *link.Change) {
	e.db.adopt(*change)
	e.send(link.Frame{Kind: link.Remember, Change: change})
}

func (db *instance) adopt(change link.Change) {
	switch {
	case change.Key == lockKey:
		db.settingsLocked = true
	case dependsOnCatalog(change.Session):
		db.sessionSQL = append(db.sessionSQL, change.Session)
	case change.Session != "":
		// A setting that DuckDB knows only globally fails here, and has reached
		// every connection already.
		trial := &session{conn: db.connect(), place: place{dir: db.config.Dir}}
		defer trial.close()
		if db.setUp(trial) == nil && trial.exec(change.Session) == nil {
			db.sessionSQL = append(db.sessionSQL, change.Session)
		}
	case change.SQL == "":
		db.writersOwn.Delete(change.Key)
	case change.ByWriter:
		db.writersOwn.Store(change.Key, true)
	}
}
