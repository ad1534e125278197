package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
)

func FuzzQuotingLongNumbersChangesNothingElse(f *testing.F) {
	f.Add([]byte(`[{"a\"":123456789012345678901234,"b":true,"c":"9e9","d":{"e":123456789012345678901234},"f":-0.12345678901234567890}]`))
	tokens := func(text []byte) (all []string, err error) {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		for {
			token, err := decoder.Token()
			if err != nil {
				return all, err
			}
			all = append(all, fmt.Sprint(token))
		}
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var q quoter
		for _, b := range text {
			q.take(b)
		}
		if !json.Valid(text) {
			return
		}
		quoted := append(q.out, q.number...)
		want, _ := tokens(text)
		got, err := tokens(quoted)
		if !errors.Is(err, io.EOF) || !slices.Equal(got, want) || (q.keys == nil) != bytes.Equal(quoted, text) {
			t.Errorf("%s became %s, with the keys %q", text, quoted, q.keys)
		}
	})
}
