package main

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	_ "github.com/duckdb/duckdb-go/v2"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/test/drive"
)

// wideTable is eight columns of the types that analysts use most.
const wideTable = `CREATE TABLE wide AS SELECT n::INTEGER AS id, n * 1000003 AS big, n / 7 AS ratio, 'customer ' || n AS name,
	n % 2 = 0 AS flag, DATE '2020-01-01' + (n % 1000)::INTEGER AS day, TIMESTAMP '2020-01-01' + to_seconds(n) AS seen,
	(n / 3)::DECIMAL(12, 2) AS price FROM range(100000) t(n)`

type bench struct {
	dir, binary string
	peerCommand []string
	files       int
	cleanUps    []func()
}

func (b *bench) measure(work func(*bench) []row) []row {
	defer b.cleanUp()
	return work(b)
}

func (b *bench) cleanUp() {
	for _, cleanUp := range slices.Backward(b.cleanUps) {
		cleanUp()
	}
	b.cleanUps = nil
}

func (b *bench) database(setUp string) string {
	b.files++
	path := filepath.Join(b.dir, fmt.Sprintf("db%d.duckdb", b.files))
	db := check(sql.Open("duckdb", path))
	check(db.Exec(setUp))
	must(db.Close())
	return path
}

// server is an MCP server that has been initialized.
type server struct {
	*drive.Process
	tool      string
	arguments drive.Object
	// stateDir is set for duckherd.
	stateDir string
}

// duckherd returns whole results, as the peer does.
func (b *bench) duckherd(database string, flags ...string) *server {
	return b.withDefaultCaps(database, append([]string{"--max-rows", "0", "--max-chars", "0"}, flags...)...)
}

func (b *bench) withDefaultCaps(database string, flags ...string) *server {
	return b.withStateIn(database+".state", database, flags...)
}

func (b *bench) withStateIn(stateDir, database string, flags ...string) *server {
	s := &server{tool: "execute_query", stateDir: stateDir}
	args := []string{"mcp", "--db-path", database, "--state-dir", s.stateDir, "--read-write", "--no-autoinstall"}
	cmd := exec.Command(b.binary, append(args, flags...)...)
	cmd.Stderr = os.Stderr
	b.start(s, cmd)
	b.cleanUps = append(b.cleanUps, func() { _ = exec.Command(b.binary, "stop", "--state-dir", s.stateDir).Run() })
	return s
}

// peer returns nil if none was given.
func (b *bench) peer(setUp string) *server {
	if len(b.peerCommand) == 0 {
		return nil
	}
	s := &server{tool: *peerTool, arguments: drive.Object{"limit": 1000000}}
	b.start(s, exec.Command(b.peerCommand[0], b.peerCommand[1:]...))
	s.query(setUp)
	return s
}

func (b *bench) start(s *server, cmd *exec.Cmd) {
	cmd.Dir = b.dir
	s.Process = check(drive.Start(cmd))
	b.cleanUps = append(b.cleanUps, s.Kill)
	answer(s.Send("initialize", drive.Initialize("2025-11-25", "bench")))
	s.Notify("notifications/initialized", nil)
}

func (s *server) send(sql string) drive.Call {
	arguments := drive.Object{"sql": sql}
	maps.Copy(arguments, s.arguments)
	return s.Tool(s.tool, arguments)
}

func (s *server) query(sql string) []byte { return answer(s.send(sql)) }

// answer waits for a line, and makes sure that no failure is timed as a result.
func answer(call drive.Call) []byte { return checked(call, <-call.Line) }

func checked(call drive.Call, line []byte) []byte {
	edges := string(line[:min(len(line), 120)]) + string(line[max(len(line)-120, 0):])
	if len(line) == 0 || strings.Contains(edges, `"error"`) || strings.Contains(edges, `"isError":true`) ||
		strings.Contains(edges, `success\": false`) {
		panic(fmt.Sprintf("%s failed: %.400s", call.Method, line))
	}
	return line
}

// control connects to a duckherd's daemon.
func (b *bench) control(s *server) control.Client {
	address := check(filepath.Glob(filepath.Join(s.stateDir, "*", "address")))[0]
	client := control.NewClient(check(system.Dial(check(system.ReadAddress(address)))))
	b.cleanUps = append(b.cleanUps, client.Close)
	return client
}

// inspect returns the daemon's pid and its engine.
func inspect(daemon control.Client) (pid int, engine task.Node) {
	tree := check(daemon.Tree(context.Background()))
	return tree.PID, tree.Root.Children[1]
}

// embedded is the same DuckDB in this process, with no supervision at all.
type embedded struct{ *sql.DB }

func (b *bench) embedded(database string) embedded {
	db := check(sql.Open("duckdb", database))
	b.cleanUps = append(b.cleanUps, func() { must(db.Close()) })
	return embedded{db}
}

func (e embedded) query(query string) []byte {
	rows := check(e.Query(query))
	defer rows.Close()
	var (
		out     bytes.Buffer
		encoder = json.NewEncoder(&out)
		values  = make([]any, len(check(rows.Columns())))
		targets = make([]any, len(values))
	)
	for i := range values {
		targets[i] = &values[i]
	}
	for rows.Next() {
		must(rows.Scan(targets...))
		must(encoder.Encode(values))
	}
	must(rows.Err())
	return out.Bytes()
}
