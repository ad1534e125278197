package engine

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/duckherd/duckherd/persistence/link"
)

// failedFile finds the file in an error of DuckDB's CSV or JSON reader.
var failedFile = regexp.MustCompile(`(?m)(?:sniffing file|JSON in file) "(.+?)"|^\s*file = (.+)$`)

// fileFault looks at a file that DuckDB failed to read, and names the cause if
// it lies in how the file was saved. DuckDB would blame the CSV dialect.
func (g *guard) fileFault(message string) string {
	match := failedFile.FindStringSubmatch(message)
	if match == nil {
		return ""
	}
	name, isJSON := match[1]+match[2], strings.Contains(match[0], "JSON")
	content := g.peek(name)
	starts := func(prefix string) bool { return bytes.HasPrefix(content, []byte(prefix)) }
	convert := func(what, from string) string {
		return fmt.Sprintf("%s is %s. Convert it first: iconv -f %s -t UTF-8", name, what, from)
	}
	readWith := func(what, option string) string {
		return fmt.Sprintf("%s is %s. Read it with: read_csv(%s, %s)", name, what, quoteLiteral(name), option)
	}
	littleEndian := starts("\xFF\xFE") || (len(content) > 3 && content[1] == 0 && content[3] == 0)
	compressed := starts("\x1F\x8B") || starts("\x28\xB5\x2F\xFD")
	wholeLines := content[:max(bytes.LastIndexByte(content, '\n'), 0)]
	notUTF8 := strings.Contains(message, "Invalid unicode") || (!compressed && !utf8.Valid(wholeLines))
	windowsEnds := bytes.Count(content, []byte("\r\n"))
	const guess = "not UTF-8. It may be %s, as Western Windows programs save text; check the accented letters afterwards"

	switch {
	case starts("PK\x03\x04"):
		return name + " is a ZIP archive or an Excel workbook, not text. Unpack it, or use read_xlsx from the excel extension."
	case starts("\xFF\xFE\x00\x00") || starts("\x00\x00\xFE\xFF"):
		return convert("UTF-32, which DuckDB cannot read", "UTF-32")
	case starts("\xFE\xFF") || (len(content) > 3 && content[0] == 0 && content[2] == 0):
		return convert("big-endian UTF-16, which DuckDB cannot read", "UTF-16BE")
	case littleEndian && isJSON:
		return convert("UTF-16, and DuckDB reads JSON only as UTF-8", "UTF-16")
	case littleEndian:
		return readWith("UTF-16, as Excel saves Unicode text", "encoding = 'utf-16'")
	case !compressed && bytes.IndexByte(content, 0) >= 0:
		return name + " is not a text file."
	case notUTF8 && (isJSON || (!compressed && slices.ContainsFunc(content, func(b byte) bool { return b >= 0x80 && b < 0xA0 }))):
		return convert(fmt.Sprintf(guess, "Windows-1252"), "CP1252") // DuckDB's Latin-1 refuses its € and curly quotes
	case notUTF8:
		return readWith(fmt.Sprintf(guess, "Latin-1"), "encoding = 'latin-1'")
	case isJSON && starts("\uFEFF"):
		return fmt.Sprintf("%s starts with a byte order mark. Save it without one, or read it with: read_json(%s, format = 'array')",
			name, quoteLiteral(name))
	case !isJSON && !compressed && windowsEnds > 0 && windowsEnds != bytes.Count(content, []byte("\n")):
		return readWith("saved with both Windows and Unix line ends", "strict_mode = false")
	}
	return ""
}

// peek returns the start of a local file that the call itself may read.
func (g *guard) peek(name string) []byte {
	path, local := g.absolute(name)
	path = link.RealPath(path)
	allowed := !g.db.sandboxed() || slices.ContainsFunc(g.db.config.AllowDirs, func(dir string) bool { return within(dir, path) })
	if info, err := os.Stat(path); !local || !allowed || err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 16<<20))
	return head
}
