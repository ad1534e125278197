// Package need is for tests that take more than Go and a C compiler.
package need

import (
	"os"
	"os/exec"
	"testing"
)

// strictVariable is set where all that the tests need should be there, so that none is left out unseen.
const strictVariable = "DUCKHERD_TEST_STRICT"

// Missing skips a test that lacks something, or fails it if DUCKHERD_TEST_STRICT is set.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv(strictVariable) != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Program calls [Missing] unless a program is on the PATH.
func Program(t testing.TB, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		Missing(t, "%s is not installed", name)
	}
}
