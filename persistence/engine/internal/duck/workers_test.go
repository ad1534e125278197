package duck_test

import (
	"sync/atomic"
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
		if got, err := c.Text("SELECT sum(n) || ' ' || current_setting('threads') FROM range(1000) " +
			"t(n)"); got != "499500 3" {
			t.Fatal(got, err)
		}
	}
	stop := db.AddWorker()
	check()
	stop()
	db.RenewWorkers()
	check()
}

func TestWorkersThatAreRecalledJoinAQueryThatIsRunning(t *testing.T) {
	db, err := duck.Open(":memory:", map[string]string{"threads": "2"})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	c := db.Connect()
	defer c.Close()
	if err := c.Exec("CREATE TABLE t AS FROM range(500000) r(n)"); err != nil {
		t.Fatal(err)
	}
	recall := db.DismissWorkers()
	if again := db.DismissWorkers(); recall == nil || again != nil {
		t.Fatal("the workers were not dismissed just once")
	}
	// The first thread to meet a row waits for a second one.
	first, second := make(chan struct{}), make(chan struct{})
	var arrivals atomic.Int32
	if err := c.DefineScalar("meet", duck.Boolean, func(duck.Chunk, duck.Vector) error {
		switch arrivals.Add(1) {
		case 1:
			close(first)
			<-second
		case 2:
			close(second)
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	go func() {
		<-first
		if err := recall(); err != nil {
			t.Error(err)
		}
	}()
	if got, err := c.Text("SELECT count(meet(n))::VARCHAR FROM t"); got != "500000" {
		t.Fatal(got, err)
	}
}
