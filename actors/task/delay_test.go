package task

import (
	"strings"
	"testing"
	"time"
)

func TestATimeoutSaysWhereItsTimeWent(t *testing.T) {
	type at = map[int]Event // by the second
	for want, events := range map[string]at{
		"No table was changed. Narrow the query":                               {1: Admitted{}},
		"It waited 1m0s in the queue for a free slot. Send it again later":     {},
		"It waited 5s in the queue for a free slot. Narrow the query":          {5: Admitted{}},
		"restarted once because of other queries, which cost it 40s. Send it":  {0: Admitted{}, 40: Lost{}},
		"It waited 50s for another call's commit. Send it again later":         {0: Admitted{}, 5: Held{ForCommit}, 55: Held{}},
		"It waited 59s for other clients' queries to end: this client or this": {0: Admitted{}, 1: Held{ForIdleEngine}},
	} {
		start := time.Now()
		m := NewMachine(NewID(), Call{Arrived: start, Timeout: time.Minute})
		events[60] = Cancel{Reason: Timeout}
		for second := range 61 {
			m.Step(start.Add(time.Duration(second)*time.Second), events[second])
		}
		if got := m.Record().Explain(); !strings.Contains(got, want) {
			t.Errorf("%q is missing from: %s", want, got)
		}
	}
}
