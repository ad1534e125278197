package undolog

import (
	"bytes"
	"errors"
	"io"
	"os"
	"testing"
)

func FuzzAChangeIsReadAsItWasWrittenOrCalledDamaged(f *testing.F) {
	f.Add([]byte("some rows"), uint(0), []byte(nil), false)
	f.Add([]byte("some rows"), uint(3), []byte{1}, false)
	f.Add([]byte("some rows"), uint(30), []byte(nil), true)
	f.Fuzz(func(t *testing.T, data []byte, at uint, noise []byte, cut bool) {
		const id, manifest = "0123456789abcdef0123456789abcdef", "what the rows mean"
		store := Open(t.TempDir(), 1<<30, false, new(Keys))
		store.survey.Do(store.takeStock)
		w := store.NewWriter(false)
		_, _ = w.Write(data) // Seal returns its error
		section := w.Cut()
		if err := w.Seal(id, []byte(manifest), Terms{}); err != nil {
			t.Fatal(err)
		}
		w.Commit(id)
		w.Close()

		stored, _ := os.ReadFile(store.path(id))
		damaged := bytes.Clone(stored)
		copy(damaged[at%uint(len(stored)):], noise)
		if cut {
			damaged = damaged[:at%uint(len(stored))]
		}
		if err := os.WriteFile(store.path(id), damaged, 0o600); err != nil {
			t.Fatal(err)
		}

		var read []byte
		r, err := store.Read(id)
		if err == nil {
			defer r.Close()
			read, err = io.ReadAll(r.Section(section))
		}
		switch {
		case errors.Is(err, ErrDamaged) && !bytes.Equal(damaged, stored):
		case err != nil:
			t.Fatal(err)
		case !bytes.Equal(read, data) || len(r.Manifests) != 1 || string(r.Manifests[0]) != manifest:
			t.Fatalf("read %q and %q", read, r.Manifests)
		}
	})
}
