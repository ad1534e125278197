package policyfile

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/duckherd/duckherd/persistence/sqltoken"
	"github.com/duckherd/duckherd/protocol/tools"
)

func tokensOf(sql string) (tokens []string) {
	for _, token := range sqltoken.All(sql) {
		tokens = append(tokens, token)
	}
	return tokens
}

func FuzzAPolicyHasMistakesOrRulesThatStayInTheirPlace(f *testing.F) {
	f.Add([]byte(`x-a: &a [payroll, "*.email", '"a.b".c']
rules:
  - {roles: [reader], users: [bo], only: [mart.*], hide: *a}
  - mask: {c.phone: "'***' || right(phone, 2) -- two"}
    rows: {orders: "region IN $region"}`))
	path := filepath.Join(f.TempDir(), "p.yaml")
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		rules, problems := Load(path)
		if rules != nil && problems != nil {
			t.Fatalf("got rules and %v", problems)
		}
		for _, g := range rules {
			all := slices.Concat(g.only, g.hide, g.masks, g.rows)
			if all == nil && g.only == nil {
				t.Errorf("%+v restricts nothing", g)
			}
			for _, rule := range all {
				filled, _ := withClaims(rule.SQL, nil)
				tokens := tokensOf("(" + filled + ") z")
				if rule.Name == nil || slices.Contains(tokens, ";") ||
					!slices.Equal(tokens[max(len(tokens)-2, 0):], []string{")", "z"}) {
					t.Errorf("%+v has the tokens %q", rule, tokens)
				}
			}
		}
	})
}

func FuzzAClaimAddsOnlyValuesToARule(f *testing.F) {
	f.Add([]byte(`["e'u) OR (true --", -1e3, true]`))
	value := regexp.MustCompile(`^(?s:'.*'|[-+,()\[\]]|[\d.][\d.eE+-]*|true|false|NULL)$`)
	f.Fuzz(func(t *testing.T, claim []byte) {
		if !json.Valid(claim) {
			return
		}
		filled, _ := withClaims("$c AND z", tools.Claims{"c": claim})
		tokens := tokensOf(filled)
		added := tokens[:max(len(tokens)-2, 0)]
		if !slices.Equal(tokens[len(added):], []string{"AND", "z"}) || !isOneExpression(filled) ||
			slices.ContainsFunc(added, func(token string) bool { return !value.MatchString(token) }) {
			t.Errorf("%s became %q", claim, tokens)
		}
	})
}
