package web

import (
	"strings"
	"testing"
)

func FuzzAnOriginIsRefusedOrHasOneSpelling(f *testing.F) {
	f.Add("HTTPS://App.example:443/")
	f.Add("http://[::1]:8080")
	f.Fuzz(func(t *testing.T, text string) {
		origin, ok := ParseOrigin(text)
		if again, _ := ParseOrigin(origin); ok && (again != origin || strings.ContainsAny(origin, "*@?# \r\n")) {
			t.Errorf("%q is %q, and then %q", text, origin, again)
		}
	})
}
