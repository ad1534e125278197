package task

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// Wait is what a call waits for when it could be running.
type Wait string

// The waits that are not the query's own doing.
const (
	ForSlot   Wait = "slot"
	ForEngine Wait = "engine"
	// ForTrial is the wait while the suspects of a crash run one at a time.
	ForTrial Wait = "trial"
	// ForCommit is the wait at the gate behind another call's slow commit.
	ForCommit Wait = "commit"
	// ForIdleEngine is the wait of a query that may only run alone.
	ForIdleEngine Wait = "idle_engine"
	// ForApproval is the wait for a person.
	ForApproval Wait = "approval"
	// ForSession is the wait behind the earlier calls of the same session.
	ForSession Wait = "session"
	// ForLoan is the wait for a database that is lent to another program.
	ForLoan Wait = "loan"
	// ForCluster is the wait until a cluster starts a query that it has been sent.
	ForCluster Wait = "cluster"
)

// waitWords completes the sentence "It waited".
var waitWords = map[Wait]string{
	ForSlot:     "in the queue for a free slot",
	ForTrial:    "while the cause of a crash was looked for",
	ForApproval: "for approval",
	ForCommit:   "for another call's commit",
	ForSession:  "for the earlier calls of its session",
	ForLoan:     "for the database, which duckherd lend has lent to another program",
	ForCluster:  "for the cluster to start it: the cluster is busy, starting, without a worker or out of reach",
	ForIdleEngine: "for other clients' queries to end: this client or this statement has lately crashed or hung " +
		"DuckDB, so for a while it runs only when it can hurt nobody",
}

func (w Wait) words() string { return cmp.Or(waitWords[w], "for DuckDB to start") }

// Delay is the time that a call lost to others.
type Delay struct {
	// Waited is the sum of its waits, and MostlyFor the cause of the longest.
	Waited    time.Duration `json:"waited_ns,omitempty"`
	MostlyFor Wait          `json:"mostly_for,omitempty"`
	// Restarts counts the runs that were cut off, and Wasted is their time.
	Restarts int           `json:"restarts,omitempty"`
	Wasted   time.Duration `json:"wasted_ns,omitempty"`
}

// explain says in a sentence what the delay took of a deadline, unless that was
// too little to matter, and whether it was enough to be the cause of a timeout.
func (d Delay) explain(timeout time.Duration) (sentence string, isCause bool) {
	var parts []string
	if d.Waited > timeout/20 {
		parts = append(parts, fmt.Sprintf("waited %s %s", d.Waited.Round(time.Millisecond), d.MostlyFor.words()))
	}
	if d.Restarts > 0 {
		times := "once"
		if d.Restarts > 1 {
			times = fmt.Sprint(d.Restarts, " times")
		}
		parts = append(parts, fmt.Sprintf("was restarted %s because of other queries, which cost it %s", times,
			d.Wasted.Round(time.Millisecond)))
	}
	if parts == nil {
		return "", false
	}
	return "It " + strings.Join(parts, ", and ") + ".", d.Waited+d.Wasted > timeout/4
}
