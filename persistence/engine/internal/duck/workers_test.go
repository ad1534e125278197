package duck_test

import (
	"testing"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
)

func TestWorkersCanBeAddedAndRenewed(t *testing.T) {
	db, err := duck.Open(":memory:", map[string]string{"threads": "3"})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	c := db.Connect()
	defer c.Close()
	check := func() {
		t.Helper()
		if got, err := c.Text("SELECT sum(n) || ' ' || current_setting('threads') FROM range(1000) t(n)"); got != "499500 3" {
			t.Fatal(got, err)
		}
	}
	stop := db.AddWorker()
	check()
	stop()
	db.RenewWorkers()
	check()
}
