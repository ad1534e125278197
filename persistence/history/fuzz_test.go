package history

import (
	"bytes"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"testing"
)

func FuzzASummaryIsPassedOverOrCanBeSearched(f *testing.F) {
	f.Add(uint32(1), make([]byte, rowSize+2*idSize))
	g := segment{path: filepath.Join(f.TempDir(), "a")}
	f.Fuzz(func(t *testing.T, shapes uint32, rest []byte) {
		content := append(order.AppendUint32(make([]byte, summaryHead-4), shapes), rest...)
		order.PutUint32(content, crc32.ChecksumIEEE(content[crc32.Size:]))
		if err := errors.Join(os.WriteFile(g.index(), nil, 0o600),
			os.WriteFile(g.summaryPath(), content, 0o600)); err != nil {
			t.Fatal(err)
		}
		s, ok := g.readSummary(new(bytes.Buffer))
		s.hasID(7, 0xff)
		if ok != (int(shapes)*rowSize <= len(rest)) ||
			withShape(func(*row) bool { return true })(s) != (ok && shapes > 0) {
			t.Errorf("%d shapes in %d bytes gave %t and %+v", shapes, len(rest), ok, s)
		}
	})
}
