package undolog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/system"
)

// ErrDamaged says that a change is not as it was written.
var ErrDamaged = errors.New("it is damaged")

var frameKinds = []byte{dataFrame, manifestFrame, encryptedFrame, keyFrame}

// Reader reads one change. Dropping the change from the store does not disturb it.
type Reader struct {
	file *os.File
	// Manifests has that of each commit, in order.
	Manifests [][]byte
	// ends has the offset after each manifest.
	ends []int64
	// keys opens the key frames, and commitKeys are what they held, in order.
	keys       *Keys
	commitKeys []storedKey
}

// Read opens a change, and reads the manifests of its commits. Its error is [os.ErrNotExist] if there is no
// such change.
func (s *Store) Read(id op.ID) (*Reader, error) {
	file, err := system.Open(s.path(id))
	if err != nil {
		return nil, err
	}
	r := &Reader{file: file, keys: s.keys}
	if err := r.findManifests(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Reader) findManifests() error {
	info, err := r.file.Stat()
	if err != nil {
		return err
	}
	var header [headerSize]byte
	for at := int64(0); at < info.Size(); {
		_, err := r.file.ReadAt(header[:], at)
		frame := Section{at, at + headerSize + int64(binary.BigEndian.Uint32(header[1:]))}
		if err != nil || frame.End > info.Size() || !slices.Contains(frameKinds, header[0]) {
			return damagedAt(at)
		}
		if header[0] == keyFrame {
			if err := r.readKey(frame); err != nil {
				return err
			}
		}
		at = frame.End
		if header[0] == manifestFrame {
			manifest, err := io.ReadAll(r.Section(frame))
			if err != nil {
				return err
			}
			r.Manifests, r.ends = append(r.Manifests, manifest), append(r.ends, at)
		}
	}
	if header[0] != manifestFrame {
		return damagedAt(info.Size())
	}
	return nil
}

func damagedAt(offset int64) error { return fmt.Errorf("%w at byte %d", ErrDamaged, offset) }

// Section reads some data. It yields no byte of a frame whose checksum is wrong.
func (r *Reader) Section(section Section) io.Reader {
	return &frames{of: r, packed: io.NewSectionReader(r.file, section.Start, section.End-section.Start), left: section}
}

// Close closes the file.
func (r *Reader) Close() { _ = r.file.Close() }

// frames unpacks the frames of a section.
type frames struct {
	of     *Reader
	packed io.Reader
	left   Section
	plain  bytes.Reader
}

func (f *frames) Read(into []byte) (int, error) {
	if f.plain.Len() == 0 && f.left.Start < f.left.End {
		plain, err := f.unpack()
		if err != nil {
			return 0, err
		}
		f.plain.Reset(plain)
	}
	return f.plain.Read(into)
}

func (f *frames) unpack() ([]byte, error) {
	var header [headerSize]byte
	_, err := io.ReadFull(f.packed, header[:])
	size := int64(binary.BigEndian.Uint32(header[1:]))
	if err != nil || f.left.Start+headerSize+size > f.left.End {
		return nil, damagedAt(f.left.Start)
	}
	payload := make([]byte, size)
	if _, err := io.ReadFull(f.packed, payload); err != nil ||
		checksum(header[0], f.left.Start, payload) != binary.BigEndian.Uint64(header[5:]) {
		return nil, damagedAt(f.left.Start)
	}
	if header[0] == encryptedFrame {
		if payload, err = f.of.decrypt(f.left.Start, payload); err != nil {
			return nil, err
		}
	}
	plain, err := s2.Decode(nil, payload)
	if err != nil {
		return nil, damagedAt(f.left.Start)
	}
	f.left.Start += headerSize + size
	return plain, nil
}
