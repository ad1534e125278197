package delimited

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/duckherd/duckherd/persistence/engine/internal/input/grid"
)

func opener(text string) Opener {
	return func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
}

// outcome is all of a survey that bears on how its file is read.
func outcome(t *testing.T, text string, sifts bool) string {
	t.Helper()
	s := &surveyor{sifts: sifts}
	if err := s.read(t.Context(), opener(text)); err != nil {
		t.Fatal(err)
	}
	if s.survey.LacksRows() {
		return outcome(t, text, false)
	} else if sifts && s.sieve == nil {
		t.Fatal("the file is too small for a sieve")
	}
	var columns []string
	for _, r := range s.Table.Decide(grid.Habits{}) {
		columns = append(columns, fmt.Sprint(r.Name, r.Type, r.Trim, r.Nulls, r.Notation, r.Grouped, r.Unit, r.Formats,
			r.Doubt != nil))
	}
	return fmt.Sprint(columns, s.IsRegular, s.HasEmptyTexts, s.Table.Rows, s.Table.LeftOut, s.Table.End)
}

func TestTheSieveHidesNoRowThatChangesTheReading(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	rows := func(n int) string {
		var text strings.Builder
		for range n {
			fmt.Fprintf(&text, "name %d,%d,%d.%03d,2024-%02d-%02d 10:%02d:00,%02d/03/2024\n", random.IntN(99),
				random.IntN(1e6)-9,
				random.IntN(900), random.IntN(1000), 1+random.IntN(12), 1+random.IntN(28), random.IntN(60),
				1+random.IntN(12))
		}
		return text.String()
	}
	const header = "k,n,x,at,day\n"
	above, below := header+rows(7000), rows(1500)
	usual := []string{"a", "1", "1.500", "2024-01-01 10:00:00", "01/03/2024"}
	lines := []string{"", ",,,,", strings.TrimSpace(header), "a,1", "# a remark", strings.Join(usual, ",") + ",more"}
	for column, cells := range [][]string{
		{`""`, `"two` + "\n" + `lines"`, `a"b`}, {"007", "0.5", "n/a", "9300000000000000000", " 1", "x"},
		{`"1,5"`, "1234567890123456.789"},
		{"2024-02-30 10:00:00", "2023-02-29 10:00:00", "2024-01-01 25:00:00", "2024-01-01 10:61:00",
			"2024-01-01 10:00:00Z"}, {"13/03/2024"},
	} {
		for _, cell := range cells {
			row := append([]string{}, usual...)
			row[column] = cell
			lines = append(lines, strings.Join(row, ","))
		}
	}
	for _, line := range lines {
		text := above + line + "\n" + below
		if got, want := outcome(t, text, true), outcome(t, text, false); got != want {
			t.Errorf("with the line %q\n got %s\nwant %s", line, got, want)
		}
	}
}

func TestATidyCopyHasTheCellsThatWereWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"a", "é", ",", ";", `"`, "\n", " b", `\`, "'"}
	for _, count := range []int{1, 2, 5, 50, 30000} {
		var want [][]string
		for range count {
			row := []string{fmt.Sprint(random.IntN(1000)), "x", "y"}
			for range random.IntN(5) {
				row[1+random.IntN(2)] += pieces[random.IntN(len(pieces))]
			}
			want = append(want, row)
		}
		var text, tidy strings.Builder
		writer := csv.NewWriter(&text)
		writer.Comma = rune(",;\t|"[count%4])
		if err := writer.WriteAll(append([][]string{{"A title"}, {"n", "s", "t"}}, want...)); err != nil {
			t.Fatal(err)
		}
		f, err := Survey(t.Context(), opener(text.String()), Options{})
		if err == nil {
			_, err = f.Tidy(t.Context(), opener(text.String()), &tidy)
		}
		got, _ := csv.NewReader(strings.NewReader(tidy.String())).ReadAll()
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("of %d rows, %d came back in %+v: %v", count, len(got), f.Dialect, err)
		}
	}
}

// endless is a file without an end.
type endless struct{ line string }

func (e endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat(e.line, 4096)), nil }

func TestASurveyEndsWhenItIsStoppedOrARowIsTooLong(t *testing.T) {
	open := func(line string) Opener {
		return func() (io.ReadCloser, error) { return io.NopCloser(endless{line}), nil }
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if _, err := Survey(stopped, open("1,2\n"), Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v from a survey that was stopped", err)
	}
	if _, err := Survey(t.Context(), open(strings.Repeat("x", 1024)), Options{}); !errors.Is(err, errLongRow) {
		t.Errorf("got %v from a row without an end", err)
	}
}

func TestASurveyThatSkipsLinesEndsAtAFileThatCannotBeRead(t *testing.T) {
	truncated := func() (io.ReadCloser, error) { return io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF)), nil }
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	if _, err := Survey(ctx, truncated, Options{Skip: 1}); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v from a file that is cut short", err)
	}
}

func TestADigestKeepsEachLineThatShowsSomethingNew(t *testing.T) {
	var text strings.Builder
	lines := func(n int) {
		for i := range n {
			fmt.Fprintf(&text, `{"n": %d,"day":"2024-01-%02d","k":"name \"%d\"","o":{"n":[1,%d],"b":null}}`+"\n",
				i%1000, 1+i%28, i, i%7)
		}
	}
	news := []string{
		`{"n":1.5}`, `{"n":"1"}`, `{"n":9300000000000000000}`, `{"late":1}`, `{"day":"2024-13-01"}`,
		`{"day":"2024-01-01 10:00:00"}`,
		`{"k":1}`, `{"k":{}}`, `{"o":{"n":[0.5]}}`, `{"o":{"n":1}}`, `{"o":{"b":true}}`, `{"o":{"day":"2024-01-01"}}`,
	}
	lines(5000)
	for _, line := range news {
		text.WriteString(line + "\n")
		lines(2000)
	}
	var digest strings.Builder
	if err := DigestJSON(t.Context(), opener(text.String()), &digest); err != nil ||
		digest.Len() > text.Len()/4 {
		t.Fatalf("%d bytes have a digest of %d: %v", text.Len(), digest.Len(), err)
	}
	for _, line := range news {
		if !strings.Contains(digest.String(), line+"\n") {
			t.Errorf("the digest lacks %s", line)
		}
	}
	indented := opener("[\n{\n\"n\": 1\n}\n]\n")
	if err := DigestJSON(t.Context(), indented, io.Discard); !errors.Is(err, ErrNoDigest) {
		t.Errorf("got %v for an object over several lines", err)
	}
}
