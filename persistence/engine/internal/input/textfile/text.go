// Package textfile opens a text file as UTF-8, whatever its compression and encoding,
// and keeps the copies that DuckDB reads in the place of files that it would misread.
package textfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/duckherd/duckherd/persistence/disk"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/delimited"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/readcall"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/version"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/system"
)

const byteOrderMark = "\ufeff"

// Text is a file as DuckDB can read it: itself if it is UTF-8, and else a copy.
type Text struct {
	version.File
	// Compression is DuckDB's name for that of the file.
	Compression string
	Copy        *Copy
	// Note says which encoding was assumed, if any was.
	Note string
}

// Location is the name by which DuckDB reads it.
func (t Text) Location() string {
	if t.Copy != nil {
		return readcall.EscapePattern(t.Copy.Path)
	}
	return readcall.EscapePattern(t.Name)
}

type readCloser struct {
	io.Reader
	close func() error
}

func (r readCloser) Close() error { return r.close() }

// Open opens the text from its start.
func (t Text) Open() (io.ReadCloser, error) {
	if t.Copy != nil {
		return system.Open(t.Copy.Path)
	}
	file, err := system.Open(t.Path)
	if err != nil {
		return nil, err
	}
	switch t.Compression {
	case "gzip":
		unpacked, err := gzip.NewReader(file)
		if err != nil {
			return nil, errors.Join(err, file.Close())
		}
		return readCloser{unpacked, file.Close}, nil
	case "zstd":
		unpacked, _ := zstd.NewReader(file) // only an option can fail it
		return readCloser{unpacked, func() error { unpacked.Close(); return file.Close() }}, nil
	}
	return file, nil
}

// Start returns the first bytes.
func (t Text) Start() []byte {
	file, err := t.Open()
	if err != nil {
		return nil
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 256))
	return start
}

// AsUTF8 gives a file's text to use, which returns [delimited.ErrNotUTF8] if it finds another encoding.
// Without a byte order mark or the option encoding, that is taken to be Windows-1252, as browsers do.
func (c Copier) AsUTF8(
	ctx context.Context, f version.File, given readcall.Options, use func(Text) error,
) (t Text, err error) {
	t = Text{File: f, Compression: given.Text("compression")}
	if t.Compression == "" || strings.HasPrefix(t.Compression, "auto") {
		t.Compression = map[string]string{".gz": "gzip", ".zst": "zstd"}[strings.ToLower(filepath.Ext(f.Name))]
	}
	label := strings.Replace(strings.ToLower(given.Text("encoding")), "latin-1", "latin1", 1) // DuckDB's spelling
	if label == "" || strings.HasPrefix(label, "utf") && strings.HasSuffix(label, "8") {
		if err := use(t); !errors.Is(err, delimited.ErrNotUTF8) && (err == nil || label == "") {
			return t, err
		}
	}
	if start := t.Start(); label == "" {
		label = "windows-1252"
		if bytes.HasPrefix(start, []byte("PK\x03\x04")) {
			return t, fmt.Errorf("it is a zip archive, as a workbook is, and no text. Read it with: read_xlsx(%s)",
				sqltext.Literal(f.Name))
		} else if !HasByteOrderMark(start) {
			t.Note = "It is not UTF-8, and was read as Windows-1252. If its letters are wrong, give encoding, " +
				"as in encoding = 'windows-1250'."
		}
	}
	from, err := htmlindex.Get(label)
	if err != nil {
		return t, fmt.Errorf("%s is no encoding of the WHATWG's list, such as windows-1250, shift_jis or utf-16le",
			sqltext.Literal(label))
	}
	if t.Copy, err = c.decode(ctx, t, from); err != nil {
		return t, err
	}
	return t, use(t)
}

// HasByteOrderMark reports whether the start of a text shows its encoding.
func HasByteOrderMark(start []byte) bool {
	marks := []string{byteOrderMark, "\xff\xfe", "\xfe\xff"}
	return slices.ContainsFunc(marks, func(mark string) bool { return bytes.HasPrefix(start, []byte(mark)) })
}

// decode copies a text as UTF-8. A byte order mark overrides the encoding, and is dropped.
func (c Copier) decode(ctx context.Context, t Text, from encoding.Encoding) (*Copy, error) {
	const buffer = 256 << 10
	return c.Write(t.Name, func(to io.Writer) error {
		file, err := t.Open()
		if err != nil {
			return err
		}
		defer file.Close()
		out := bufio.NewWriterSize(to, buffer)
		in := bufio.NewReaderSize(disk.Stoppable(ctx, file), buffer)
		var decoder transform.Transformer = from.NewDecoder()
		if _, isSingleByte := from.(*charmap.Charmap); isSingleByte {
			decoder = pastASCII{decoder}
		}
		_, err = io.Copy(struct{ io.Writer }{out}, transform.NewReader(in, unicode.BOMOverride(decoder)))
		return errors.Join(err, out.Flush())
	})
}

// pastASCII gives a decoder of single bytes only the stretches that are not ASCII, which makes it
// several times as quick.
type pastASCII struct{ transform.Transformer }

func (p pastASCII) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	const word, highBits = 8, 0x8080808080808080
	for nSrc < len(src) && err == nil {
		plain, room := 0, min(len(src)-nSrc, len(dst)-nDst)
		for plain+word <= room && binary.LittleEndian.Uint64(src[nSrc+plain:])&highBits == 0 {
			plain += word
		}
		copy(dst[nDst:], src[nSrc:nSrc+plain])
		nDst, nSrc = nDst+plain, nSrc+plain
		var written, read int
		written, read, err = p.Transformer.Transform(dst[nDst:], src[nSrc:min(nSrc+word, len(src))], atEOF)
		nDst, nSrc = nDst+written, nSrc+read
	}
	return nDst, nSrc, err
}
