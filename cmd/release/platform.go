package main

import (
	"debug/elf"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

// platform is a system and a processor for which DuckDB's driver has a library.
type platform struct {
	// OS and CPU are npm's names.
	OS, CPU      string
	goos, goarch string
	// cc and cxx are the compilers that build it on another platform, and debian is their package.
	cc, cxx, debian string
}

var platforms = []platform{
	{"linux", "x64", "linux", "amd64", "x86_64-linux-gnu-gcc", "x86_64-linux-gnu-g++", "g++-x86-64-linux-gnu"},
	{"linux", "arm64", "linux", "arm64", "aarch64-linux-gnu-gcc", "aarch64-linux-gnu-g++", "g++-aarch64-linux-gnu"},
	{
		"win32", "x64", "windows", "amd64",
		"x86_64-w64-mingw32-gcc-posix", "x86_64-w64-mingw32-g++-posix", "g++-mingw-w64-x86-64-posix",
	},
	{OS: "darwin", CPU: "arm64", goos: "darwin", goarch: "arm64"},
	{OS: "darwin", CPU: "x64", goos: "darwin", goarch: "amd64"},
}

// Name is the platform's name in npm, and in the names of files.
func (p platform) Name() string { return p.OS + "-" + p.CPU }

// Binary is the name of the executable.
func (p platform) Binary() string {
	if p.goos == "windows" {
		return "duckherd.exe"
	}
	return "duckherd"
}

// isNative reports whether Go's default compilers build the platform. Apple's serve both processors.
func (p platform) isNative() bool {
	return p.goos == runtime.GOOS && (p.goarch == runtime.GOARCH || p.goos == "darwin")
}

// checkCompilers says why this machine cannot build the platform, if it cannot.
func (p platform) checkCompilers() error {
	switch {
	case p.isNative():
		return nil
	case p.goos == "darwin":
		return errors.New("it needs Apple's SDK, so it is built only on macOS")
	}
	for _, compiler := range []string{p.cc, p.cxx} {
		if _, err := exec.LookPath(compiler); err != nil {
			return fmt.Errorf("%s is not on PATH (Debian has it in %s)", compiler, p.debian)
		}
	}
	return nil
}

// choosePlatforms returns the platforms of those names, or without names all that this machine can build.
func choosePlatforms(names []string) (chosen []platform, _ error) {
	var known []string
	for _, p := range platforms {
		known = append(known, p.Name())
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no platform %q: choose from %s", name, strings.Join(known, ", "))
		}
	}
	for _, p := range platforms {
		if len(names) > 0 && !slices.Contains(names, p.Name()) {
			continue
		}
		switch err := p.checkCompilers(); {
		case err == nil:
			chosen = append(chosen, p)
		case len(names) > 0:
			return nil, fmt.Errorf("cannot build %s: %w", p.Name(), err)
		default:
			log.Printf("%s is left out: %v", p.Name(), err)
		}
	}
	if len(chosen) == 0 {
		return nil, errors.New("this machine can build no platform")
	}
	return chosen, nil
}

// goCommand returns a go command that works on the checkout, for the platform.
func (r release) goCommand(p platform, verb string, args ...string) *exec.Cmd {
	// These flags override any in GOFLAGS.
	cmd := exec.Command("go", append([]string{verb, "-trimpath", "-buildvcs=false", "-race=false"}, args...)...)
	cmd.Dir, cmd.Stderr = r.source, os.Stderr
	cmd.Env = append(os.Environ(), "CGO_ENABLED=1", "GOOS="+p.goos, "GOARCH="+p.goarch)
	if !p.isNative() {
		cmd.Env = append(cmd.Env, "CC="+p.cc, "CXX="+p.cxx)
	}
	if p.goos == "darwin" { // or the binary would need the version of macOS that built it
		cmd.Env = append(cmd.Env, "MACOSX_DEPLOYMENT_TARGET=12.0")
	}
	return cmd
}

// build builds the binary into the folder bin/PLATFORM, and returns its path.
func (r release) build(p platform) (string, error) {
	const self = "github.com/duckherd/duckherd/cmd/duckherd/internal/self"
	log.Printf("%s: building %s", p.Name(), r.Version)
	binary := filepath.Join(r.out, "bin", p.Name(), p.Binary())
	link := fmt.Sprintf("-s -w -X %[1]s.releaseVersion=v%s -X %[1]s.releaseCommit=%[3]s", self, r.Version, r.commit)
	if err := r.goCommand(p, "build", "-ldflags", link, "-o", binary, "./cmd/duckherd").Run(); err != nil {
		return "", fmt.Errorf("go build: %w", err)
	}
	if p.goos != "linux" {
		return binary, nil
	}
	needs, err := newestImports(binary)
	if err != nil {
		return "", err
	}
	log.Printf("%s: needs glibc %s, and a libstdc++ with GLIBCXX_%s", p.Name(), needs["GLIBC"], needs["GLIBCXX"])
	return binary, nil
}

// newestImports returns the newest version of each shared library's interface that a Linux binary uses.
// They follow the libraries of the machine that linked it.
func newestImports(binary string) (map[string]string, error) {
	file, err := elf.Open(binary)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	symbols, err := file.ImportedSymbols()
	newest := map[string]string{}
	for _, symbol := range symbols {
		library, version, _ := strings.Cut(symbol.Version, "_")
		if semver.Compare("v"+version, "v"+newest[library]) > 0 {
			newest[library] = version
		}
	}
	return newest, err
}
