package activity

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
)

func FuzzDamageNeverHidesAWrite(f *testing.F) {
	f.Add([]byte(`{"Renamed":{"Table":["main","t"],"To":"u"}}`+"\n"+`{"Rebuilt":["main","u"]}`+"\n"),
		[]byte(`{"Read":"t"`))
	f.Add([]byte(`{"Renamed":{"To":"u"}}`+"\n"), []byte{})
	f.Fuzz(func(t *testing.T, before, after []byte) {
		path, table := filepath.Join(t.TempDir(), "activity"), stored.Path{"db", "main", "t"}
		if err := os.WriteFile(path, slices.Concat(before, []byte(`{"Wrote":["main","t"]}`), after),
			0o600); err != nil {
			t.Fatal(err)
		}
		a := Load(path)
		a.Follow(0, table, "c")
		isOwnLine := len(before) == 0 || bytes.HasSuffix(before, []byte("\n"))
		if isOwnLine && !a.MayHaveWritten(table) {
			t.Errorf("the write is lost in %+v", a)
		}
	})
}
