package activity

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/system"
)

// Log adds to a file of activity. It is safe for concurrent use.
type Log struct {
	path string

	mu sync.Mutex
	// noted has the lines that need not be written again.
	noted map[string]bool
}

// NewLog returns the log in a file, which is made when it is first written.
func NewLog(path string) *Log { return &Log{path: path, noted: map[string]bool{}} }

// NamesRead returns the last part of each name that a statement uses as a table or calls, folded.
func NamesRead(s sqltext.Statement) (names []string) {
	for i := range s.Len() {
		if sqltext.IsName(s.Token(i)) && (s.Is(i+1, "(") || s.StandsAsTable(i)) {
			name, _ := s.QualifiedName(i)
			names = append(names, sqltext.Fold(stored.Path(name).Last()))
		}
	}
	if s.Is(s.Body, "update", "delete", "merge", "alter") { // which work from the rows that they find
		for _, name := range s.Targets() {
			names = append(names, sqltext.Fold(stored.Path(name).Last()))
		}
	}
	return names
}

// Reads notes the names that a statement reads from.
func (l *Log) Reads(s sqltext.Statement) {
	var facts []fact
	for _, name := range NamesRead(s) {
		facts = append(facts, fact{Read: name, ReadAny: name == "query" || name == "query_table"})
	}
	_ = l.append(facts, false) // it serves only as advice
}

// Writes durably notes what some steps did to a database. isWhole says that they hold all that was written.
func (l *Log) Writes(steps []stored.Step, database string, isWhole bool) error {
	var facts []fact
	if !isWhole {
		facts = append(facts, fact{Unknown: true})
	}
	for _, s := range steps {
		if !strings.EqualFold(s.Database.Name, database) {
			continue
		}
		if s.Rows != nil && s.Rows.Path != nil {
			facts = append(facts, fact{Wrote: s.Rows.Path[1:]})
		}
		for _, e := range s.Objects {
			facts = append(append(facts, fact{Defined: true}), factsOf(e)...)
		}
	}
	return l.append(facts, true)
}

func factsOf(e stored.Edit) (facts []fact) {
	if e.Object().Kind != stored.TableKind || e.OnlyComments() {
		return nil
	}
	for _, o := range e.Sides() {
		facts = append(facts, fact{Wrote: o.Path[1:]})
	}
	before, after := e.Before, e.After
	switch {
	case after == nil:
	case before == nil || (e.Change != nil && e.Change.Action == op.Replace):
		facts = append(facts, fact{Rebuilt: after.Path[1:]})
	case before.Path.Key() != after.Path.Key():
		facts = append(facts, fact{Renamed: &rename{Table: before.Path[1:], To: after.Path.Last()}})
	case e.InPlace && before.Rows != nil && !e.AddsColumn():
		for i, column := range after.Rows.Columns {
			if was := before.Rows.Columns[i].Name; was != column.Name {
				facts = append(facts, fact{Renamed: &rename{Table: after.Path[1:], Column: was, To: column.Name}})
			}
		}
	}
	return facts
}

func (l *Log) append(facts []fact, durably bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var lines []byte
	added := map[string]bool{}
	for _, f := range facts {
		line, _ := json.Marshal(f) // it is only strings
		if f.Renamed != nil || (!l.noted[string(line)] && !added[string(line)]) {
			added[string(line)] = true
			lines = append(append(lines, '\n'), line...) // the newline ends a line that was cut short
		}
	}
	if lines == nil {
		return nil
	}
	file, err := system.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(lines)
	if err == nil && durably {
		err = errors.Join(file.Sync(), system.Sync(filepath.Dir(l.path)))
	}
	if err = errors.Join(err, file.Close()); err == nil {
		maps.Copy(l.noted, added)
	}
	return err
}
