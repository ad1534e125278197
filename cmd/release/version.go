package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/semver"
)

// stamp says which source a release is of.
type stamp struct {
	// Version has no leading v, as npm wants it.
	Version string
	// commit is empty without git.
	commit string
	// time is the commit's, or the present if the source is not exactly a commit. The packed files carry it.
	time time.Time
}

// stampOf takes the version that was given, or else the commit's tag. Without either it makes one from the
// time, because a daemon tells by the version that it has been upgraded.
func stampOf(source, given string) (stamp, error) {
	s := stamp{commit: git(source, "rev-parse", "HEAD"), time: time.Now().UTC().Truncate(time.Second)}
	seconds, err := strconv.ParseInt(git(source, "log", "-1", "--format=%ct", "--no-show-signature"), 10, 64)
	isCommit := err == nil && git(source, "status", "--porcelain", "--untracked-files=no") == ""
	if isCommit {
		s.time = time.Unix(seconds, 0).UTC()
	}
	if given != "" {
		if s.Version = strings.TrimPrefix(given, "v"); !isVersion("v" + s.Version) {
			return s, fmt.Errorf("--version %s is not a version such as 1.2.0 or 1.2.0-rc.1", given)
		}
		return s, nil
	}
	for _, tag := range strings.Fields(git(source, "tag", "--points-at", "HEAD", "--sort=-version:refname")) {
		if isCommit && isVersion(tag) {
			s.Version = tag[1:]
			return s, nil
		}
	}
	s.Version = "0.0.0-" + s.time.Format("20060102150405")
	if isCommit {
		s.Version += "-" + s.commit[:12]
	}
	return s, nil
}

// isVersion reports whether a tag has all three numbers, and nothing that npm would drop.
func isVersion(tag string) bool { return semver.Canonical(tag) == tag }

// git returns what a git command prints. That is nothing if git is missing, or the source is not a repository
// of its own.
func git(source string, args ...string) string {
	if _, err := os.Stat(filepath.Join(source, ".git")); err != nil {
		return ""
	}
	output, err := exec.Command("git", append([]string{"-C", source}, args...)...).Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(output))
}
