package toolsfile

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/protocol/tools"
)

func TestAClaimIsBoundUnderItsRulesOrTheToolIsForbidden(t *testing.T) {
	for _, c := range []struct{ param, claims, want string }{
		{"type: string, claim: email", `{"email":"a@b.example"}`, `"a@b.example"`},
		{"type: string, claim: email", `{"email":"a@b.example","email_verified":false}`, "has not verified"},
		{"type: string, claim: email", `{"email":null}`, "is missing"},
		{"type: string, claim: team, default: none", `{}`, `"none"`},
		{"type: integer, claim: org.id", `{"org":{"id":"7"}}`, `7`},
		{"type: integer, claim: org.id", `{"org":3}`, "is missing"},
		{"type: integer, claim: 'https://x.example/id'", `{"https://x.example/id":"seven"}`, "must be an integer"},
		{"type: array, items: string, claim: groups", `{"groups":"sales"}`, `["sales"]`},
	} {
		loaded, problems := parse(withParam(c.param))
		var claims tools.Claims
		if err := json.Unmarshal([]byte(c.claims), &claims); err != nil || problems != nil {
			t.Fatal(err, problems)
		}
		box, _ := tools.NewBox(tools.Settings{Role: "reader"}, (&watchedFile{declared: loaded.Declarations}).current).
			For(identity.Principal{}, claims)
		tool, err := box.Find("t")
		if err != nil {
			if !strings.Contains(err.Error(), c.want) || len(box.Declared()) > 0 {
				t.Errorf("%s with %s: %v", c.param, c.claims, err)
			}
			continue
		}
		invocation, _ := tool.Invoke(nil)
		_, forged := tool.Invoke([]byte(`{"p":"mine"}`))
		if got := string(invocation.Request.Params()[0].Value); got != c.want || forged == nil ||
			tool.InputSchema().Properties["p"] != nil {
			t.Errorf("%s with %s binds %s, and an argument for it gives %v", c.param, c.claims, got, forged)
		}
	}
}
