package test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// vocabulary is what every package may import, apart from these four themselves.
var vocabulary = []string{"actors/identity", "actors/op", "actors/redact", "actors/task"}

// mayImport is the architecture's arrows. The packages under cmd wire the
// others together, and may import any.
var mayImport = map[string][]string{
	"actors": {
		"actors/internal/admission", "actors/internal/call", "actors/internal/conceal",
		"actors/internal/recovery",
	},
	"actors/identity":               {},
	"actors/internal/conceal":       {"persistence/sqltoken"},
	"actors/op":                     {"actors/identity", "actors/redact"},
	"actors/redact":                 {},
	"actors/resolve":                {"persistence/branches", "persistence/history"},
	"actors/task":                   {"actors/identity", "actors/op", "actors/redact"},
	"persistence/branches":          {"persistence/disk", "persistence/internal/ledger", "persistence/system"},
	"persistence/disk":              {"persistence/system"},
	"persistence/history":           {"persistence/disk", "persistence/system"},
	"persistence/internal/duckfile": {"persistence/system"},
	"persistence/internal/ledger":   {"persistence/internal/duckfile", "persistence/system"},
	"persistence/internal/stage":    {"persistence/disk", "persistence/system"},
	"persistence/journal":           {"persistence/system"},
	"persistence/layout":            {"persistence/system"},
	"persistence/link": {
		"persistence/branches", "persistence/internal/ledger", "persistence/internal/stage",
		"persistence/layout", "persistence/system",
	},
	"persistence/notes": {"persistence/disk", "persistence/layout", "persistence/system"},
	"persistence/trino": {"persistence/system"},
	"protocol/auth": {
		"persistence/disk", "persistence/system", "protocol/tools", "protocol/wire",
	},
	"protocol/console": {
		"persistence/notes", "persistence/system", "protocol/control", "protocol/wire",
	},
	"protocol/control": {"protocol/wire"},
	"protocol/forward": {
		"persistence/system", "protocol/control", "protocol/mcp", "protocol/wire",
	},
	"protocol/mcp": {"protocol/tools", "protocol/wire"},
	"protocol/policyfile": {
		"persistence/disk", "persistence/sqltoken", "persistence/system", "protocol/tools", "protocol/toolsfile",
	},
	"protocol/serve": {
		"persistence/system", "protocol/control", "protocol/mcp", "protocol/wire",
	},
	"protocol/telemetry": {"persistence/system"},
	"protocol/tools":     {"persistence/disk"},
	"protocol/toolsfile": {
		"persistence/disk", "persistence/sqltoken", "persistence/system", "protocol/tools",
	},
	"protocol/web": {
		"protocol/auth", "protocol/console", "protocol/control", "protocol/mcp", "protocol/serve",
		"protocol/tools", "protocol/wire",
	},
}

const inEngine = "persistence/engine/internal/"

