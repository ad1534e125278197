package csvfile

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck/ducktest"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/grid"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/readcall"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/textfile"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/version"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

var untidyCells = []string{
	"", "", "", " ", "k", "k", "Ann Lee", "Total", "mean", "Source: us", "# no", "---", "n/a", "kg", "yes", "F",
	"0", "1", "2", "3", "2020", "2021", "007", "1.200", "0.5", "-2", "+5", "(5)", "5-", "$5", "$ 1.5", "5 kg", "12%",
	"1 234", "1e5", "nan", ".5", "5.", "12345678901234567890.5", "１２", "−3", `"1,5"`, `"1,234"`, `"1.234,5"`,
	"2024-01-15", "2024-1-5", "13/04/2026", "03/04/26", "3 Apr 2026", "2024-01-15 10:30", "2024-01-15T10:30:00Z",
	"2024-01-15 10:30+02", "2024/01/15 1:30 PM", "2024-01-15 10:30:00 UTC", "15.01.2024 10:30:00.123",
	"2024-01-15 10:30:00 GMT", "10:30", "3:04 PM", "- 5", "+ 1", "( 5 )", "5 -",
	`""`, `"`, `"a""b"`, "\"two\nlines\"", `\N`,
}

// untidyFile returns some ragged rows, in which a cell is often like the one above it.
func untidyFile(random *rand.Rand) string {
	var text strings.Builder
	cells := make([]string, 6)
	width, delimiter := 1+random.IntN(5), []string{",", ",", ";", "\t"}[random.IntN(4)]
	for row := range 1 + random.IntN(8) {
		for i := range cells {
			if row < 2 || random.IntN(4) == 0 {
				cells[i] = untidyCells[random.IntN(len(untidyCells))]
			}
		}
		length := width
		if random.IntN(6) == 0 {
			length = random.IntN(len(cells) + 1)
		}
		text.WriteString(strings.Join(cells[:length], delimiter) + "\n")
	}
	return text.String()
}

func FuzzDuckDBReadsTheRowsThatTheSurveyOfAnyFileHasCounted(f *testing.F) {
	c := ducktest.Connect(f, ducktest.Open(f, ":memory:"), "SET threads = 1")
	random, path := rand.New(rand.NewPCG(26, 2)), filepath.Join(f.TempDir(), "a.csv")
	copier := textfile.Copier{Dir: f.TempDir(), Cache: new(version.Cache)}
	for range 200 {
		f.Add(untidyFile(random))
	}
	f.Add("a,b\x00c\n1,x\n")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := Survey(t.Context(), copier, version.File{Name: path, Path: path}, nil)
		if err != nil && utf8.ValidString(text) && !strings.ContainsRune(text, 0) {
			t.Fatalf("%q: %v", text, err)
		}
		if err != nil || file.Table.Columns == nil {
			return
		}
		call := file.Call(file.Table.Decide(grid.Habits{}), nil)
		reader := call.Options.Call("read_csv", sqltext.Literal(file.Text.Location()))
		got, err := c.Text("SELECT count(hash(t))::TEXT FROM " +
			readcall.Selection(reader, call.Excluded, call.Replaced) + " t")
		if err != nil || (file.Doubt(nil) == nil && got != strconv.Itoa(file.Table.Rows)) {
			t.Errorf("%q: DuckDB reads %s rows of %d: %.150v", text, got, file.Table.Rows, err)
		}
		runtime.KeepAlive(file)
	})
}

func TestAHeaderWithEmptyNamesAtItsEndOverShiftedRowsIsInDoubt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.csv")
	if err := os.WriteFile(path, []byte("k,n,,,\n"+strings.Repeat("a,1\n", 20)+"\"b,2,\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	copier := textfile.Copier{Dir: t.TempDir(), Cache: new(version.Cache)}
	f, err := Survey(t.Context(), copier, version.File{Name: path, Path: path}, nil)
	if err != nil || f.Doubt(nil) == nil {
		t.Errorf("got no doubt, and %v", err)
	}
}
