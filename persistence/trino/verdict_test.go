package trino

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/duckherd/duckherd/actors/task"
)

// evidence is a coordinator that remembers one write, and finds a row for the queries that have some text.
type evidence struct{ info, finds string }

func (e evidence) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch sql, _ := io.ReadAll(r.Body); {
	case r.Method == http.MethodPost:
		fmt.Fprintf(w, `{"id":"q","nextUri":"/%t"}`, e.finds != "" && strings.Contains(string(sql), e.finds))
	case r.URL.Path == "/true":
		fmt.Fprint(w, `{"id":"q","data":[[1]]}`)
	case r.URL.Path == "/false":
		fmt.Fprint(w, `{"id":"q"}`)
	case e.info == "":
		w.WriteHeader(http.StatusGone)
	default:
		fmt.Fprint(w, e.info)
	}
}

func TestAnOrphanedWriteIsJudgedOnlyOnEvidence(t *testing.T) {
	const cancelled = `{"state":"FAILED","errorCode":{"name":"USER_CANCELED","type":"USER_ERROR"},"finalQueryInfo":true,"queryType":%q,"outputStage":{},
		"queryStats":{"operatorSummaries":[{"operatorType":%q,"inputPositions":%d}]}}`
	const refused = `{"state":"FAILED","errorCode":{"name":"TABLE_NOT_FOUND","type":"USER_ERROR"},"finalQueryInfo":true}`
	early, late := fmt.Sprintf(cancelled, "INSERT", "TableFinishOperator", 0), fmt.Sprintf(cancelled, "INSERT", "TableFinishOperator", 2)
	for name, test := range map[string]struct {
		evidence
		stepwise bool
		want     task.Outcome
	}{
		"finished":                     {evidence{`{"state":"FINISHED","finalQueryInfo":true}`, ""}, false, task.Committed},
		"refused":                      {evidence{refused, ""}, false, task.RolledBack},
		"a procedure failed halfway":   {evidence{refused, ""}, true, task.Unknown},
		"stopped early on Iceberg":     {evidence{early, "'iceberg'"}, false, task.RolledBack},
		"stopped early elsewhere":      {evidence{early, ""}, false, task.Unknown},
		"stopped late":                 {evidence{late, "'iceberg'"}, false, task.Unknown},
		"stopped late with a snapshot": {evidence{late, "t$snapshots"}, false, task.Committed},
		"a delete of whole files":      {evidence{fmt.Sprintf(cancelled, "DELETE", "TableMutationOperator", 0), "'iceberg'"}, false, task.Unknown},
		"forgotten":                    {evidence{"", "'iceberg'"}, false, task.Unknown},
		"forgotten with a snapshot":    {evidence{"", "t$snapshots"}, false, task.Committed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(PasswordVariable, "")
			server := httptest.NewServer(test.evidence)
			defer server.Close()
			c, err := Open("trino://"+server.Listener.Addr().String(), t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			defer c.Close()
			r := Runner{Cluster: c, Session: c.NewSession(), Context: context.Background(), Call: task.NewID()}
			q, err := r.Write("INSERT", Intent{
				Table: []string{"lake", "sales", "t"}, Stepwise: test.stepwise,
				IfLanded: task.Landing{Effects: task.Effects{Outcome: task.Committed}}, IfNot: task.Landing{Effects: task.NothingWritten},
			})
			if err != nil {
				t.Fatal(err)
			}
			_ = q.note.file.Close() // as its process's death would
			for range 2 {           // the second finds the verdict on disk
				if got := c.Lookup(r.Call, time.Time{}); got.Outcome != test.want || (got.RemoteID == q.ID) != (test.want == task.Unknown) {
					t.Fatalf("got %+v, want %s", got.Effects, test.want)
				}
				server.Close()
			}
		})
	}
}
