package trino

import (
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/duckherd/duckherd/actors/op"
)

const (
	// workerCheck is how often a query that gives no rows is checked for a dead
	// worker, and how long one check may take.
	workerCheck = 2 * time.Second
	// nodeTableCheck replaces workerCheck on clusters where each check costs a query.
	nodeTableCheck = 10 * time.Second
)

type taskInfo struct {
	TaskStatus struct{ State, Self string }
}

// stageTree is a stage of a query with those that feed it, as Trino had them before 477.
type stageTree struct {
	Tasks     []taskInfo
	SubStages []stageTree
}

func (s stageTree) allTasks() []taskInfo {
	tasks := slices.Clone(s.Tasks)
	for _, stage := range s.SubStages {
		tasks = append(tasks, stage.allTasks()...)
	}
	return tasks
}

// stageList is all the stages of a query, as Trino has them since.
type stageList struct {
	Stages []struct{ Tasks []taskInfo }
}

// awaitedNodes returns the addresses of the nodes whose death would hang the query.
func (i queryInfo) awaitedNodes() (addresses []string) {
	if i.RetryPolicy != "NONE" { // the cluster moves a lost task itself
		return nil
	}
	var tasks []taskInfo
	if i.OutputStage != nil {
		tasks = i.OutputStage.allTasks()
	}
	if i.Stages != nil {
		for _, stage := range i.Stages.Stages {
			tasks = append(tasks, stage.Tasks...)
		}
	}
	for _, t := range tasks {
		if slices.Contains([]string{"PLANNED", "RUNNING", "FLUSHING"}, t.TaskStatus.State) {
			addresses = append(addresses, addressOf(t.TaskStatus.Self))
		}
	}
	return addresses
}

// addressOf returns a URI's host and port.
func addressOf(uri string) string {
	parsed, err := url.Parse(uri)
	if err != nil {
		return uri
	}
	return parsed.Host
}

// workerWatch fails a query whose worker has died. Trino itself would wait for minutes.
type workerWatch struct {
	due time.Time
	// useTable is set if the coordinator has no /v1/node/failed, as by default it has not since 477.
	useTable bool
	// off is set if the cluster does not show its nodes to this user.
	off bool
}

func newWorkerWatch() workerWatch { return workerWatch{due: time.Now().Add(workerCheck)} }

// check returns an error only if a worker is known to be dead. Otherwise the call's deadline ends the query.
func (w *workerWatch) check(r Runner, query string) error {
	if w.off || time.Now().Before(w.due) {
		return nil
	}
	r, cancel := r.Aside(workerCheck)
	defer cancel()
	var dead string
	if w.useTable {
		dead = w.findUnlisted(r, query)
		w.due = time.Now().Add(nodeTableCheck)
	} else {
		dead = w.findFailed(r, query)
		w.due = time.Now().Add(workerCheck)
	}
	if dead == "" {
		return nil
	}
	return op.Errorf(Unavailable, "The worker at %s has died under the query %s, "+
		"which was therefore stopped. Send it again once the cluster has a worker.", dead, query)
}

// findFailed returns a node that the query waits for, and that refuses the coordinator's pings.
func (w *workerWatch) findFailed(r Runner, query string) string {
	var failed []struct {
		URI             string
		LastFailureInfo struct{ Type string }
	}
	_, err := r.ask(r.Context, http.MethodGet, "/v1/node/failed", &failed)
	w.useTable = statusOf(err) == http.StatusNotFound
	w.off = statusOf(err) == http.StatusForbidden || statusOf(err) == http.StatusUnauthorized
	for _, node := range failed {
		// Any other failure may be that of a slow node, as in a long garbage collection.
		if node.LastFailureInfo.Type != "java.net.ConnectException" {
			continue
		}
		info, err := r.info(r.Context, query)
		if address := addressOf(node.URI); err == nil && slices.Contains(info.awaitedNodes(), address) {
			return address
		}
	}
	return ""
}

// findUnlisted returns a node that the query waits for, and that system.runtime.nodes
// lacks. That table keeps a slow node, as inactive, and drops one that refuses connections.
func (w *workerWatch) findUnlisted(r Runner, query string) string {
	info, err := r.info(r.Context, query) // ask this first, so that a node that has just joined is in the table too
	awaited := info.awaitedNodes()
	if err != nil || len(awaited) == 0 {
		return ""
	}
	r.Session.transaction = "" // a failure inside the query's transaction would abort it
	rows, err := r.textsInTime("SELECT http_uri FROM system.runtime.nodes")
	w.off = isDenial(err)
	if err != nil || len(rows) == 0 {
		return ""
	}
	for _, address := range awaited {
		if !slices.ContainsFunc(rows,
			func(row []string) bool { return len(row) == 1 && addressOf(row[0]) == address }) {
			return address
		}
	}
	return ""
}
