package link

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
)

// Ping has the engine report [task.EngineAlive], whatever its queries do.
func (p *Process) Ping() { p.send(Frame{Kind: Ping}) }

// Demote leaves a stuck query only the CPU that no other wants.
func (p *Process) Demote(id op.ID) {
	p.demoted.Store(true)
	p.send(Frame{Kind: Demote, ID: id})
}

// WALSize is the size in bytes of the logs of the database and of those in the work folder.
func (p *Process) WALSize() (size int64) {
	logs := []string{p.database + ".wal"}
	entries, _ := os.ReadDir(p.workDir) // a log that cannot be seen has no size
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".wal") {
			logs = append(logs, filepath.Join(p.workDir, entry.Name()))
		}
	}
	for _, log := range logs {
		if info, err := os.Stat(log); err == nil {
			size += info.Size()
		}
	}
	return size
}
