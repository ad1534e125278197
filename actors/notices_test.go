package actors

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/duckherd/duckherd/actors/task"
)

func TestAnObserverHearsAllThatHappensUntilItStops(t *testing.T) {
	withHerd(t, func(f *fixture) {
		var (
			mu    sync.Mutex
			heard []string
		)
		stop := f.Observe(func(notice task.Notice) {
			mu.Lock()
			defer mu.Unlock()
			heard = append(heard, fmt.Sprintf("%T", notice))
		})
		ann := f.connect("ann")
		synctest.Wait()
		f.cancel(f.startAs(ann, "stuck"))
		f.after(grace, "run stuck", "interrupt stuck", "kill")
		ann.Leave()
		synctest.Wait()
		stop()
		f.start("unheard")

		want := []string{
			"task.ClientJoined", "task.CallQueued", "task.CallStarted", "task.CallEnded",
			"task.CallStuck", "task.EngineEnded", "task.EngineStarted", "task.ClientLeft",
		}
		if !slices.Equal(heard, want) {
			t.Errorf("heard %s", heard)
		}
	})
}
