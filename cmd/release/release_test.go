package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/licenseclassifier/v2/assets"

	"github.com/duckherd/duckherd/test/need"
)

// The packages themselves are installed and run by the tests in test/packages.

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectVersion(t *testing.T, source, given, pattern string) {
	t.Helper()
	s, err := stampOf(source, given)
	must(t, err)
	if !regexp.MustCompile("^"+pattern+"$").MatchString(s.Version) || !isVersion("v"+s.Version) {
		t.Errorf("the version is %s, and should be like %s", s.Version, pattern)
	}
}

func TestAVersionIsFoundWithoutGit(t *testing.T) {
	expectVersion(t, t.TempDir(), "", `0\.0\.0-\d{14}`)
	expectVersion(t, t.TempDir(), "v1.2.0-rc.1", `1\.2\.0-rc\.1`)
	for _, given := range []string{"1.2", "latest", "1.2.0+build", "../1.2.0", `1.2.0"`} {
		if _, err := stampOf(t.TempDir(), given); err == nil {
			t.Errorf("%s passed as a version", given)
		}
	}
}

func TestOnlyAnUnchangedCommitHasItsTagsVersion(t *testing.T) {
	need.Program(t, "git")
	source := t.TempDir()
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(t.TempDir(), "none"))
	t.Setenv("GIT_COMMITTER_DATE", "2026-01-02T03:04:05Z")
	run := func(args ...string) {
		t.Helper()
		options := []string{"-C", source, "-c", "user.name=a", "-c", "user.email=a@example.com"}
		must(t, exec.Command("git", append(options, args...)...).Run())
	}
	must(t, os.WriteFile(filepath.Join(source, "file"), nil, 0o600))
	run("init")
	run("add", "file")
	run("commit", "-m", "first")
	run("tag", "nightly")
	expectVersion(t, source, "", `0\.0\.0-20260102030405-[0-9a-f]{12}`)
	run("tag", "v1.2.0")
	expectVersion(t, source, "", `1\.2\.0`)
	must(t, os.WriteFile(filepath.Join(source, "file"), []byte("changed"), 0o600))
	expectVersion(t, source, "", `0\.0\.0-\d{14}`)
}

func TestAPlatformWithoutCompilersIsLeftOutUnlessAskedFor(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	chosen, err := choosePlatforms(nil)
	must(t, err)
	for _, p := range platforms {
		_, err := choosePlatforms([]string{p.Name()})
		if slices.Contains(chosen, p) != p.isNative() || (err == nil) != p.isNative() {
			t.Errorf("%s: the default is %v, and asking for it gave %v", p.Name(), chosen, err)
		}
	}
	if _, err := choosePlatforms([]string{"linux-amd64"}); err == nil || !strings.Contains(err.Error(), "linux-x64") {
		t.Errorf("an unknown platform gave %v", err)
	}
}

func TestTheLauncherDependsOnThePlatformsInTheFolder(t *testing.T) {
	r := release{stamp: stamp{Version: "1.2.0"}, out: t.TempDir()}
	for _, name := range []string{"darwin-arm64-1.2.0", "linux-x64-1.2.0", "linux-arm64-1.1.0"} {
		must(t, os.WriteFile(filepath.Join(r.out, "duckherd-"+name+".tgz"), nil, 0o600))
	}
	var manifest struct{ OptionalDependencies map[string]string }
	must(t, json.Unmarshal(r.launcher().entries[0].content, &manifest))
	if got := manifest.OptionalDependencies; len(got) != 2 || got["duckherd-darwin-arm64"] != "1.2.0" ||
		got["duckherd-linux-x64"] != "1.2.0" {
		t.Errorf("it depends on %v", got)
	}
}

func TestTheListOfComponentsIsOfTheLinkedDuckDB(t *testing.T) {
	modules, err := os.ReadFile("../../go.mod")
	must(t, err)
	if !strings.Contains(string(modules), "libduckdb/linux-amd64 "+listedDuckDB+" ") {
		t.Error("DuckDB has been upgraded: see listedDuckDB")
	}
	for _, c := range componentsOf(platform{goos: "windows"}) {
		if _, err := assets.ReadLicenseFile("License/" + c.licence); err != nil {
			t.Errorf("%s: %v", c.name, err)
		}
	}
}
