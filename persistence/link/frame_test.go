package link

import (
	"bytes"
	"reflect"
	"testing"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
)

func encode(f Frame) []byte { return append(new(Encoder).Append(nil, f), f.Result...) }

func FuzzAFrameIsRefusedOrSurvivesARoundTrip(f *testing.F) {
	f.Add(encode(Frame{Kind: Finished, ID: "a", Result: []byte("{}")}))
	f.Add(encode(Frame{
		Kind: Run, Request: &op.Request{Op: op.SQL{
			Text: "SELECT $1", Params: []op.Param{{Name: "1", Value: []byte("[1]")}},
		}},
	}))
	f.Add([]byte("\xff\xff\xff\xff\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, input []byte) {
		frame, err := NewDecoder(bytes.NewReader(input)).Next()
		if err != nil {
			return
		}
		again, err := NewDecoder(bytes.NewReader(encode(frame))).Next()
		if err != nil || !bytes.Equal(encode(again), encode(frame)) {
			t.Fatalf("%+v came back as %+v, %v", frame, again, err)
		}
	})
}

func TestNoFrameTakesAnythingFromTheOneBefore(t *testing.T) {
	run := func(id op.ID, rights identity.Rights, due time.Time) Frame {
		return Frame{Kind: Run, ID: id, Request: &op.Request{Op: op.SQL{Text: string(id)}, Rights: rights, Due: due}}
	}
	writer := identity.Rights{Access: identity.ReadWrite, Reach: identity.Reach{Dirs: []string{"/a"}}}
	elsewhere, bound := writer, writer
	elsewhere.Reach.Dirs, bound.Policy = []string{"/b"}, &identity.Policy{Stamp: "p"}
	frames := []Frame{
		run("a", writer, time.Unix(1, 2).UTC()), run("b", writer, time.Time{}), {Kind: Interrupt, ID: "a"},
		run("c", writer, time.Unix(3, 4).UTC()), run("d", elsewhere, time.Time{}), run("e", bound, time.Time{}),
		run("f", writer, time.Time{}), run("g", identity.Rights{}, time.Time{}),
		{Kind: Finished, ID: "a", Result: []byte("{}")}, {Kind: Finished, ID: "b"},
		{Kind: Finished, ID: "c", InTransaction: true},
		{Kind: Finished, ID: "d", QueryError: &op.QueryError{Type: "T"}},
	}
	var (
		encoder Encoder
		wire    []byte
	)
	for _, frame := range frames {
		wire = append(encoder.Append(wire, frame), frame.Result...)
	}
	decoder, got := NewDecoder(bytes.NewReader(wire)), make([]Frame, len(frames))
	for i := range got {
		var err error
		if got[i], err = decoder.Next(); err != nil {
			t.Fatal(err)
		}
	}
	for i, want := range frames {
		if !reflect.DeepEqual(got[i], want) {
			t.Errorf("%+v came back as %+v", want, got[i])
		}
	}
}
