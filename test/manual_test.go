package test

import (
	"bytes"
	"cmp"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/duckherd/duckherd/test/need"
)

var consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")

// Each console block of the manual is run by a shell, a page at a time, in a
// copy of the checkout's docs. In the output that a block shows, … stands for
// any text, and the lines may come in any order.
func TestTheManualsExamplesRun(t *testing.T) {
	needUnix(t, "/bin/sh")
	t.Parallel()
	pages, err := filepath.Glob("../docs/*.md")
	must(t, err)
	for _, page := range append(pages, "../README.md") {
		text, err := os.ReadFile(page)
		must(t, err)
		blocks := consoleBlock.FindAllStringSubmatch(string(text), -1)
		if blocks == nil {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			if strings.Contains(string(text), "\n$ curl ") {
				need.Program(t, "curl")
			}
			w := newWorld(t)
			local := strings.NewReplacer("go run ./cmd/duckherd", "duckherd", "127.0.0.1:8080", freeAddress(t))
			must(t, os.CopyFS(w.path("docs"), os.DirFS("../docs")))
			for _, block := range blocks {
				for _, example := range strings.Split("\n"+block[1], "\n$ ")[1:] {
					command, shown, _ := strings.Cut(strings.ReplaceAll(example, "\\\n", ""), "\n")
					w.runExample(local.Replace(command), shown)
				}
			}
		})
	}
}

var (
	localLink = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlug = regexp.MustCompile(`[^\w -]`)
)

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob("../docs/*.md")
	must(t, err)
	for _, page := range append(pages, "../README.md") {
		text, err := os.ReadFile(page)
		must(t, err)
		for _, link := range localLink.FindAllStringSubmatch(string(text), -1) {
			file, anchor := cmp.Or(link[1], filepath.Base(page)), link[2]
			target, err := os.ReadFile(filepath.Join(filepath.Dir(page), file))
			if err != nil || (anchor != "" && !slices.Contains(anchorsOf(string(target)), anchor)) {
				t.Errorf("%s has a broken link to %s#%s", page, file, anchor)
			}
		}
	}
}

func anchorsOf(page string) []string {
	var anchors []string
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		anchors = append(anchors, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(match[1]), ""), " ",
			"-"))
	}
	return anchors
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func (w *world) runExample(command, shown string) {
	shell := exec.Command("/bin/sh", "-c", command)
	// A slow machine gets a longer drain than the manual's reader needs.
	shell.Dir, shell.Env = w.dir, append(w.env, "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"), "DUCKHERD_DRAIN=1m")
	// On one pipe, a line of the log could land in the middle of a long answer.
	var stdout, stderr bytes.Buffer
	shell.Stdout, shell.Stderr = &stdout, &stderr
	err := shell.Run()
	output := append(stdout.Bytes(), stderr.Bytes()...)
	if err != nil {
		w.t.Fatalf("%s: %v\n%s", command, err, output)
	}
	for line := range strings.Lines(shown) {
		pattern := "(?m)^" + strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSuffix(line, "\n")), "…", ".*") + "$"
		if !regexp.MustCompile(pattern).Match(output) {
			w.t.Errorf("%s\ndoes not print %s\n%.3000s", command, line, output)
		}
	}
}
