package trino

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func FuzzANameKeepsItsMeaningAndLosesItsPassword(f *testing.F) {
	f.Add("ana", "host:8080/hive/web?query_max_run_time=1h")
	f.Add("a%40b", "[::1]")
	f.Fuzz(func(t *testing.T, user, rest string) {
		const password = "hunter2"
		if strings.ContainsAny(user, ":/?#@") || strings.Contains(user+rest, "hunter") {
			return
		}
		a, err := ParseName("trino://" + user + ":" + password + "@" + rest)
		if strings.Contains(fmt.Sprint(a.Name, err), password) {
			t.Fatalf("got %q and %v", a.Name, err)
		}
		again, unread := ParseName(a.Name)
		again.Password = a.Password
		if err == nil && (unread != nil || !reflect.DeepEqual(again, a)) {
			t.Errorf("%+v reads back as %+v, %v", a, again, unread)
		}
	})
}
