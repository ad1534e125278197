package delimited

import (
	"bytes"
	"runtime"
	"slices"
	"sync"

	"github.com/duckherd/duckherd/persistence/engine/internal/input/grid"
)

const (
	// stride is the room of a state in the table. It is no power of two, so that states do not share
	// a set of the cache.
	stride = 256 + 16
	// maxStates bounds a sieve to 35 MB. Rows that it cannot learn are read cell by cell.
	maxStates = 1 << 15
	// pieceSize is about how much is passed or failed at once, and lanes how many pieces a core takes in step.
	pieceSize, lanes = 2<<10 + 64, 8
)

// state is where its row starts in the table. From dead, every byte leads back there.
type state = uint32

// seeking passes over the rest of a line.
const dead, seeking state = 0, stride

// sieve is an automaton that passes the rows whose cells each have the shape of one that it has learned.
// Such a row cannot change how a file is read, and passing it is some thirty times as quick as reading its cells.
type sieve struct {
	Dialect
	end  string
	next []state
	// starts has the state before each column, clocks that before the time in its timestamps, and texts that after "".
	starts, clocks, texts []state
	// takesBlank marks the columns that may be blank, and takesText those that may hold anything.
	takesBlank, takesText columnSet
	// header is the file's header as a line, and blank a row with nothing in it. Neither is data, whatever its shape.
	header, blank []byte

	// pieces are those that pass in the rest of the block whose number is tried.
	pieces []piece
	tried  int
	// byLine counts the bytes that have passed a line at a time since the last piece did. Past patience, what
	// was learned meanwhile is worth another try of the block.
	byLine, patience int
}

// columnSet is a set of columns.
type columnSet map[int]bool

func newSieve(d Dialect, width int, end string, header []byte) *sieve {
	s := &sieve{
		Dialect: d, end: end, next: make([]state, 2*stride), clocks: make([]state, width), texts: make([]state, width),
		takesBlank: columnSet{}, takesText: columnSet{},
		header: header, blank: append(bytes.Repeat([]byte(d.Delimiter), width-1), end...),
	}
	for range width {
		s.starts = append(s.starts, s.newState())
	}
	for b := range state(256) {
		s.next[seeking+b] = seeking
	}
	s.next[seeking+'\n'] = s.starts[0]
	return s
}

func (s *sieve) newState() state {
	s.next = append(s.next, make([]state, stride)...)
	return state(len(s.next) - stride)
}

// step returns the state after any of the bytes from low to high, and makes it if need be.
func (s *sieve) step(from state, low, high byte) state {
	if s.next[from+state(low)] == dead {
		to := s.newState()
		for b := state(low); b <= state(high); b++ {
			s.next[from+b] = to
		}
	}
	return s.next[from+state(low)]
}

// endCell lets a column's cell end in a state.
func (s *sieve) endCell(at state, column int) {
	if column+1 < len(s.starts) {
		s.next[at+state(s.Delimiter[0])] = s.starts[column+1]
		return
	}
	if s.end == "\r\n" {
		at = s.step(at, '\r', '\r')
	}
	s.next[at+'\n'] = s.starts[0]
}

// learn has the sieve pass cells of the shape of raw in a column.
func (s *sieve) learn(column int, raw []byte, kind grid.Kind) {
	isEmptyText := len(raw) == 2 && raw[0] == s.Quote
	switch {
	case len(s.next) > maxStates*stride:
	case kind == grid.Text && !s.takesText[column]:
		s.learnText(column)
	case s.takesText[column] && isEmptyText:
		s.endCell(s.texts[column], column)
	case !s.takesText[column] || len(raw) == 0:
		s.endCell(s.learnShape(s.starts[column], &s.clocks[column], raw, kind), column)
	}
	if kind == grid.Blank {
		s.takesBlank[column] = true
	}
}

func (s *sieve) learnText(column int) {
	start, plain := s.starts[column], s.newState()
	opened, quoted, closed, empty := s.newState(), s.newState(), s.newState(), s.newState()
	for b := range state(256) {
		if b == '\n' || b == '\r' || b == 0 || (byte(b) == s.Escape && s.Escape != s.Quote) {
			continue
		}
		s.next[opened+b], s.next[quoted+b] = quoted, quoted
		if byte(b) != s.Quote && (s.Delimiter == "" || byte(b) != s.Delimiter[0]) {
			s.next[start+b], s.next[plain+b] = plain, plain
		}
	}
	if quote := state(s.Quote); quote != 0 {
		s.next[start+quote], s.next[opened+quote], s.next[quoted+quote] = opened, empty, closed
		if s.Escape == s.Quote {
			s.next[closed+quote], s.next[empty+quote] = quoted, quoted
		}
	}
	s.endCell(plain, column)
	s.endCell(closed, column)
	s.takesText[column], s.texts[column] = true, empty
}

// learnShape adds a cell in which each digit stands for all that would make no difference,
// and returns the state after it. clock is the state before the time of the timestamps in its place.
func (s *sieve) learnShape(at state, clock *state, raw []byte, kind grid.Kind) state {
	hour := len(raw)
	if colon := bytes.IndexByte(raw, ':'); colon >= 0 {
		hour = len(bytes.TrimRight(raw[:colon], "0123456789"))
	}
	place, isLeading := 0, true
	for i, b := range raw {
		low, high := b, b
		switch isDigit := b >= '0' && b <= '9'; {
		case !isDigit:
			place = -1
		case kind == grid.Number:
			low, high = numberDigits(b, place, isLeading)
			isLeading = isLeading && b == '0'
		// A day, a month, an hour, or a year's century.
		case place < 2 && i < hour+2 && (i < 2 || raw[i-1-place] != ':'):
		case place == 0 && raw[i-1] == ':' && b <= '5':
			low, high = '0', '5'
		case place > 0 || raw[i-1] != ':':
			low, high = '0', '9'
		}
		// All days lead to one state, and so share the times that were learned.
		if kind == grid.Date && i == hour-1 && hour < len(raw) && s.next[at+state(b)] == dead {
			if *clock == dead {
				*clock = s.newState()
			}
			s.next[at+state(b)] = *clock
		}
		at = s.step(at, low, high)
		place++
	}
	return at
}

