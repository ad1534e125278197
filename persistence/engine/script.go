package engine

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
)

var plainStart = regexp.MustCompile(`^(?i)\s*(select|from|with|values)\s`)

// isPlain reports whether sql is a single query that lacks every word the
// policy looks for, so that tokenizing it could change nothing. It is a short
// cut and no guard: DuckDB's statement type and a read-only transaction decide.
func isPlain(sql string) bool {
	if !plainStart.MatchString(sql[:min(len(sql), 128)]) || strings.Contains(strings.TrimRight(sql, "; \t\r\n"), ";") {
		return false
	}
	lower := strings.ToLower(sql)
	mentioned := func(word string) bool { return strings.Contains(lower, word) }
	return !slices.ContainsFunc(forbiddenFunctions, mentioned) && !slices.ContainsFunc([]string{"checkpoint", "copy", "pivot", "query", "setseed"}, mentioned)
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
	found, err := c.texts(`SELECT "start"::VARCHAR, word FROM system.main.sql_tokenize($1) t("start", kind, word) WHERE kind::VARCHAR <> 'COMMENT'`, varchar(sql))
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

// shareParams lets the statements of a script draw on one list of parameters.
// DuckDB numbers them within each statement, so here they are given names:
// each ? takes the next value, and $2 is the second everywhere.
func shareParams(statements []statement, params []task.Param) ([]task.Param, error) {
	used, next := map[string]bool{}, 0
	rename := len(statements) > 1 || statements[0].class() != read && statements[0].class() != write || statements[0].has("copy")
	for _, s := range statements {
		for i := 0; i < len(s.tokens) && s.word(0) != "prepare"; i++ {
			if !s.is(i, "?", "$") {
				continue
			}
			name, end := s.name(i+1), i+2
			if s.is(i, "?") && (!isNumber(name) || s.tokens[i+1].gap != "") {
				next++
				name, end = strconv.Itoa(next), i+1
			}
			used[name] = true
			if rename && isNumber(name) {
				s.replace(i, end, "$_"+name)
			}
		}
	}
	params = slices.Clone(params)
	for i, param := range params {
		if !used[strings.ToLower(param.Name)] {
			return nil, unusedParam(param.Name)
		}
		if rename && isNumber(param.Name) {
			params[i].Name = "_" + param.Name
		}
	}
	return params, nil
}

func unusedParam(name string) error {
	return fmt.Errorf("params has a value for $%s, which the SQL does not use", name)
}

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// segment is the statements of one transaction.
type segment struct {
	statements []statement
	readOnly   bool // the script said BEGIN READ ONLY
	rollback   bool // the script ends it with ROLLBACK
	// through is the number of its last statement, which may be its COMMIT.
	through int
}

// segments divides a script at its own COMMITs and ROLLBACKs. What comes
// before a BEGIN joins that transaction, unless it would be lost in its
// ROLLBACK or refused by its READ ONLY; then it commits first.
func segments(statements []statement) ([]segment, error) {
	var (
		all     []segment
		current segment
		begun   bool
	)
	cut := func(through int) {
		current.through = through
		all, current = append(all, current), segment{}
	}
	for i, s := range statements {
		switch {
		case s.class() != control || s.body > 0:
			current.statements = append(current.statements, s)
		case s.is(0, "begin", "start"):
			ahead := slices.IndexFunc(statements[i+1:], func(s statement) bool { return classOfVerb[s.word(0)] == control })
			if begun || ahead < 0 {
				return nil, &task.Mistake{Type: transactionError, Message: "BEGIN has no COMMIT or ROLLBACK of its own, so nothing was run. " +
					"A transaction cannot stay open between calls: send it whole, or leave out BEGIN, since each call is one transaction."}
			}
			if len(current.statements) > 0 && (s.has("only") || statements[i+1+ahead].is(0, "rollback", "abort")) {
				cut(s.number - 1)
			}
			begun, current.readOnly = true, s.has("only")
		default:
			begun, current.rollback = false, s.is(0, "rollback", "abort")
			cut(s.number)
		}
	}
	if len(current.statements) > 0 {
		cut(len(statements))
	}
	return all, nil
}
