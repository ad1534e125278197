package task

import "testing"

func TestRedactMasksCredentialsAndNothingElse(t *testing.T) {
	for text, want := range map[string]string{
		"md:db?motherduck_token=abc&saas_mode=true":                  "md:db?motherduck_token=***&saas_mode=true",
		"ducklake:postgres:dbname=lake password=abc host=db":         "ducklake:postgres:dbname=lake password=*** host=db",
		"ATTACH 'postgres://ann:abc@db/shop'":                        "ATTACH 'postgres://ann:***@db/shop'",
		"ATTACH 'a.db' (ENCRYPTION_KEY 'it''s')":                     "ATTACH 'a.db' (ENCRYPTION_KEY '***')",
		"SET s3_secret_access_key='abc'":                             "SET s3_secret_access_key='***'",
		"create or replace secret s (type s3, x 'a;b'); SELECT 'ok'": "create or replace secret s (type s3, x '***'); SELECT 'ok'",
		`CREATE SECRET (TYPE http, A "x;y", B $$z$$); SELECT "ok"`:   `CREATE SECRET (TYPE http, A '***', B '***'); SELECT "ok"`,
		"SELECT * FROM t WHERE o_custkey=7 AND a.key=b.key":          "SELECT * FROM t WHERE o_custkey=7 AND a.key=b.key",
	} {
		if got := Redact(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
