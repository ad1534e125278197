package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/test/drive"
)

// createTasks makes n durable tasks, 16 at a time.
func (s *server) createTasks(n int) {
	inFlight(16, n, func(int) { answer(s.Tool("execute_query", drive.Object{"sql": "SELECT 1", "background": true})) })
}

func awaitTasks(daemon control.Client) {
	for check(daemon.Status(context.Background())).Tasks > 0 {
		time.Sleep(10 * time.Millisecond)
	}
}

// taskCreation makes tasks that run at once, and tasks that only queue, behind
// one that sleeps in the tasks' only slot.
func (b *bench) taskCreation() []row {
	const n = 1000
	running, queueing := b.duckherd(b.database("SELECT 1")),
		b.duckherd(b.database("SELECT 1"), "--max-running", "2", "--max-queued", "10000")
	answer(queueing.Tool("execute_query", drive.Object{"sql": "SELECT sleep_ms(600000)", "background": true}))
	daemon := b.control(running)
	file := check(os.Create(filepath.Join(b.dir, "appended")))
	defer file.Close()
	var queued, ran, synced samples
	for range 7 {
		queued.time(func() { queueing.createTasks(n) })
		ran.time(func() { running.createTasks(n) })
		awaitTasks(daemon)
		synced.time(func() {
			for range n {
				check(file.Write(make([]byte, 512)))
				must(file.Sync())
			}
		})
	}
	disk := n / synced.median().Seconds()
	compare := func(work string, taken samples) row {
		rate := n / taken.median().Seconds()
		return row{
			work, fmt.Sprintf("%.0f/s", rate), fmt.Sprintf("append and fsync %.0f/s", disk),
			times(rate, disk) + " the rate",
		}
	}
	return []row{compare("durable tasks made, 16 in flight", queued), compare("the same while each also runs", ran)}
}

// unitCost is what one task, client or row costs at some size.
type unitCost struct {
	time time.Duration
	mib  float64
}

// growth compares the cost of one unit at two sizes, ten times apart.
func (b *bench) growth() []row {
	var rows []row
	for _, work := range []struct {
		unit    string
		large   int
		measure func(*server, control.Client, int) time.Duration
	}{{"stored task", 100000, storeTasks}, {"client", 500, b.serveClients}, {"row", 100000, fetchRows}} {
		var cost [2]unitCost
		for i, size := range []int{work.large / 10, work.large} {
			ours := b.duckherd(b.database(wideTable), "--release-after", "0", "--max-queued", "200000")
			daemon := b.control(ours)
			fetchRows(ours, daemon, 1)
			pid, engine := inspect(daemon)
			before := memory("Anonymous", pid, engine.PID)
			taken := work.measure(ours, daemon, size)
			cost[i] = unitCost{taken, (memory("Anonymous", pid, engine.PID) - before) / float64(size)}
			b.cleanUp()
		}
		name, tenth := fmt.Sprintf("a %s among %d", work.unit, work.large), "among a tenth "
		micros := func(d time.Duration) string { return fmt.Sprintf("%.2f µs", d.Seconds()*1e6) }
		rows = append(rows,
			row{
				name + ", time", micros(cost[1].time), tenth + micros(cost[0].time),
				times(cost[1].time.Seconds(), cost[0].time.Seconds()),
			},
			row{
				name + ", memory", fmt.Sprintf("%.2f KiB", cost[1].mib*1024),
				tenth + fmt.Sprintf("%.2f KiB", cost[0].mib*1024), times(cost[1].mib, cost[0].mib),
			})
	}
	return rows
}

// storeTasks returns the time to make, run and store one of the last tasks.
func storeTasks(ours *server, daemon control.Client, n int) time.Duration {
	const batch = 1000
	var taken samples
	for range n / batch {
		taken.time(func() {
			ours.createTasks(batch)
			awaitTasks(daemon)
		})
	}
	return taken[len(taken)-5:].median() / batch
}

// serveClients returns the time for one call when every client makes one at once.
func (b *bench) serveClients(_ *server, daemon control.Client, n int) time.Duration {
	socket := check(daemon.Status(context.Background())).Socket
	clients := make([]*drive.Client, n)
	for i := range clients {
		conn := check(system.Dial(socket))
		b.cleanUps = append(b.cleanUps, func() { must(conn.Close()) })
		clients[i] = drive.NewClient(conn, conn)
	}
	var taken samples
	for range 11 {
		taken.time(func() {
			inFlight(n, n, func(i int) { answer(clients[i].Tool("execute_query", drive.Object{"sql": "SELECT 1"})) })
		})
	}
	return taken.median() / time.Duration(n)
}

func fetchRows(ours *server, _ control.Client, n int) time.Duration {
	var taken samples
	for range 15 {
		taken.time(func() { ours.query(fmt.Sprint("FROM wide WHERE id < ", n)) })
	}
	return taken.median() / time.Duration(n)
}
