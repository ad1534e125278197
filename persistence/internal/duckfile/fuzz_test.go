package duckfile

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func FuzzAHeaderIsRefusedOrHasTheLaterCheckpoint(f *testing.F) {
	f.Add([]byte("checksumDUCK"), []byte("checksum\x02"), []byte("checksum\x03"))
	path := filepath.Join(f.TempDir(), "db")
	f.Fuzz(func(t *testing.T, main, first, second []byte) {
		content := make([]byte, firstBlock)
		for i, header := range [][]byte{main, first, second} {
			copy(content[i*headerSize:(i+1)*headerSize], header)
		}
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		h, err := Inspect(path)
		later := max(u64(content[headerSize+iterationAt:]), u64(content[2*headerSize+iterationAt:]))
		if (err == nil) != bytes.HasPrefix(content[magicAt:], []byte("DUCK")) || (err == nil && h.Count != later) {
			t.Errorf("got %+v and %v", h, err)
		}
	})
}
