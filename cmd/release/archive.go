package main

import (
	"archive/tar"
	"archive/zip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
)

// archive is a compressed file to write, whose name says its format. Its entries lie within folder.
type archive struct {
	name, folder string
	entries      []entry
}

type entry struct {
	name    string
	content []byte
	mode    fs.FileMode
}

const (
	plain      fs.FileMode = 0o644
	executable fs.FileMode = 0o755
)

// pack writes an archive. It gets its name only when it is whole.
func (r release) pack(a archive) error {
	target := filepath.Join(r.out, a.name)
	file, err := os.Create(target + ".part")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	write := r.writeTar
	if extension := path.Ext(a.name); extension == ".zip" || extension == ".mcpb" {
		write = r.writeZip
	}
	if err := errors.Join(write(file, a), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), target)
}

func (r release) writeTar(w io.Writer, a archive) error {
	compressed, err := gzip.NewWriterLevel(w, r.level)
	if err != nil {
		return err
	}
	compressed.ModTime = r.time
	packed := tar.NewWriter(compressed)
	for _, e := range a.entries {
		header := tar.Header{
			Name: path.Join(a.folder, e.name), Size: int64(len(e.content)), Mode: int64(e.mode), ModTime: r.time,
		}
		if err := packed.WriteHeader(&header); err != nil {
			return err
		}
		if _, err := packed.Write(e.content); err != nil {
			return err
		}
	}
	return errors.Join(packed.Close(), compressed.Close())
}

func (r release) writeZip(w io.Writer, a archive) error {
	packed := zip.NewWriter(w)
	packed.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		return flate.NewWriter(w, r.level)
	})
	for _, e := range a.entries {
		header := zip.FileHeader{Name: path.Join(a.folder, e.name), Method: zip.Deflate, Modified: r.time}
		header.SetMode(e.mode)
		file, err := packed.CreateHeader(&header)
		if err != nil {
			return err
		}
		if _, err := file.Write(e.content); err != nil {
			return err
		}
	}
	return packed.Close()
}
