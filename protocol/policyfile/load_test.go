package policyfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/duckherd/duckherd/protocol/tools"
)

func TestAMistakeGivesItsLineAndNoRules(t *testing.T) {
	path := filepath.Join(t.TempDir(), "p.yaml")
	for content, want := range map[string]string{
		"":                                       ":1: the file is empty",
		"rules:":                                 ":1: rules must be a list",
		"rules: []\n---\nrules: []":              ":2: a second YAML document",
		"rules:\n- hide: [*.email]":              ":2: not valid YAML",
		"rules:\n- hide: [a]\n  hide: [b]":       `:3: duplicate key "hide"`,
		"rules:\n- hide: [a]\n  only:":           ":3: only must be a list",
		"rules:\n- {role: [reader], hide: [a]}":  `:2: unknown key "role"`,
		"rules:\n- {roles: [readr], hide: [a]}":  `:2: there is no role "readr"`,
		"rules:\n- {roles: [], hide: [a]}":       ":2: the rule's roles and users are empty",
		"rules:\n- roles: [reader]":              ":2: the rule restricts nothing",
		"rules:\n- hide: [a..b]":                 `:2: "a..b" is no name`,
		"rules:\n- mask: {t.a: \"'***\"}":        ":2: this must be one SQL expression",
		"rules:\n- mask: {phone: '1'}":           ":2: a mask is for a column",
		"rules:\n- rows: {t: 'false) OR (true'}": ":2: this must be one SQL expression",
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if rules, problems := Load(path); rules != nil || !strings.Contains(problems.Error(), want) {
			t.Errorf("%q gave %v and %q", content, rules, problems)
		}
	}
}

func TestAClaimStaysAValue(t *testing.T) {
	claims := tools.Claims{
		"region": []byte(`"e'u"`), "teams": []byte(`["a", -1]`), "org": []byte(`{"id": 7}`),
		"email": []byte(`"a@b"`), "email_verified": []byte(`false`),
	}
	for sql, want := range map[string][2]string{
		"r = $region -- or $org": {"r = 'e''u'"}, "r IN $region": {"r IN ['e''u']"},
		"t IN $teams":   {"t IN ['a', (-1)]"},
		`o = $"org.id"`: {"o = (7)"}, "r = '$region'": {"r = '$region'"},
		"o = $org": {"o = NULL", "org"}, "e = $email": {"e = NULL", "email"}, "x = $none": {"x = NULL", "none"},
	} {
		if filled, missing := withClaims(sql, claims); [2]string{filled, missing} != want {
			t.Errorf("%s became %q, lacking %q", sql, filled, missing)
		}
	}
}
