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

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/link"
)

// maxMessage bounds an error that quotes a huge value.
const maxMessage = 32 << 10

// advise adds to DuckDB's message what to do about it, where the cause lies in
// how duckherd runs SQL or where DuckDB names the wrong one.
func (c *call) advise(mistake *task.Mistake) *task.Mistake {
	if len(mistake.Message) > maxMessage {
		mistake.Message = mistake.Message[:maxMessage] + clipMark
	}
	mistake.Message = strings.ToValidUTF8(mistake.Message, "\uFFFD")
	g := guard{db: c.engine.db, query: c.query}
	if refusal := g.asRefusal(mistake); refusal != nil {
		return asMistake(refusal)
	}
	if advice := g.adviceOn(mistake); advice != "" {
		mistake.Message += "\n\n" + advice
	} else if cause := g.encodingFault(mistake.Message); cause != "" {
		mistake.Message = cause + "\n\n" + mistake.Message
	}
	return mistake
}

var refusedDatabase = regexp.MustCompile(`database "+(.*?)"+ (?:in a transaction that|- transaction is launched|which is attached in read-only)`)

// asRefusal rewords DuckDB's refusal of a read-only client's write, which
// speaks of the transaction that enforces it and not of the cause.
func (g *guard) asRefusal(mistake *task.Mistake) error {
	database := refusedDatabase.FindStringSubmatch(firstLine(mistake.Message))
	if database == nil || database[1] == scratch || (database[1] == memory && g.ownsDatabase()) {
		return nil
	}
	return g.needsReadWrite("Writing to the database " + quoteName(database[1]))
}

func (g *guard) adviceOn(mistake *task.Mistake) string {
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(mistake.Message, phrase) })
	}
	switch {
	case says("a single attached database", "Cannot CHECKPOINT: the current transaction", "outstanding work", "outstanding updates",
		"pending trigger events", "transaction-local", "has altered", "that has been altered", "has been altered or dropped"):
		return "A call is one transaction, and DuckDB cannot do this in one. Put COMMIT; between the statements to split the call in two."
	case says("cannot be set locally", "cannot be reset locally", "can only be set globally"):
		return "This setting exists only for the whole daemon. Give it as a flag (--threads, --memory-limit) or in --init-sql."
	case says("disabled by configuration", "disabled through configuration") && g.db.sandboxed():
		return "Under --allow-dir, SQL reaches only these folders: " + strings.Join(g.db.config.AllowDirs, ", ") + "."
	case says("not supported in storage versions prior to"):
		return "New files get DuckDB 1.0's format, so that other tools open them. For a newer one, ATTACH 'new.duckdb' (STORAGE_VERSION 'latest'), or use herd_scratch."
	case says("No files found that match") && g.query.Dir != "":
		return "Relative paths are read from " + g.query.Dir + "."
	case says("does not exist"):
		return g.db.notRestored
	}
	return ""
}

// failedFile finds the file in an error of DuckDB's CSV or JSON reader.
var failedFile = regexp.MustCompile(`(?m)(?:sniffing file|JSON in file) "(.+?)"|^\s*file = (.+)$`)

// encodingFault says so if a file failed to be read because it is not UTF-8.
func (g *guard) encodingFault(message string) string {
	match := failedFile.FindStringSubmatch(message)
	if match == nil {
		return ""
	}
	name := match[1] + match[2]
	head := g.peek(name)
	isJSON := strings.Contains(match[0], "JSON")
	var what, option string
	switch {
	case bytes.HasPrefix(head, []byte("\xEF\xBB\xBF")) && isJSON:
		return fmt.Sprintf("%s starts with a byte order mark, which DuckDB's JSON reader does not accept. Save it as UTF-8 without one, or read it with: "+
			"SELECT ltrim(content, chr(65279))::JSON AS json FROM read_text(%s)", name, quoteLiteral(name))
	case bytes.HasPrefix(head, []byte("\xFE\xFF")) || (len(head) > 1 && head[0] == 0 && head[1] != 0):
		return name + " is big-endian UTF-16, which DuckDB cannot read. Convert it first: iconv -f UTF-16BE -t UTF-8"
	case bytes.HasPrefix(head, []byte("\xFF\xFE")) || (len(head) > 1 && head[0] != 0 && head[1] == 0):
		what, option = "UTF-16, as Excel saves Unicode text", "utf-16"
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return name + " is a ZIP archive or an Excel workbook, not text. Unpack it, or use read_xlsx from the excel extension."
	case strings.Contains(message, "Invalid unicode") || !utf8.Valid(head[:max(bytes.LastIndexByte(head, '\n'), 0)]):
		if bytes.HasPrefix(head, []byte("\x1F\x8B")) && !strings.Contains(message, "Invalid unicode") {
			return "" // compressed, so its bytes say nothing
		}
		if slices.ContainsFunc(head, func(b byte) bool { return b >= 0x80 && b < 0xA0 }) && !isJSON {
			return fmt.Sprintf("%s is not UTF-8; it looks like Windows-1252, which has signs such as € that Latin-1 lacks. Convert it first (iconv -f CP1252 -t UTF-8), "+
				"or with the encodings extension use read_csv(%s, encoding = 'CP1252')", name, quoteLiteral(name))
		}
		what, option = "not UTF-8; it looks like Latin-1", "latin-1"
	default:
		return ""
	}
	if isJSON {
		return fmt.Sprintf("%s is %s. DuckDB reads JSON only as UTF-8. Convert it first: iconv -f %s -t UTF-8", name, what, strings.Replace(option, "latin-", "latin", 1))
	}
	return fmt.Sprintf("%s is %s. Read it with: read_csv(%s, encoding = '%s')", name, what, quoteLiteral(name), option)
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
	head, _ := io.ReadAll(io.LimitReader(file, 64<<10))
	return head
}
