package delimited

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

func FuzzATidyCopyIsARectangleWithTheRowsThatWereCounted(f *testing.F) {
	f.Add("Stock\n\nitem;n;day\nnut;1.200;03/04/26\n\"a\"\"b\";2,5;\nTotal;1.202,5;\n\nSource: us\n")
	f.Add("a\tb\r\n1\t\\N\r\n2\tx\\ty\r\n")
	f.Add("k;\n1;\n\n2;\n")
	f.Add("k;\n;\n0;\n\n")
	f.Add("'k'|'v'\n'x'|1|more\n# no\n'y\n")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Survey(t.Context(), opener(text), Options{})
		if err != nil {
			if utf8.ValidString(text) && !strings.ContainsRune(text, 0) {
				t.Fatal(err)
			}
			return
		}
		if file.Width == 0 {
			return
		}
		var tidy strings.Builder
		if _, err := file.Tidy(t.Context(), opener(text), &tidy); err != nil {
			t.Fatal(err)
		}
		// A cell is put before each row, as the reader passes over empty lines.
		rows, inQuotes, marked := 0, false, []byte("x,")
		for _, b := range []byte(tidy.String()) {
			marked, inQuotes = append(marked, b), inQuotes != (b == '"')
			if b == '\n' && !inQuotes {
				rows, marked = rows+1, append(marked, "x,"...)
			}
		}
		reader := csv.NewReader(bytes.NewReader(bytes.TrimSuffix(marked, []byte("x,"))))
		reader.FieldsPerRecord = file.Width + 1
		if _, err := reader.ReadAll(); err != nil || rows != file.Table.Rows {
			t.Errorf("%d rows of %d cells became %q: %v", file.Table.Rows, file.Width, tidy.String(), err)
		}
	})
}

func FuzzAnyQuotedTextComesBackAsOneCell(f *testing.F) {
	f.Add("a,b;\"c\"\n\\ d")
	f.Fuzz(func(t *testing.T, cell string) {
		row := []byte(`1,"` + strings.ReplaceAll(cell, `"`, `""`) + `",2` + "\n")
		var r record
		if n := newCutter(Standard).cut(row, true, &r); n != len(row) || len(r.cells) != 3 || r.cells[1].Text != cell {
			t.Errorf("%q is cut into %+v", row, r.cells)
		}
	})
}

func FuzzTheSieveHidesNoLineThatChangesTheReading(f *testing.F) {
	f.Add("name,12,1.500,2024-02-28 10:00:00", "other,34,2.250,2024-11-03 12:30:00")
	f.Add(`"a b",-5,"1,5",13/03/24`, `"c d",-7,"2,5",14/04/25`)
	f.Add("+ :", "rules, and then the first row")
	f.Fuzz(func(t *testing.T, usual, line string) {
		text, taught := "k,n,x,at\n"+strings.Repeat(usual+"\n", 101), new(surveyor)
		if !utf8.ValidString(line) || strings.ContainsAny(usual+line, "\r\n") ||
			taught.read(t.Context(), opener(text)) != nil || len(taught.Delimiter) > 1 || !taught.survey.MaySkip() {
			return
		}
		var r record
		newCutter(taught.Dialect).cut([]byte(usual+"\n"), true, &r)
		r.line = 102
		taught.learn(&r)
		if taught.sieve == nil || taught.sieve.passLine([]byte(line+"\n")) == 0 {
			return
		}
		// Here the line also has a say in the dialect, which one past the first block has not.
		if with := new(surveyor); with.read(t.Context(), opener(text+line+"\n"+usual)) != nil ||
			with.Dialect != taught.Dialect {
			return
		}
		if got, want := outcome(t, text+line+"\n"+usual, false), outcome(t, text+usual+"\n"+usual, false); got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	})
}

func FuzzADigestOfJSONLacksNoKeyOrKindOfValue(f *testing.F) {
	usual := strings.Repeat(`{"n": 1,"k":"a \"b\"","o":{"n":[1,2],"b":null}}`+"\n", 3000)
	f.Add(`{"n": 2,"k":"c","o":{"n":[3],"b":null}}`)
	var kinds func(place string, value gjson.Result, found map[string]bool)
	kinds = func(place string, value gjson.Result, found map[string]bool) {
		if value.Type != gjson.Null {
			found[fmt.Sprint(place, value.Type, value.IsArray())] = true
		}
		for key, member := range value.ForEach {
			if value.Type == gjson.JSON {
				kinds(place+"."+key.Str, member, found)
			}
		}
	}
	f.Fuzz(func(t *testing.T, line string) {
		var digest strings.Builder
		if !json.Valid([]byte(line)) || DigestJSON(t.Context(), opener(usual+line+"\n"), &digest) != nil {
			return
		}
		has, wanted := map[string]bool{}, map[string]bool{}
		for kept := range strings.Lines(digest.String()) {
			kinds("", gjson.Parse(kept), has)
		}
		kinds("", gjson.Parse(line), wanted)
		for kind := range wanted {
			if !has[kind] && gjson.Parse(line).IsObject() {
				t.Errorf("the digest lacks %s", kind)
			}
		}
	})
}
