package main

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/duckherd/duckherd/test/drive"
)

// session returns the same server with every query in a new session.
func (s *server) session() *server {
	var opened struct {
		Result struct{ StructuredContent struct{ SessionID string } }
	}
	must(json.Unmarshal(answer(s.Tool(s.tool, drive.Object{"sql": "SET VARIABLE v = 1", "session": "new"})), &opened))
	within := *s
	within.arguments = drive.Object{"session": opened.Result.StructuredContent.SessionID}
	return &within
}

func (b *bench) sessions() []row {
	const idle, watch = 200, 5 * time.Second
	ours := b.duckherd(b.database(wideTable), "--release-after", "0")
	contenders := []*server{ours.session(), ours}
	measure := func() (taken [2]samples) {
		for range 20 {
			for i, s := range contenders {
				for range 100 {
					taken[i].time(func() { s.query("SELECT 1") })
				}
			}
		}
		return taken
	}
	few := measure()

	daemon, engine := inspect(b.control(ours))
	before := memory("Anonymous", daemon, engine.PID)
	for range idle {
		ours.session()
	}
	each := (memory("Anonymous", daemon, engine.PID) - before) / idle
	time.Sleep(time.Second)
	used := cpu(daemon, engine.PID)
	time.Sleep(watch)
	used = cpu(daemon, engine.PID) - used
	return []row{
		slower("SELECT 1 in a session, median", few[0], "outside", few[1]),
		slower("SELECT 1 beside 200 idle sessions, median", measure()[1], "beside one", few[1]),
		{work: "an idle session among 200, memory", ours: fmt.Sprintf("%.0f KiB", each*1024)},
		{work: "CPU of 200 sessions in 5 idle seconds", ours: ms(used)},
	}
}
