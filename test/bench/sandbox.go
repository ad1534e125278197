package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
)

var baseline = flag.String("baseline", "",
	"another duckherd, such as the last release, for the works \"sandbox\" and \"tokens\" to be compared with")

// sandboxCost measures the default sandbox beside --no-sandbox, or beside the binary of -baseline.
func (b *bench) sandboxCost() (report []row) {
	const manyFiles = 10_000
	b.embedded("").query(fmt.Sprintf("COPY (%s) TO '%s/one.parquet'; COPY (%[1]s) TO '%[2]s/one.csv'", wideRows(20),
		b.dir))
	for _, format := range []string{"csv", "parquet"} {
		content := check(os.ReadFile(filepath.Join(b.dir, "one."+format)))
		for i := range manyFiles {
			folder := filepath.Join(b.dir, "many", fmt.Sprint(i%100))
			must(os.MkdirAll(folder, 0o700))
			must(os.WriteFile(filepath.Join(folder, fmt.Sprint(i, ".", format)), content, 0o600))
		}
	}
	defer os.RemoveAll(filepath.Join(b.dir, "many"))

	other := "--no-sandbox"
	startOther := func(database string, flags ...string) *server {
		return b.duckherd(database, append(flags, other)...)
	}
	if *baseline != "" {
		other = "the baseline"
		startOther = func(database string, flags ...string) *server {
			defer func(own string) { b.binary = own }(b.binary)
			b.binary = *baseline
			return b.duckherd(database, flags...)
		}
	}
	ours, theirs := b.duckherd(b.database(wideTable), "--release-after", "0"),
		startOther(b.database(wideTable), "--release-after", "0")
	for _, work := range []struct {
		name, sql string
		rounds    int
	}{
		{"SELECT 1", "SELECT 1 -- %d", 3000},
		{"a lookup by key", "FROM wide WHERE id = %d", 3000},
		{"a scan of 10,000 CSV files", "SELECT sum(big) + %d FROM 'many/*/*.csv'", 9},
		{"a scan of 10,000 Parquet files", "SELECT sum(big) + %d FROM 'many/*/*.parquet'", 9},
	} {
		var with, without samples
		for i := range work.rounds {
			sql := fmt.Sprintf(work.sql, i)
			with.time(func() { ours.query(sql) })
			without.time(func() { theirs.query(sql) })
		}
		report = append(report, slower(work.name+", median", with, other, without))
	}
	b.cleanUp()

	database, otherDatabase := b.database(wideTable), b.database(wideTable)
	var with, without samples
	for range 31 {
		with.time(func() { b.duckherd(database).query("SELECT 1") })
		b.cleanUp()
		without.time(func() { startOther(otherDatabase).query("SELECT 1") })
		b.cleanUp()
	}
	return append(report, slower("cold start to first result, median", with, other, without))
}
