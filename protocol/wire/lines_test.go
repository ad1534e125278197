package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

func TestALineMayBeAsLongAsTheLimitAndNoLonger(t *testing.T) {
	const limit = 100000
	longest := strings.Repeat("x", limit)
	lines := NewLineReader(strings.NewReader(longest+"\r\n"+longest+"x\n"+longest+longest+"\nlast"), limit)
	for _, want := range []struct {
		line string
		err  error
	}{{longest, nil}, {"", ErrTooLong}, {"", ErrTooLong}, {"last", nil}, {"", io.EOF}} {
		if line, err := lines.Next(); string(line) != want.line || !errors.Is(err, want.err) {
			t.Fatalf("got %d bytes and %v, want %d and %v", len(line), err, len(want.line), want.err)
		}
	}
}

func FuzzEveryLineIsAMessageOrHasAnAnswer(f *testing.F) {
	f.Add([]byte("\uFEFF{\"jsonrpc\":\"2.0\",\"id\":\"a\\\",\",\"method\":\"ping\"}\r\n\n[1,{\"jsonrpc\":\"2.0\",\"id\":-1.0e2,\"result\":0}]\n{"))
	f.Fuzz(func(t *testing.T, input []byte) {
		const limit = 200
		for lines := NewLineReader(iotest.HalfReader(bytes.NewReader(input)), limit); ; {
			line, err := lines.Next()
			if errors.Is(err, ErrTooLong) {
				continue
			} else if err != nil {
				return
			}
			if len(line) == 0 || len(line) > limit || bytes.ContainsRune(line, '\n') {
				t.Fatalf("line %q", line)
			}
			messages, _ := Parse(line)
			for _, m := range messages {
				answer := ErrorResponse(m.ID, Invalid("test"))
				if !json.Valid(answer) || ResponseID(answer) != m.ID || (m.Fault == nil && !json.Valid(m.envelope())) {
					t.Fatalf("%q is answered with %q", line, answer)
				}
			}
		}
	})
}

func TestBlankLinesAreNotMoreToRead(t *testing.T) {
	lines := NewLineReader(strings.NewReader("a\n\r\nb\n\n \n"), 10)
	for _, want := range []bool{true, false} {
		if _, err := lines.Next(); err != nil || lines.More() != want {
			t.Fatalf("More is %v after %v", !want, err)
		}
	}
}

func FuzzMembersAreThoseThatDecodingFinds(f *testing.F) {
	f.Add([]byte(` { "a" : "}\\\"" , "\u0062":[{"a":"]"}], "a":-1.0e2 ,"c":null,"":true}`))
	f.Add([]byte(`[{"a":1}]`))
	f.Fuzz(func(t *testing.T, input []byte) {
		if !json.Valid(input) || !utf8.Valid(input) || bytes.Contains(bytes.ToLower(input), []byte(`\ud`)) {
			t.Skip("broken characters are each mended in their own way")
		}
		var want map[string]json.RawMessage
		_ = json.Unmarshal(input, &want) // what is no object has no members
		if got := maps.Collect(Members(input)); !maps.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
