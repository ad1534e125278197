// Package duckfile reads just enough of a DuckDB file and its write-ahead log to tell, without DuckDB,
// which file it is and how many commits it holds. DuckDB documents neither format, so the engine's
// tests check both against the real library.
package duckfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"os"

	"github.com/duckherd/duckherd/persistence/system"
)

// A file starts with a main header, and two database headers that checkpoints
// write in turn. Each of them, and each block after them, starts with its checksum.
const (
	headerSize = 4096
	firstBlock = 3 * headerSize

	magicAt, flagsAt, cipherAt, cipherVersionAt = 8, 20, 118, 119 // in the main header
	iterationAt, catalogAt, blockSizeAt         = 8, 16, 40       // in a database header

	encryptedFlag    = 1
	counterCipher    = 2
	defaultBlockSize = 256 << 10
	blockMask        = 1<<56 - 1
)

// ErrFormat is the error for bytes that DuckDB would not have written.
var ErrFormat = errors.New("not in a format of DuckDB's that duckherd knows")

var u64 = binary.LittleEndian.Uint64

// Checkpoint identifies a database file as of its last checkpoint. Only a finished checkpoint changes
// it. Two different files rarely have the same one.
type Checkpoint struct{ Inode, Headers uint64 }

// Header is what the start of a database file says.
type Header struct {
	Checkpoint
	// Catalog is the checksum of the catalog's first block. It helps to tell unencrypted files apart, but
	// also changes in the middle of a checkpoint.
	Catalog uint64
	// Count is how many checkpoints the file has had.
	Count uint64
	// overhead is how many bytes each entry of the log has besides its size and its content.
	overhead int
}

// ReadHeader reads the header of an open file. It does not open the file itself, because closing any
// descriptor of a file drops DuckDB's lock on it.
func ReadHeader(file *os.File) (Header, error) {
	info, err := system.StatOpen(file)
	if err != nil {
		return Header{}, err
	}
	var headers [3][cipherVersionAt + 1]byte
	sum := fnv.New64a()
	for i := range headers {
		if _, err := file.ReadAt(headers[i][:], int64(i)*headerSize); err != nil {
			return Header{}, fmt.Errorf("%s: %w", file.Name(), err)
		}
		_, _ = sum.Write(headers[i][:8])
	}
	main, newest := headers[0][:], headers[1][:]
	if string(main[magicAt:magicAt+4]) != "DUCK" {
		return Header{}, fmt.Errorf("%s is %w", file.Name(), ErrFormat)
	}
	if u64(headers[2][iterationAt:]) > u64(newest[iterationAt:]) {
		newest = headers[2][:]
	}
	return Header{
		Checkpoint: Checkpoint{info.Inode, sum.Sum64()}, Catalog: catalogSum(file, newest),
		Count: u64(newest[iterationAt:]), overhead: entryOverhead(main),
	}, nil
}

// catalogSum is zero for a file that has never been checkpointed.
func catalogSum(file *os.File, header []byte) uint64 {
	block, size := u64(header[catalogAt:])&blockMask, u64(header[blockSizeAt:])
	if size == 0 {
		size = defaultBlockSize
	}
	var sum [8]byte
	if block != blockMask {
		_, _ = file.ReadAt(sum[:], int64(firstBlock+block*size)) // a truncated file gets zero, and so differs
	}
	return u64(sum[:])
}

func entryOverhead(main []byte) int {
	const checksum, tag, shortNonce, longNonce = 8, 16, 12, 16
	if u64(main[flagsAt:])&encryptedFlag == 0 {
		return checksum
	}
	overhead := shortNonce + checksum
	if main[cipherVersionAt] == 0 {
		overhead = longNonce + checksum
	}
	if main[cipherAt] != counterCipher {
		overhead += tag
	}
	return overhead
}

// Inspect is [ReadHeader] for a process in which DuckDB does not have the file open.
func Inspect(path string) (Header, error) {
	file, err := system.OpenFile(path, os.O_RDONLY|system.NoWait, 0)
	if err != nil {
		return Header{}, err
	}
	defer file.Close()
	return ReadHeader(file)
}
