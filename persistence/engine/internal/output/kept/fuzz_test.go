package kept

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
)

func FuzzADamagedResultIsRefusedOrGivesItsOwnRows(f *testing.F) {
	const id, rows = "an id", "the packed rows"
	file, err := os.Create(filepath.Join(f.TempDir(), "result"))
	if err != nil {
		f.Fatal(err)
	}
	defer file.Close()
	w := newWriter(file, id, identity.Principal{})
	err = errors.Join(w.block(duck.Block{Rows: 7, Bytes: []byte(rows)}), w.finish(Head{Zone: Zone{TimeZone: "UTC"}}))
	sound, unread := os.ReadFile(file.Name())
	if err != nil || unread != nil {
		f.Fatal(err, unread)
	}
	f.Add(sound)
	f.Fuzz(func(t *testing.T, content []byte) {
		if _, err := file.WriteAt(content, 0); errors.Join(err, file.Truncate(int64(len(content)))) != nil {
			t.Fatal("the file cannot be written")
		}
		r, err := read(file, id)
		if err != nil {
			if bytes.Equal(content, sound) {
				t.Fatal(err)
			}
			return
		}
		_, end := r.start(1)
		packed, err := r.part(int64(firstBlock), end)
		if r.Rows() != 7 || r.Zone.TimeZone != "UTC" || (err == nil && string(packed) != rows) {
			t.Errorf("got %d rows of %q, and %+v", r.Rows(), packed, r.Head)
		}
	})
}
