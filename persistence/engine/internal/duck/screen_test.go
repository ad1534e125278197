package duck

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func connect(t *testing.T) Conn {
	t.Helper()
	db, err := Open(":memory:", map[string]string{"autoinstall_known_extensions": "false", "threads": "4"})
	if err != nil {
		t.Fatal(err)
	}
	c := db.Connect()
	t.Cleanup(func() {
		c.Files().Screen(nil)
		c.Close()
		db.Close()
	})
	return c
}

// A new DuckDB that moves a method of its file system, or adds one, fails here.
func TestTheScreenStandsBeforeEveryMethodThatTakesAPath(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an .exe does not know the names of its functions")
	}
	want := []string{
		"CreateDirectoriesRecursive", "CreateDirectory", "CreateDirectoryExtended", "DirectoryExists", "FileExists",
		"GetStatsIfExists",
		"Glob", "GlobFilesExtended", "IsPipe", "ListFilesExtended", "MemoryMapFile", "MoveFile", "OpenFileExtended",
		"RemoveDirectory", "RemoveDirectoryExtended", "RemoveFile", "RemoveFiles", "SupportsGlobExtended",
		"TryRemoveFile",
	}
	// These only work on the text, or call a method that is screened.
	harmless := []string{
		"CanHandleFile", "CanonicalizePath", "ExpandPath", "ExtractSubSystem", "IsDisabledForPath", "IsPathAbsolute",
		"ListFiles",
		"OpenFile", "PathSeparator", "SetDisabledFileSystems", "SubSystemIsDisabled", "UnregisterSubSystem",
	}
	mangled := regexp.MustCompile(`FileSystem\d+([A-Z][A-Za-z]+?)(?:ER|EN|Ev|B5)(.*)`)
	var screened []string
	files := connect(t).Files()
	files.Screen(closedNames{})
	for symbol, isScreened := range files.methods() {
		switch parts := mangled.FindStringSubmatch(symbol); {
		case parts == nil: // a destructor
		case isScreened:
			screened = append(screened, parts[1])
		case (strings.Contains(parts[2], "basic_string") || strings.Contains(parts[2], "OpenFileInfo")) &&
			!slices.Contains(harmless, parts[1]):
			t.Errorf("%s takes a path, and is not screened", symbol)
		}
	}
	slices.Sort(screened)
	if !slices.Equal(screened, want) {
		t.Errorf("the screen stands before %q, want %q", screened, want)
	}
}

// closedNames is a screen that refuses what has "closed" in its name.
type closedNames struct{}

func (closedNames) Hides(string) bool { return false }

func (closedNames) Check(path string) error {
	if strings.Contains(filepath.Base(path), "closed") {
		return errors.New(`it is "closed"`)
	}
	return nil
}

func (closedNames) CheckChange(string) error { return errors.New("it only reads") }

func (s closedNames) CheckDatabase(database Attachment) error { return s.Check(database.Name) }

func (s closedNames) CheckPattern(pattern string, _ bool) error { return s.Check(pattern) }

func (s closedNames) Shows(_, found string) (bool, error) { return s.Check(found) == nil, nil }

func TestAScreenHoldsOnEveryThreadUntilItIsRemoved(t *testing.T) {
	dir := t.TempDir()
	for i := range 40 { // enough for DuckDB's workers to take some
		for _, name := range []string{"open", "closed"} {
			if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(name, i, ".csv")), []byte("n\n1\n"),
				0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	c := connect(t)
	count := func(pattern string) (string, error) {
		return c.Text("SELECT count(*)::VARCHAR FROM read_csv($1)", Text(filepath.Join(dir, pattern)))
	}
	c.Files().Screen(closedNames{})
	if got, err := count("*.csv"); got != "40" {
		t.Errorf("the pattern gave %s rows and %v, want 40", got, err)
	}
	if _, err := count("closed1.csv"); AsError(err).Class != Permission || AsError(err).Text != `it is "closed"` {
		t.Errorf("got %v, want the screen's refusal", err)
	}
	if err := c.Exec("COPY (SELECT 1) TO '" + dir +
		"/open1.csv' (USE_TMP_FILE false)"); AsError(err).Class != Permission {
		t.Errorf("got %v, want the screen's refusal", err)
	}
	c.Files().Screen(nil)
	if got, err := count("*.csv"); got != "80" {
		t.Errorf("without the screen the pattern gave %s rows and %v, want 80", got, err)
	}
}
