package test

import (
	"os"
	"os/exec"
	"testing"
)

func TestAnInstalledServerKeepsItsProjectWhereverTheHostStartsIt(t *testing.T) {
	w := newWorld(t)
	w.write("project/sales.csv", "n\n7\n")
	w.write("project/data/shop.csv", "n\n1\n")
	w.write("host/private.csv", "n\n9\n")
	output := w.in("project").mustRun("install", "claude-desktop", "--db-path", "data/shop.csv", "--yes", "--json")
	content, err := os.ReadFile(decode[struct{ File string }](t, []byte(output)).File)
	must(t, err)
	type server struct {
		Command string
		Args    []string
	}
	installed := decode[struct{ McpServers map[string]server }](t, content).McpServers["duckdb"]

	cmd := exec.Command(installed.Command, installed.Args...)
	cmd.Dir, cmd.Env = w.path("host"), w.env
	c := w.start(cmd).speak(legacy)
	c.expect("SELECT sales.n + shop.n FROM 'sales.csv' sales, shop", "[[8]]")
	c.refuses("FROM '"+w.path("host/private.csv")+"'", "--allow-dir")
}
