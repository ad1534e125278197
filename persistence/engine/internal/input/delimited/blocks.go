package delimited

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

const (
	// firstBlock is the size of the first block, and largestBlock that to which they grow.
	firstBlock, largestBlock = 256 << 10, 2 << 20
	// tailSize is the least that the last block has. Totals and footers stand there.
	tailSize = 16 << 10
	// MaxRow is the most bytes in a row.
	MaxRow = 64 << 20
)

var (
	// ErrNotUTF8 is a file in another encoding.
	ErrNotUTF8 = errors.New("it is not UTF-8")

	errDamagedUTF8 = errors.New("it is UTF-8, but for a few bytes. To read those as U+FFFD, give encoding = 'utf-8'")
	errLongRow     = fmt.Errorf("it has a row, or a quote that stays open, of more than %s", humanize.IBytes(MaxRow))
)

// block is some whole lines of a file.
type block struct {
	data   []byte
	isLast bool
	err    error
}

// readBlocks reads a file one block ahead of its consumer, until ctx ends.
// A block's memory is reused once the next has been received.
func readBlocks(ctx context.Context, file io.Reader, blocks chan<- block) {
	var buffer, spare, rest []byte
	for size := firstBlock; ; size = min(2*size, largestBlock) {
		buffer, spare = append(spare[:0], rest...), buffer
		var b block
		b, rest = fill(file, &buffer, size)
		if b.err == nil && !utf8.Valid(b.data) {
			b.err = encodingFault(b.data)
		}
		select {
		case blocks <- b:
		case <-ctx.Done():
			return
		}
		if b.isLast || b.err != nil {
			return
		}
	}
}

// fill reads on until the buffer has a whole line before its tail, and returns what follows the last such line.
func fill(file io.Reader, buffer *[]byte, size int) (_ block, rest []byte) {
	const smallest = 8 << 10 // most files are small
	for len(*buffer) < MaxRow {
		data := slices.Grow(*buffer, max(len(*buffer), smallest))
		n, err := file.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		*buffer = data
		if errors.Is(err, io.EOF) {
			return block{data: data, isLast: true}, nil
		} else if err != nil {
			return block{err: err}, nil
		} else if len(data) < size {
			continue
		}
		end := bytes.LastIndexByte(data[:len(data)-tailSize], '\n')
		if end < 0 {
			end = bytes.LastIndexByte(data[:len(data)-tailSize], '\r')
		}
		if end >= 0 && (data[end] == '\n' || data[end+1] != '\n') {
			return block{data: data[:end+1]}, data[end+1:]
		}
	}
	return block{err: errLongRow}, nil
}

// encodingFault tells damaged UTF-8, which another encoding would garble throughout, from text that is none.
func encodingFault(data []byte) error {
	sound := 0
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if size > 1 {
			sound++
		} else if r == utf8.RuneError {
			sound--
		}
		data = data[size:]
	}
	if sound > 0 {
		return errDamagedUTF8
	}
	return ErrNotUTF8
}

// CheckUTF8 reads a file through, and returns [ErrNotUTF8] if it is in another encoding.
func CheckUTF8(ctx context.Context, open Opener) error {
	s := newScanner(ctx, open)
	defer s.close()
	for !s.isLast && s.nextBlock() {
		s.data = nil
	}
	if errors.Is(s.err, errLongRow) { // a JSON array may be one line, and DuckDB checks it too
		return nil
	}
	return s.err
}

// scanner yields the rows of a file. After an error it yields no more, and err has the cause.
type scanner struct {
	ctx    context.Context
	stop   func()
	blocks chan block
	// block has what is left of the present one.
	block
	// count is that of the blocks so far, and line the number of the next line, from 1.
	count, line int
}

func newScanner(ctx context.Context, open Opener) *scanner {
	s := &scanner{blocks: make(chan block), line: 1}
	s.ctx, s.stop = context.WithCancel(ctx)
	file, err := open()
	s.err = err
	go func() {
		defer close(s.blocks)
		if err == nil {
			defer file.Close()
			readBlocks(s.ctx, file, s.blocks)
		}
	}()
	return s
}

// close returns once the file is closed.
func (s *scanner) close() {
	s.stop()
	for range s.blocks {
	}
}

// nextBlock adds a block to what is left of the last, and reports whether it could.
func (s *scanner) nextBlock() bool {
	if s.err != nil {
		return false
	}
	rest := bytes.Clone(s.data)
	s.block = <-s.blocks
	s.count++
	switch {
	case s.ctx.Err() != nil:
		s.err = s.ctx.Err()
	case len(rest) > MaxRow:
		s.err = errLongRow
	case len(rest) > 0:
		s.data = append(rest, s.data...)
	case s.count == 1:
		s.data = bytes.TrimPrefix(s.data, []byte("\ufeff"))
	}
	return s.err == nil
}

// next reads a row, and reports whether there was one.
func (s *scanner) next(c *cutter, r *record) bool {
	for s.err == nil && (len(s.data) > 0 || !s.isLast) {
		if len(s.data) > 0 {
			if length := c.cut(s.data, s.isLast, r); length > 0 {
				r.line, r.length = s.line, length
				s.line, s.data = s.line+r.lines, s.data[length:]
				return true
			}
		}
		s.nextBlock()
	}
	return false
}

// skipLines passes over lines, whatever quotes they have.
func (s *scanner) skipLines(lines int) {
	var r record
	for whole := newCutter(Dialect{}); s.line <= lines && s.next(whole, &r); {
	}
}
