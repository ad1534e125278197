// Command bench measures duckherd beside DuckDB in-process and beside another
// MCP server. It drives the real binary over stdio, through the shared daemon,
// and interleaves the contenders so that all meet the same machine.
//
//	go run ./test/bench [-only REGEXP] [-- PEER COMMAND...]
//
// The peer is any stdio server with a tool that takes SQL. It is given its
// table through that tool.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"text/tabwriter"

	"github.com/duckherd/duckherd/test/drive"
)

var (
	only     = flag.String("only", "", "run only the work whose name matches this `regexp`")
	binary   = flag.String("binary", "", "the duckherd to measure (default: build this checkout)")
	peerTool = flag.String("peer-tool", "query_duckdb", "the peer's tool, which takes the arguments sql and limit")
	scale    = flag.Float64("scale", 1, "the scale of TPC-H, and of the kept result")
)

// row is one line of the report.
type row struct{ work, ours, theirs, ratio string }

var works = []struct {
	name string
	run  func(*bench) []row
}{
	{"latency", (*bench).latency},
	{"pipelined", (*bench).pipelined},
	{"cold", (*bench).coldStart},
	{"launcher", (*bench).launcher},
	{"idle", (*bench).idle},
	{"tpch", (*bench).tpch},
	{"tokens", (*bench).tokens},
	{"checks-acme", (*bench).checksOfModels},
	{"checks-tpc", (*bench).checksOfSuites},
	{"checks-cost", (*bench).checksCost},
	{"cancel", (*bench).cancel},
	{"stuck", (*bench).stuck},
	{"runaways", (*bench).besideRunaways},
	{"bystander", (*bench).bystander},
	{"flood", (*bench).besideFlood},
	{"write", (*bench).smallWrite},
	{"undo", (*bench).undoCost},
	{"undo-bulk", (*bench).bulkUpdate},
	{"undo-large", (*bench).besideLargeValues},
	{"undo-old", (*bench).oldUndo},
	{"undo-script", (*bench).longScript},
	{"policy", (*bench).policyCost},
	{"branch-create", (*bench).branchCreation},
	{"branch-tpch", (*bench).branchQueries},
	{"branch-merge", (*bench).merges},
	{"branch-idle", (*bench).idleBranches},
	{"sessions", (*bench).sessions},
	{"results", (*bench).keptResults},
	{"files", (*bench).checkedFiles},
	{"sandbox", (*bench).sandboxCost},
	{"describe", (*bench).findingData},
	{"describe-values", (*bench).findingValues},
	{"http", (*bench).overHTTP},
	{"connected", (*bench).connectedClients},
	{"tasks", (*bench).taskCreation},
	{"history", (*bench).historyCost},
	{"page", (*bench).historyPage},
	{"console-delay", (*bench).consoleDelay},
	{"console-cost", (*bench).consoleCost},
	{"console-diff", (*bench).consoleDiff},
	{"console-size", (*bench).consoleAtSize},
	{"growth", (*bench).growth},
	{"cluster-queries", onCluster((*bench).clusterTPCH)},
	{"cluster-stops", onCluster((*bench).clusterCancel)},
	{"cluster-export", onCluster((*bench).clusterExport)},
}

func main() {
	flag.Parse()
	log.SetFlags(0)
	dir := check(os.MkdirTemp("", "bench"))
	b := &bench{dir: dir, binary: *binary, peerCommand: flag.Args()}
	defer os.RemoveAll(dir)
	if b.binary == "" {
		b.binary = check(drive.Build(dir))
	}
	fmt.Printf("%s/%s, %d cores, %s\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	report := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(report, "work\tduckherd\tbeside\tratio")
	for _, work := range works {
		if !check(regexp.MatchString(*only, work.name)) {
			continue
		}
		log.Print("measuring ", work.name)
		for _, r := range b.measure(work.run) {
			fmt.Fprintf(report, "%s\t%s\t%s\t%s\n", r.work, r.ours, r.theirs, r.ratio)
		}
	}
	must(report.Flush())
}

// must panics, so that deferred calls still end the servers.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func check[T any](value T, err error) T {
	must(err)
	return value
}