// numberDigits returns the digits that may stand for one of a number, at some place in a run of digits.
// A zero tells a code from a number and a fraction from a list, and a first 9 may pass the largest BIGINT.
func numberDigits(digit byte, place int, isLeading bool) (low, high byte) {
	switch {
	case place > 0 && !isLeading:
		return '0', '9'
	case digit == '0', digit == '9' && isLeading:
		return digit, digit
	case isLeading:
		return '1', '8'
	}
	return '1', '9'
}

// hides reports whether some lines have one that is no data, and that the automaton would pass.
func (s *sieve) hides(lines []byte) bool {
	has := func(line []byte) bool {
		return bytes.HasPrefix(lines, line) || bytes.Contains(lines, append([]byte("\n"), line...))
	}
	return (len(s.takesBlank) == len(s.starts) && has(s.blank)) ||
		(len(s.takesText) == len(s.starts) && s.header != nil && has(s.header))
}

func (s *sieve) run(at state, data []byte) state {
	for _, b := range data {
		at = s.next[at+state(b)]
	}
	return at
}

// pass moves a scanner over the rows that pass, but for the file's tail, and counts them.
func (s *sieve) pass(rows *scanner) (passed int) {
	for rows.err == nil && (!rows.isLast || len(rows.data) > tailSize) {
		if len(rows.data) == 0 {
			rows.nextBlock()
			continue
		}
		if s.tried != rows.count {
			s.pieces, s.tried, s.byLine, s.patience = s.passPieces(rows.data), rows.count, 0, lanes*pieceSize
		} else if s.byLine > s.patience {
			s.pieces, s.byLine, s.patience = s.passPieces(rows.data), 0, 2*s.patience
		}
		for len(s.pieces) > 0 && s.pieces[0].fromEnd > len(rows.data) {
			s.pieces = s.pieces[1:]
		}
		length, count := 0, 1
		if p := s.pieces; len(p) > 0 && p[0].fromEnd == len(rows.data) &&
			(!rows.isLast || len(rows.data) > p[0].length+tailSize) {
			length, count, s.byLine = p[0].length, p[0].rows, 0
		} else if length = s.passLine(rows.data); length > 0 {
			s.byLine += length
		} else {
			break
		}
		rows.data, rows.line, passed = rows.data[length:], rows.line+count, passed+count
	}
	return passed
}

// passLine returns the length of the first line of data if it passes, and else 0.
func (s *sieve) passLine(data []byte) int {
	line := data[:bytes.IndexByte(data[:min(len(data), longRow)], '\n')+1]
	if s.run(s.starts[0], line) != s.starts[0] || s.hides(line) {
		return 0
	}
	return len(line)
}

// piece is some whole lines of a block. Its place is counted from the block's end, which stays as rows are read.
type piece struct {
	length, fromEnd, rows int
	passes                bool
}

// passPieces cuts a block into pieces, and returns those that pass. It uses all cores.
// Each piece starts after the first end of a line from a multiple of pieceSize on.
func (s *sieve) passPieces(data []byte) []piece {
	var starts []int
	for at, start := 0, 0; at < len(data); at += pieceSize {
		if start <= at {
			start = at + bytes.IndexByte(data[at:], '\n') + 1
		}
		if start <= at {
			break
		}
		starts = append(starts, start)
	}
	groups := (len(starts) - 1) / lanes
	pieces := make([]piece, groups*lanes)
	var all sync.WaitGroup
	workers := min(runtime.GOMAXPROCS(0), groups)
	for worker := range workers {
		all.Go(func() {
			for first := worker * lanes; first < len(pieces); first += workers * lanes {
				for lane, at := range s.runLanes((*[lanes * pieceSize]byte)(data[first*pieceSize:])) {
					i := first + lane
					lines, rest := data[starts[i]:starts[i+1]], data[(i+1)*pieceSize:starts[i+1]]
					passes := len(lines) > 0 && len(lines) < longRow && s.run(at, rest) == s.starts[0] &&
						!s.hides(lines)
					pieces[i] = piece{len(lines), len(data) - starts[i], bytes.Count(lines, []byte("\n")), passes}
				}
			}
		})
	}
	all.Wait()
	return slices.DeleteFunc(pieces, func(p piece) bool { return !p.passes })
}

// runLanes runs several stretches in step, as each step of one must wait for the memory of the last.
func (s *sieve) runLanes(data *[lanes * pieceSize]byte) [lanes]state {
	next := s.next
	a, b, c, d, e, f, g, h := seeking, seeking, seeking, seeking, seeking, seeking, seeking, seeking
	for i := range pieceSize {
		a = next[a+state(data[i])]
		b = next[b+state(data[i+pieceSize])]
		c = next[c+state(data[i+2*pieceSize])]
		d = next[d+state(data[i+3*pieceSize])]
		e = next[e+state(data[i+4*pieceSize])]
		f = next[f+state(data[i+5*pieceSize])]
		g = next[g+state(data[i+6*pieceSize])]
		h = next[h+state(data[i+7*pieceSize])]
	}
	return [lanes]state{a, b, c, d, e, f, g, h}
}
