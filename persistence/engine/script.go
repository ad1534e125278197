package engine

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	plainStart   = regexp.MustCompile(`^(?i)\s*(select|from|with|values)\s`)
	watchedWords = append([]string{"checkpoint", "copy", "pivot", "query", "setseed"}, forbiddenFunctions...)
)

// isPlain reports whether sql is a single query that lacks every word the
// guard looks for, so that tokenizing it could change nothing. It is a short
// cut and no guard: DuckDB's statement type and a read-only transaction decide.
func isPlain(sql string) bool {
	if !plainStart.MatchString(sql[:min(len(sql), 128)]) || strings.Contains(strings.TrimRight(sql, "; \t\r\n"), ";") {
		return false
	}
	lower := strings.ToLower(sql)
	mentioned := func(word string) bool { return strings.Contains(lower, word) }
	return !slices.ContainsFunc(watchedWords, mentioned)
}

// split cuts a script into statements with DuckDB's own tokenizer.
func split(c conn, sql string) ([]statement, error) {
	if strings.ContainsRune(sql, 0) {
		return nil, errors.New("the SQL contains a NUL character, where DuckDB would stop reading: use chr(0), or a parameter")
	}
	if isPlain(sql) {
		return []statement{{plain: sql, number: 1}}, nil
	}
	if err := c.parse(sql); err != nil {
		return nil, err
	}
	tokens, err := tokenize(c, sql)
	if err != nil {
		return nil, err
	}
	var statements []statement
	for line := 0; len(tokens) > 0; {
		end := slices.IndexFunc(tokens, func(t token) bool { return t.text == ";" })
		if end < 0 {
			end = len(tokens)
		}
		if end > 0 {
			s := newStatement(tokens[:end:end], len(statements)+1)
			s.line = line + strings.Count(tokens[0].gap, "\n")
			statements = append(statements, s)
		}
		for _, t := range tokens[:min(end+1, len(tokens))] {
			line += strings.Count(t.gap, "\n") + strings.Count(t.text, "\n")
		}
		tokens = tokens[min(end+1, len(tokens)):]
	}
	return statements, nil
}

func tokenize(c conn, sql string) ([]token, error) {
	found, err := c.texts(`SELECT "start"::VARCHAR, word FROM system.main.sql_tokenize($1) t("start", kind, word)
		WHERE kind::VARCHAR <> 'COMMENT'`, varchar(sql))
	if err != nil {
		return nil, err
	}
	tokens := make([]token, 0, len(found))
	end, respaced := 0, false
	for _, row := range found {
		start, _ := strconv.Atoi(row[0])
		if start < end || start+len(row[1]) > len(sql) {
			return nil, fmt.Errorf("DuckDB's tokenizer lost its place at byte %d of the SQL", start)
		}
		t := token{gap: sql[end:start], text: sql[start : start+len(row[1])]}
		if !strings.ContainsAny(t.text, `'"$`) && strings.ContainsFunc(t.text, isUnicodeSpace) {
			t.text, respaced = strings.Join(strings.FieldsFunc(" "+t.text+" ", isUnicodeSpace), " "), true
		}
		tokens, end = append(tokens, t), start+len(row[1])
	}
	if respaced {
		return tokenize(c, statement{tokens: tokens}.sql())
	}
	return tokens, nil
}

// isUnicodeSpace holds for what DuckDB's parser reads as a space although its
// tokenizer does not.
func isUnicodeSpace(r rune) bool {
	return r == 0xA0 || (r >= 0x2000 && r <= 0x200F) || r == 0x202F || r == 0x205F || r == 0x2060 || r == 0x3000 || r == 0xFEFF
}
