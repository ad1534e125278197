package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// launcher compares the binary alone with the binary behind npm's launcher, on the Node that is on PATH.
func (b *bench) launcher() []row {
	about, err := exec.Command("node", "-p", "`${process.version} ${process.platform}-${process.arch}`").Output()
	if err != nil {
		return []row{{work: "the launcher needs node on PATH"}}
	}
	node, platform, _ := strings.Cut(strings.TrimSpace(string(about)), " ")
	binary := b.binary
	defer func() { b.binary = binary }()
	commands := []string{b.installLauncher(platform), binary}

	var first, later [2]samples
	database := b.database(wideTable)
	for range 15 {
		for i, command := range commands {
			b.binary = command
			var s *server
			first[i].time(func() {
				s = b.withDefaultCaps(database)
				s.query("SELECT 1")
			})
			for range 200 {
				later[i].time(func() { s.query("SELECT 1") })
			}
			b.cleanUp()
		}
	}
	start := slower("first result through the launcher, on Node "+node, first[0], "bare", first[1])
	start.ratio = ms(first[0].median()-first[1].median()) + " more"
	return []row{start, slower("a later call, median", later[0], "bare", later[1])}
}

// installLauncher lays out this checkout's launcher and the binary as npm would, and returns the launcher.
func (b *bench) installLauncher(platform string) string {
	checkout := string(bytes.TrimSpace(check(exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output())))
	launcher := filepath.Join(b.dir, "duckherd.js")
	must(os.WriteFile(launcher, check(os.ReadFile(filepath.Join(checkout, "cmd/release/files/duckherd.js"))), 0o700))
	bin := filepath.Join(b.dir, "node_modules", "duckherd-"+platform, "bin")
	must(os.MkdirAll(bin, 0o700))
	must(os.Symlink(check(filepath.Abs(b.binary)), filepath.Join(bin, "duckherd")))
	return launcher
}
