package rowcode

import (
	"bytes"
	"testing"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck/ducktest"
)

func FuzzBytesAreRefusedOrMakeARowThatSurvivesARoundTrip(f *testing.F) {
	const query = `SELECT 7::INTEGER, 'longer than twelve bytes'::BLOB, [[1, NULL], [], NULL]::SMALLINT[][],
		[{a: 1.5::DOUBLE, b: ['x'::BLOB]}, NULL]::STRUCT(a DOUBLE, b BLOB[])[2], MAP {1::TINYINT: NULL::UUID}`
	c := ducktest.Connect(f, ducktest.Open(f, ":memory:"))
	chunk, err := c.NewChunk(query)
	if err != nil {
		f.Fatal(err)
	}
	defer chunk.Close()
	rows, err := c.Query(query)
	if err != nil || !rows.Next() {
		f.Fatal(err)
	}
	encode, _ := NewEncoder(rows, 0)
	specimen := encode(nil, 0)
	rows.Close()

	// again decodes a row and encodes it, or returns nil if it is refused.
	again := func(row []byte) []byte {
		chunk.Reset()
		decoder, _ := NewDecoder(chunk)
		if decoder.Set(0, row) != nil {
			return nil
		}
		decoder.Finish()
		chunk.SetSize(1)
		encode, _ := NewEncoder(chunk, 0)
		return encode(nil, 0)
	}
	if got := again(specimen); !bytes.Equal(got, specimen) {
		f.Fatalf("%x came back as %x", specimen, got)
	}
	f.Add(specimen)
	f.Fuzz(func(t *testing.T, row []byte) {
		if once := again(row); once != nil && !bytes.Equal(again(once), once) {
			t.Fatalf("%x came back as %x", once, again(once))
		}
	})
}
