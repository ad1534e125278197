package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"
)

// thousandRows is a result whose text is as long as an analyst's usually is.
const thousandRows = `CREATE TABLE thousand AS SELECT n AS id, n * 1000003 AS big, n / 7 AS ratio,
	(n / 3)::DECIMAL(12, 2) AS price, md5(n::VARCHAR) AS digest, 'customer ' || n AS name,
	DATE '2020-01-01' + n::INTEGER AS day, n % 2 = 0 AS flag FROM range(1000) t(n)`

// parsed returns a query that ends when a host's does: with the whole reply read and parsed.
func parsed(s *server) func(sql string) []byte {
	return func(sql string) []byte {
		line := s.query(sql)
		must(json.Unmarshal(line, new(any)))
		return line
	}
}

func (b *bench) latency() []row {
	ours, peer, inside := b.duckherd(b.database(wideTable)), b.peer(wideTable), b.embedded(b.database(wideTable))
	capped := b.withDefaultCaps(b.database(wideTable))
	contenders := []func(string) []byte{nil, inside.query}
	if peer != nil {
		contenders = append(contenders, parsed(peer))
	}
	for _, query := range slices.Concat(contenders[1:], []func(string) []byte{ours.query, capped.query}) {
		query(thousandRows)
		query("CREATE TABLE keyed (id INTEGER PRIMARY KEY, name VARCHAR, price DECIMAL(12, 2))")
		query("INSERT INTO keyed SELECT id, name, price FROM wide")
	}
	always := func(sql string) func(int) string { return func(int) string { return sql } }
	byKey := func(n int) string { return fmt.Sprint("SELECT * FROM keyed WHERE id = ", n*37) }
	var rows []row
	for _, work := range []struct {
		name  string
		sql   func(call int) string
		burst int
		ours  *server
	}{
		{"SELECT 1, median", always("SELECT 1"), 100, capped},
		{"a lookup by key, median", byKey, 100, capped},
		{"1,000 rows × 8 columns, median", always("SELECT * FROM thousand"), 20, ours},
	} {
		var taken [3]samples
		contenders[0] = parsed(work.ours)
		for round := range 21 {
			if round == 1 {
				taken = [3]samples{} // the first round only warms up
			}
			for i, query := range contenders {
				for n := range work.burst {
					sql := work.sql(round*work.burst + n)
					taken[i].time(func() { query(sql) })
				}
			}
		}
		rows = append(rows, faster(work.name, taken[0], "peer", taken[2]), faster("", taken[0], "embedded", taken[1]))
	}
	return rows
}

// inFlight does work n times, by that many workers at once.
func inFlight(workers, n int, work func(i int)) {
	var all sync.WaitGroup
	for worker := range workers {
		all.Go(func() {
			for i := worker; i < n; i += workers {
				work(i)
			}
		})
	}
	all.Wait()
}

func (b *bench) pipelined() []row {
	const calls = 2000
	servers := []*server{b.withDefaultCaps(b.database(wideTable)), b.peer(wideTable)}
	var taken [2]samples
	for range 7 {
		for i, s := range servers {
			if s != nil {
				taken[i].time(func() { inFlight(16, calls, func(n int) { parsed(s)(fmt.Sprint("SELECT ", n)) }) })
			}
		}
	}
	rate := func(s samples) string { return fmt.Sprintf("%.0f/s", calls/s.median().Seconds()) }
	r := faster("small calls, 16 in flight", taken[0], "peer", taken[1])
	r.ours = rate(taken[0])
	if servers[1] != nil {
		r.theirs = "peer " + rate(taken[1])
	}
	return []row{r}
}

func (b *bench) coldStart() []row {
	database := b.database(wideTable)
	var ours, theirs samples
	for range 11 {
		ours.time(func() { b.duckherd(database).query("SELECT 1") })
		b.cleanUp()
		if len(b.peerCommand) > 0 {
			theirs.time(func() { b.peer("SELECT 1") })
			b.cleanUp()
		}
	}
	return []row{faster("cold start to first result", ours, "peer", theirs)}
}

// idle keeps the engine alive: by default it exits after three idle seconds.
func (b *bench) idle() []row {
	const settle, watch = 2 * time.Second, 10 * time.Second
	ours, peer := b.duckherd(b.database("SELECT 1"), "--release-after", "0"), b.peer("SELECT 1")
	for range 2 { // the second round pages in the code that was dropped after start-up
		for range 100 {
			ours.query("SELECT 1")
			if peer != nil {
				peer.query("SELECT 1")
			}
		}
		time.Sleep(settle)
	}
	daemon, engine := inspect(b.control(ours))
	pids := []int{ours.Cmd.Process.Pid, daemon, engine.PID}
	before := cpu(pids...)
	time.Sleep(watch)

	size := func(work, field string) row {
		used := memory(field, pids...)
		r := row{work: work, ours: fmt.Sprintf("%.0f MiB", used)}
		if peer != nil {
			theirs := memory(field, peer.Cmd.Process.Pid)
			r.theirs, r.ratio = fmt.Sprintf("peer %.0f MiB", theirs), times(used, theirs)+" the size"
		}
		return r
	}
	return []row{
		size("idle memory (PSS), all three processes", "Pss"), size("the same without the pages of files", "Pss_Anon"),
		{work: "CPU in 10 idle seconds", ours: ms(cpu(pids...) - before)},
	}
}

func (b *bench) tpch() []row {
	setUp := fmt.Sprintf("CALL dbgen(sf = %g)", *scale)
	ours, inside := b.duckherd(b.database(setUp), "--release-after", "0"), b.embedded(b.database(setUp))
	var sum [2]time.Duration
	for n := range 22 {
		var (
			query string
			taken [2]samples
		)
		must(inside.QueryRow("SELECT query FROM tpch_queries() WHERE query_nr = ?", n+1).Scan(&query))
		for range 7 {
			taken[0].time(func() { ours.query(query) })
			taken[1].time(func() { inside.query(query) })
		}
		sum[0], sum[1] = sum[0]+slices.Min(taken[0]), sum[1]+slices.Min(taken[1])
	}
	return []row{{
		fmt.Sprintf("TPC-H at scale %g, best of 7 of each", *scale), ms(sum[0]), "embedded " + ms(sum[1]),
		times(sum[0].Seconds(), sum[1].Seconds()) + " the time",
	}}
}
