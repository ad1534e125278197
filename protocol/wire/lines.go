// Package wire is the stream under jsonrpc2: one message a line, with limits,
// exact ids, and an answer to every bad line.
//
// jsonrpc2's own stream hangs up on a malformed line, a batch or an id such as
// 1.0, has no size limit, drops pending replies at the end of input, and
// decodes and encodes every payload several times.
package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// MaxRequest is the longest line that a client may send.
const MaxRequest = 16 << 20

// maxReused is the most memory that a reader keeps from a long line.
const maxReused = 1 << 20

// ErrTooLong says that a line was over the limit. It has been skipped.
var ErrTooLong = errors.New("the line is over the limit of 16 MiB: put large data in a file, and read that with SQL")

// LineReader reads lines with a size limit. It accepts CRLF, byte order marks and blank lines.
type LineReader struct {
	reader *bufio.Reader
	limit  int
	cut    bool
	// long is reused for the lines that the reader's buffer cannot hold.
	long *bytes.Buffer
}

// NewLineReader reads lines of up to limit bytes, not counting their ends.
func NewLineReader(r io.Reader, limit int) *LineReader {
	// Where lines may be long, the usual result is read at once and in place.
	size := max(32<<10, limit/512)
	return &LineReader{reader: bufio.NewReaderSize(r, size), limit: limit, long: new(bytes.Buffer)}
}

// Next returns the next line that is not blank, without its byte order mark or
// line end. The line is valid until the next call.
func (l *LineReader) Next() ([]byte, error) {
	for {
		line, err := l.read()
		line = bytes.Trim(bytes.TrimPrefix(line, []byte("\uFEFF")), " \t\r\n")
		if len(line) > 0 {
			l.cut = err != nil
			return line, nil // return an unfinished last line too; the next call reports the error
		}
		if err != nil {
			return nil, err
		}
	}
}

// Cut reports whether the input ended before the last line did.
func (l *LineReader) Cut() bool { return l.cut }

// More reports whether Next has a whole line to return without waiting.
func (l *LineReader) More() bool {
	buffered, _ := l.reader.Peek(l.reader.Buffered())
	return bytes.IndexByte(bytes.TrimLeft(buffered, " \t\r\n\uFEFF"), '\n') >= 0
}

func (l *LineReader) read() ([]byte, error) {
	line, err := l.reader.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		l.long.Reset()
		l.long.Write(line)
		for errors.Is(err, bufio.ErrBufferFull) {
			line, err = l.reader.ReadSlice('\n')
			if l.long.Len() <= l.limit+len("\r\n") { // past the limit, the rest is only skipped
				l.long.Write(line)
			}
		}
		line = l.long.Bytes()
		if l.long.Cap() > maxReused {
			l.long = new(bytes.Buffer)
		}
	}
	if len(bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))) > l.limit {
		return nil, ErrTooLong
	}
	return line, err
}
