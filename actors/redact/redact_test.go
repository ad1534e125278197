package redact

import (
	"strings"
	"testing"
)

func TestRedactMasksCredentialsAndNothingElse(t *testing.T) {
	for text, want := range map[string]string{
		"md:db?motherduck_token=abc&saas_mode=true": "md:db?motherduck_token=***&saas_mode=true",
		"ducklake:postgres:dbname=lake password=abc host=db": "ducklake:postgres:dbname=lake " +
			"password=*** host=db",
		"ATTACH 'postgres://ann:abc@db/shop'":      "ATTACH 'postgres://ann:***@db/shop'",
		"ATTACH 'a.db' (ENCRYPTION_KEY 'it''s')":   "ATTACH 'a.db' (ENCRYPTION_KEY '***')",
		`ATTACH 'a.db' (ENCRYPTION_KEY "abc")`:     "ATTACH 'a.db' (ENCRYPTION_KEY '***')",
		`ATTACH 'a.db' (ENCRYPTION_KEY $$abc$$)`:   "ATTACH 'a.db' (ENCRYPTION_KEY '***')",
		`ATTACH 'a.db' (ENCRYPTION_KEY E'a\'bc')`:  "ATTACH 'a.db' (ENCRYPTION_KEY '***')",
		"ATTACH 'host=db passwd=abc' (TYPE mysql)": "ATTACH 'host=db passwd=***' (TYPE mysql)",
		"PRAGMA add_parquet_key('k', 'abc')":       "PRAGMA add_parquet_key('k', '***')",
		"SET VARIABLE api_key = 'abc'":             "SET VARIABLE api_key = '***'",
		"SET s3_secret_access_key='abc'":           "SET s3_secret_access_key='***'",
		"create or replace secret s (type s3, x 'a;b'); SELECT 'ok'": "create or replace secret s (type s3, " +
			"x '***'); SELECT 'ok'",
		`CREATE SECRET (TYPE http, A "x;y", B $$z$$); SELECT "ok"`: `CREATE SECRET (TYPE http, A '***', B '***'); SELECT "ok"`,
		"SELECT * FROM t WHERE o_custkey=7 AND a.key=b.key": "SELECT * FROM t WHERE o_custkey=7 AND " +
			"a.key=b.key",
	} {
		if got := Text(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestACutLeavesNoPartOfACredential(t *testing.T) {
	for _, secret := range []string{strings.Repeat("z", 40), strings.Repeat("z", 5*MaxSQL)} {
		for _, form := range []string{"password '%s'", "CREATE SECRET (TYPE s3, x '%s')", "'md:db?token=%s'"} {
			for _, before := range []int{12, 30} {
				sql := strings.Repeat(" ", MaxSQL-before) + strings.Replace(form, "%s", secret, 1)
				if shown := Start(sql, MaxSQL); strings.Contains(shown, "z") || len(shown) > MaxSQL+len("…") {
					t.Errorf("%s, %d bytes before the cut, is stored as %q", form, before, strings.TrimSpace(shown))
				}
			}
		}
	}
}
