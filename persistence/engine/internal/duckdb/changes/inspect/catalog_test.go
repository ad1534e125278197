package inspect

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck/ducktest"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

func TestASnapshotIsListedOnlyToWhoeverNamesIt(t *testing.T) {
	db, file := ducktest.Open(t, ":memory:"), sqltext.Literal(filepath.Join(t.TempDir(), "snapshot"))
	other := ducktest.Connect(t, db, "ATTACH "+file+" AS s; CREATE TABLE s.old (n INT)",
		"DETACH s", "ATTACH ':memory:' AS herd_state_own; CREATE TABLE herd_state_own.own (n INT)")
	comparing := ducktest.Connect(t, db, "BEGIN", "ATTACH "+file+" AS herd_state_0 (READ_ONLY)")
	names := func(listed Catalog, err error) (all []string) {
		if err != nil {
			t.Fatal(err)
		}
		for _, o := range listed {
			if name := o.Path.Last(); name != "main" {
				all = append(all, name)
			}
		}
		return all
	}
	unnamed := names(Conn{Conn: other, Instance: new(Instance)}.List(PlainObjects))
	named := names(Conn{Conn: comparing, Instance: new(Instance)}.List(PlainObjects, "herd_state_0"))
	if got := fmt.Sprint(unnamed, named); got != "[own] [own old]" {
		t.Errorf("got %s", got)
	}
}
