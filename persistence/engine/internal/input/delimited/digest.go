package delimited

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/duckherd/duckherd/persistence/engine/internal/input/grid"
)

// maxDigest is the size past which a digest saves too little.
const maxDigest = 64 << 20

// ErrNoDigest is a JSON file that does not have an object on each line, or whose objects have too many shapes.
var ErrNoDigest = errors.New("it has no digest")

// DigestJSON copies a JSON file without the lines whose values each have the shape of an earlier one
// at the same key. The copy has the keys and types of the whole file, and DuckDB finds them far sooner.
func DigestJSON(ctx context.Context, open Opener, to io.Writer) error {
	rows, out := newScanner(ctx, open), bufio.NewWriter(to)
	defer rows.close()
	s := newSieve(Dialect{}, 1, "\n", nil)
	root := &jsonPlace{start: s.starts[0], after: s.newState()}
	s.link(root.after, " \t\r,", root.after)
	s.link(root.after, "\n", root.start)
	var r record
	for lines, written := newCutter(Dialect{}), 0; rows.next(lines, &r); {
		object := bytes.Trim(r.raw[0], " \t,")
		if hasPrefix(object, "{") && gjson.ValidBytes(object) {
			s.learnJSON(root, gjson.ParseBytes(object), 0)
		} else if len(object) > 1 || hasPrefix(object, "{") { // the brackets of an array may have lines of their own
			return ErrNoDigest
		}
		if _, err := out.Write(append(append(out.AvailableBuffer(), r.raw[0]...), '\n')); err != nil {
			return err
		}
		if written += r.length; written >= maxDigest {
			return ErrNoDigest
		}
		if rows.count > 1 {
			s.pass(rows)
		}
	}
	if errors.Is(rows.err, errLongRow) {
		return ErrNoDigest
	}
	return cmp.Or(rows.err, out.Flush())
}

// jsonPlace is where a value stands: at some key, or in some array.
type jsonPlace struct {
	// start and after are the states before and after a value, and clock is as in a column.
	start, after, clock state
	// keys is the state before a key, if the value may be an object.
	keys      state
	members   map[string]*jsonPlace
	elements  *jsonPlace
	takesText bool
}

func (s *sieve) link(from state, bytes string, to state) {
	for _, b := range []byte(bytes) {
		s.next[from+state(b)] = to
	}
}

// newPlace returns a place within a value, which a comma leads on from, and a bracket out of.
func (s *sieve) newPlace(within *jsonPlace, bracket string) *jsonPlace {
	p := &jsonPlace{start: s.newState(), after: s.newState()}
	s.link(p.after, " ", p.after)
	s.link(p.after, bracket, within.after)
	return p
}

func (s *sieve) learnJSON(p *jsonPlace, value gjson.Result, depth int) {
	const maxDepth = 32
	if len(s.next) > maxStates*stride || depth > maxDepth {
		return
	}
	s.link(p.start, " \t", p.start)
	switch {
	case value.IsObject():
		if p.members == nil {
			p.members, p.keys = map[string]*jsonPlace{}, s.step(p.start, '{', '{')
			s.link(p.keys, " ", p.keys)
			s.link(p.keys, "}", p.after)
		}
		for key, member := range value.ForEach {
			if p.members[key.Raw] == nil && len(s.next)+len(key.Raw)*stride < maxStates*stride {
				s.learnKey(p, key.Raw)
			}
			if place := p.members[key.Raw]; place != nil {
				s.learnJSON(place, member, depth+1)
			}
		}
	case value.IsArray():
		if p.elements == nil {
			p.elements = s.newPlace(p, "]")
			s.link(p.start, "[", p.elements.start)
			s.link(p.elements.start, "]", p.after)
			s.link(p.elements.after, ",", p.elements.start)
		}
		for _, element := range value.ForEach {
			s.learnJSON(p.elements, element, depth+1)
		}
	case value.Type == gjson.String:
		s.learnString(p, value)
	case value.Type != gjson.Number || len(strings.TrimLeft(value.Raw, "-")) < 19 || strings.Contains(value.Raw, ".") ||
		isWithinBigInt(value):
		end := s.learnShape(p.start, &p.clock, []byte(value.Raw), grid.Number)
		for _, b := range []byte(" ,]}") {
			s.next[end+state(b)] = s.next[p.after+state(b)]
		}
	}
}

func isWithinBigInt(number gjson.Result) bool { return number.Num > -9e18 && number.Num < 9e18 }

func (s *sieve) learnKey(p *jsonPlace, key string) {
	member, at := s.newPlace(p, "}"), p.keys
	s.link(member.after, ",", p.keys)
	for _, b := range []byte(key) {
		at = s.step(at, b, b)
	}
	s.link(at, " ", at)
	s.link(at, ":", member.start)
	p.members[strings.Clone(key)] = member
}

// learnString passes any string where one has been seen that is plain text, and otherwise those of the same shape.
func (s *sieve) learnString(p *jsonPlace, value gjson.Result) {
	const hexDigits = "0123456789abcdefABCDEF"
	kind, hasShape := grid.ShapeOf(value.Str)
	isUUID := len(value.Str) >= 32 && strings.Trim(value.Str, hexDigits+"-") == ""
	switch inside := []byte(value.Raw[1 : len(value.Raw)-1]); {
	case p.takesText:
	case kind == grid.Text && isUUID:
		at := s.step(p.start, '"', '"')
		for _, b := range inside {
			next := s.step(at, b, b)
			if b != '-' {
				s.link(at, hexDigits, next)
			}
			at = next
		}
		s.link(at, `"`, p.after)
	case kind == grid.Text && strings.Trim(value.Str, "0123456789-:./+ TZ") != "":
		text, escaped := s.newState(), s.newState()
		for b := state(' '); b < 256; b++ {
			s.next[text+b], s.next[escaped+b] = text, text
		}
		s.link(p.start, `"`, text)
		s.link(text, `\`, escaped)
		s.link(text, `"`, p.after)
		p.takesText = true
	case hasShape:
		s.link(s.learnShape(s.step(p.start, '"', '"'), &p.clock, inside, kind), `"`, p.after)
	}
}
