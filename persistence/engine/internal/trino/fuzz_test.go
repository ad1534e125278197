package trino

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/encode"
	"github.com/duckherd/duckherd/persistence/trino"
)

// onePage is the rows of a query that has no more.
type onePage struct{ *rows }

func (p onePage) Next() bool { return len(p.left) > 0 && p.rows.Next() }

func FuzzAPageOfAnyTypeIsRefusedOrGivesJSON(f *testing.F) {
	member := func(signature string) string { return `{"kind":"TYPE","value":` + signature + `}` }
	const (
		decimal = `{"rawType":"decimal","arguments":[{"kind":"LONG","value":30},{"kind":"LONG","value":2}]}`
		text    = `{"rawType":"varchar"}`
	)
	f.Add(strings.Replace(decimal, "30", "50", 1), `[["1.00"]]`)
	f.Add(decimal, `[["-12345678901234567890123.45"],[null]]`)
	f.Add(`{"rawType":"map","arguments":[`+member(text)+`,`+member(decimal)+`]}`, `[[{"a":"1.00"}]]`)
	f.Add(`{"rawType":"array","arguments":[`+member(`{"rawType":"double"}`)+`]}`, `[[[1.5,"NaN",null]]]`)
	f.Add(`{"rawType":"row","arguments":[{"kind":"NAMED_TYPE","value":{"fieldName":{"name":"a"},`+
		`"typeSignature":{"rawType":"tinyint"}}}]}`, `[[[7]]]`)
	f.Fuzz(func(t *testing.T, signature, page string) {
		q := &trino.Query{Columns: make([]trino.Column, 1), Rows: gjson.Parse(page)}
		if json.Unmarshal([]byte(signature), &q.Columns[0].Signature) != nil || !json.Valid([]byte(page)) {
			return
		}
		table, done := tableOf(q, true)
		defer done()
		table.Chunks = onePage{table.Chunks.(*rows)}
		result := encode.NewResult(op.Caps{}, nil)
		if newCaster().Pour(table, result) != nil {
			return
		}
		if object := result.Finish(); !json.Valid(object) ||
			gjson.GetBytes(object, "rowCount").Int() != int64(len(q.Rows.Array())) {
			t.Errorf("%s became %s", page, object)
		}
	})
}

func FuzzATimeIsRefusedOrIsTheOneThatWasWritten(f *testing.F) {
	f.Add("2020-10-25 01:30:00.000001 +05:30")
	f.Add("-0044-02-29 12:00:00 UTC")
	f.Add("+12345-01-01")
	chunk := duck.ChunkOf([]*duck.Type{{ID: duck.Timestamp}})
	defer chunk.Close()
	f.Fuzz(func(t *testing.T, text string) {
		m := &typedTimes{zones: map[string]*time.Location{}}
		for _, id := range []duck.TypeID{duck.Date, duck.Time, duck.TimestampTZ, duck.Timestamp} {
			err := m.store(chunk.Column(0), id, 0, text)
			layout := map[duck.TypeID]string{duck.Timestamp: time.DateTime,
				duck.TimestampTZ: time.DateTime + " -07:00"}[id]
			want, unread := time.Parse(layout, text)
			if got := *(*int64)(chunk.Column(0).At(0, 8)); layout != "" && unread == nil &&
				(err != nil || got != want.UnixMicro()) {
				t.Errorf("%q is %v, %v", text, time.UnixMicro(got).UTC(), err)
			}
		}
	})
}
