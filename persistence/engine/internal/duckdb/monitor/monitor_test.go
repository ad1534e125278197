package monitor

import (
	"sync"
	"testing"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/backend"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck/ducktest"
	"github.com/duckherd/duckherd/persistence/link"
)

type deaf struct{ backend.Daemon }

func (deaf) Send(link.Frame) {}

func TestAnInterruptThatComesBeforeItsQueryIsNotLost(t *testing.T) {
	conn := ducktest.Connect(t, ducktest.Open(t, ""))
	m := Monitor{Job: backend.NewJob("id", op.Request{}, deaf{})}
	defer m.Close()
	m.Expose(&conn)
	first := make(chan struct{})
	noteFirst := sync.OnceFunc(func() { close(first) })
	stop := InterruptNow(func() {
		m.Interrupt()
		noteFirst()
	})
	<-first
	if err := conn.Exec("SELECT sum(i) FROM range(1000000000000000) t(i)"); err == nil {
		t.Error("the query finished")
	}
	stop()
	if err := conn.Exec("SELECT sum(i) FROM range(10000000) t(i)"); err != nil {
		t.Errorf("after the interrupts were stopped: %v", err)
	}
}