// engineMayImport is the same for the engine's packages, by their names within [inEngine]. "." is the frame loop.
var engineMayImport = map[string][]string{
	".": {"backend", "duckdb", "persistence/system", "trino"},
	"catalog": {
		"catalog/fuzzy", "catalog/probe", "duckdb/changes/inspect", "duckdb/policy", "input/formats",
		"input/sqlite", "notebook", "persistence/system",
	},
	"catalog/probe": {"catalog/fuzzy"},
	"duck":          {"persistence/system"},
	"duckdb": {
		"backend", "catalog", "duckdb/activity", "duckdb/changes", "duckdb/changes/inspect",
		"duckdb/changes/sample", "duckdb/changes/stored", "duckdb/changes/undo", "duckdb/checks",
		"duckdb/compare", "duckdb/database", "duckdb/files", "duckdb/hint", "duckdb/lens", "duckdb/merge",
		"duckdb/monitor", "duckdb/notedb", "duckdb/oldformat", "duckdb/plan", "duckdb/policy", "duckdb/snapshot",
		"duckdb/threads", "input/formats", "input/version", "notebook", "output/deliver", "output/encode",
		"output/export", "output/kept", "persistence/branches", "persistence/system", "sent",
	},
	"duckdb/activity": {"duckdb/changes/stored", "persistence/system"},
	"duckdb/changes": {
		"duckdb/changes/breaks", "duckdb/changes/inspect", "duckdb/changes/races", "duckdb/changes/sample",
		"duckdb/changes/spool", "duckdb/changes/staged", "duckdb/changes/stored", "duckdb/undolog",
		"persistence/system", "rowcode",
	},
	"duckdb/changes/breaks":      {"duckdb/changes/inspect", "duckdb/changes/stored"},
	"duckdb/changes/changestest": {"duck/ducktest", "duckdb/changes", "duckdb/undolog"},
	"duckdb/changes/inspect":     {"duckdb/changes/stored", "rowcode"},
	"duckdb/changes/sample": {
		"duckdb/changes/inspect", "duckdb/changes/stored", "output/encode", "rowcode",
	},
	"duckdb/changes/spool":  {"duckdb/changes/races", "duckdb/undolog", "rowcode"},
	"duckdb/changes/staged": {"duckdb/changes/stored", "duckdb/files", "persistence/system"},
	"duckdb/changes/stored": {"duckdb/undolog", "persistence/history", "persistence/system", "rowcode"},
	"duckdb/changes/undo": {
		"duckdb/changes", "duckdb/changes/inspect", "duckdb/changes/races", "duckdb/changes/staged",
		"duckdb/changes/stored", "persistence/system", "rowcode",
	},
	"duckdb/checks": {"duckdb/plan", "duckdb/policy", "duckdb/threads", "persistence/system"},
	"duckdb/compare": {
		"duckdb/activity", "duckdb/changes/inspect", "duckdb/changes/sample", "duckdb/changes/spool",
		"duckdb/changes/stored", "persistence/branches", "rowcode",
	},
	"duckdb/database": {
		"duckdb/changes", "duckdb/changes/stored", "duckdb/confine", "duckdb/files", "duckdb/policy",
		"duckdb/reuse", "duckdb/sandbox", "duckdb/undolog", "input/formats", "input/readcall", "output/chart",
		"persistence/branches", "persistence/system",
	},
	"duckdb/files": {"persistence/system"},
	"duckdb/hint":  {"duckdb/policy"},
	"duckdb/lens": {
		"catalog", "catalog/probe", "duckdb/changes/inspect", "duckdb/database", "duckdb/plan", "duckdb/policy",
		"input/formats",
	},
	"duckdb/merge": {
		"duckdb/activity", "duckdb/changes", "duckdb/changes/inspect", "duckdb/changes/sample",
		"duckdb/changes/stored", "duckdb/changes/undo", "duckdb/compare", "duckdb/undolog", "rowcode",
	},
	"duckdb/monitor":   {"backend"},
	"duckdb/notedb":    {"duckdb/database", "duckdb/plan", "duckdb/policy", "notebook"},
	"duckdb/oldformat": {"duckdb/hint"},
	"duckdb/plan":      {"duckdb/files"},
	"duckdb/policy":    {"duckdb/files", "duckdb/sandbox", "duckdb/setval", "persistence/system"},
	"duckdb/reuse":     {"duckdb/plan", "persistence/sqltoken"},
	"duckdb/sandbox":   {"duckdb/files", "persistence/system"},
	"duckdb/snapshot": {
		"duckdb/activity", "duckdb/changes", "duckdb/changes/stored", "duckdb/changes/undo", "duckdb/database",
		"duckdb/monitor", "duckdb/undolog", "input/formats", "persistence/branches", "persistence/system",
	},
	"duckdb/threads": {"persistence/system"},
	"duckdb/undolog": {"persistence/system"},
	"input/csvfile": {
		"input/delimited", "input/grid", "input/readcall", "input/textfile", "input/version",
	},
	"input/delimited": {"input/grid"},
	"input/formats": {
		"duckdb/files", "duckdb/policy", "input/csvfile", "input/delimited", "input/grid", "input/jsonfile",
		"input/planuse", "input/readcall", "input/rowscan", "input/sheet", "input/sqlite", "input/textfile",
		"input/version", "input/xlsx", "persistence/system",
	},
	"input/jsonfile": {
		"input/delimited", "input/grid", "input/readcall", "input/textfile", "input/version",
		"persistence/system",
	},
	"input/readcall": {"input/grid"},
	"input/rowscan":  {"input/grid", "input/sqlite"},
	"input/sheet":    {"input/grid", "input/readcall", "input/version", "input/xlsx"},
	"input/sqlite":   {"input/grid", "persistence/system"},
	"input/textfile": {
		"input/delimited", "input/readcall", "input/version", "persistence/system",
	},
	"input/version": {"persistence/system"},
	"input/xlsx":    {"input/grid"},
	"notebook":      {"backend", "duckdb/files", "output/encode", "persistence/notes", "sent"},
	"output/chart":  {"persistence/system"},
	"output/deliver": {
		"backend", "output/chart", "output/encode", "output/export", "output/kept",
	},
	"output/export": {"output/encode", "persistence/system"},
	"output/kept":   {"output/encode", "persistence/system"},
	"sent":          {"persistence/system"},
	"sqltext":       {"persistence/sqltoken"},
	"trino": {
		"backend", "catalog", "duckdb/hint", "notebook", "output/deliver", "output/encode", "output/kept",
		"persistence/trino",
	},
}

// engineBase is what any of the engine's packages may import besides.
var engineBase = []string{
	"duck", "sqltext", "persistence/disk", "persistence/layout", "persistence/link",
	"persistence/internal/duckfile", "persistence/internal/ledger", "persistence/internal/stage",
}

func allowedImports(importer string) []string {
	name, isEngine := strings.CutPrefix(importer, inEngine)
	switch {
	case importer == "persistence/engine":
		return slices.Concat(vocabulary, engineBase, engineMayImport["."])
	case isEngine:
		return slices.Concat(vocabulary, engineBase, engineMayImport[name])
	case slices.Contains(vocabulary, importer):
		return mayImport[importer]
	}
	return slices.Concat(vocabulary, mayImport[importer])
}

func isOfOneSystem(imported string) bool {
	return imported == "syscall" || strings.HasPrefix(imported, "golang.org/x/sys/")
}

// Reading every source file also tells go test's cache that these tests depend on them.
func TestImportsFollowTheArchitecture(t *testing.T) {
	t.Parallel()
	for _, top := range []string{"actors", "cmd", "persistence", "protocol"} {
		must(t, filepath.WalkDir(filepath.Join("..", top), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
			if err != nil {
				return err
			}
			importer := strings.TrimPrefix(filepath.Dir(path), "../")
			for _, spec := range file.Imports {
				imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "github.com/duckherd/duckherd/")
				if (ours && top != "cmd" &&
					!slices.Contains(allowedImports(importer), strings.TrimPrefix(imported, inEngine))) ||
					(isOfOneSystem(imported) && importer != "persistence/system") ||
					(strings.HasPrefix(imported, "github.com/duckdb/") && importer != inEngine+"duck") {
					t.Errorf("%s imports %s", path, imported)
				}
			}
			return nil
		}))
	}
}
