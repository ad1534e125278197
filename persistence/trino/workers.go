package trino

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/duckherd/duckherd/actors/task"
)

// workerCheck is how often a query that gives no rows is checked for a dead worker.
const workerCheck = 2 * time.Second

// stageInfo is a stage of a query, and those that feed it.
type stageInfo struct {
	Tasks []struct {
		TaskStatus struct{ State, Self string }
	}
	SubStages []stageInfo
}

// waitsFor reports whether a task that has not ended is on the node at that address.
func (s stageInfo) waitsFor(node string) bool {
	for _, t := range s.Tasks {
		if state := t.TaskStatus.State; (state == "PLANNED" || state == "RUNNING" || state == "FLUSHING") && addressOf(t.TaskStatus.Self) == node {
			return true
		}
	}
	for _, stage := range s.SubStages {
		if stage.waitsFor(node) {
			return true
		}
	}
	return false
}

// addressOf returns a URI's host and port.
func addressOf(uri string) string {
	parsed, err := url.Parse(uri)
	if err != nil {
		return uri
	}
	return parsed.Host
}

// failedNode is a node that fails the coordinator's pings.
type failedNode struct {
	// URI is what the coordinator pings.
	URI             string
	LastFailureInfo struct{ Type string }
}

// isDead is false for a node that is only slow, as in a long collection of garbage.
func (n failedNode) isDead() bool { return n.LastFailureInfo.Type == "java.net.ConnectException" }

// workerWatch ends a query whose worker has died, for which Trino itself would wait five minutes.
type workerWatch struct {
	due time.Time
	// off is set if the cluster does not show its nodes to this user.
	off bool
}

func newWorkerWatch() workerWatch { return workerWatch{due: time.Now().Add(workerCheck)} }

// check fails only on proof. Without it the call's deadline still ends the query.
func (w *workerWatch) check(ctx context.Context, c *Cluster, query string) error {
	if w.off || time.Now().Before(w.due) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, workerCheck)
	defer cancel()
	var failed []failedNode
	_, err := c.ask(ctx, http.MethodGet, "/v1/node/failed", &failed)
	w.due, w.off = time.Now().Add(workerCheck), statusOf(err) != 0
	for _, node := range failed {
		if !node.isDead() {
			continue
		}
		address := addressOf(node.URI)
		// With a policy of retries the cluster moves the task itself.
		if info, err := c.info(ctx, query); err == nil && info.RetryPolicy == "NONE" && info.OutputStage != nil && info.OutputStage.waitsFor(address) {
			return &task.Mistake{Type: Unavailable, Message: fmt.Sprintf(
				"The worker at %s has died under the query %s, which was therefore stopped. Send it again once the cluster has a worker.", address, query)}
		}
	}
	return nil
}
