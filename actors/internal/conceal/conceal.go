// Package conceal keeps the rows of an encrypted database out of the history and the
// journal. Any call may read such a database once it is attached, and any value
// in a call's SQL, parameters, result or error may be part of a row.
package conceal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/sqltoken"
)

const (
	concealedValue = "'***'"
	notKept        = "The rest was not kept, as an encrypted database was attached."
)

// AttachesEncrypted reports whether SQL has the option that opens an encrypted database.
func AttachesEncrypted(sql string) bool {
	const option = "encryption_key"
	// Spares nearly all SQL the tokenizer.
	if !strings.Contains(sql, "(") || !strings.Contains(strings.ToLower(sql), option) {
		return false
	}
	verb := ""
	for _, token := range sqltoken.All(sql) {
		switch token = strings.ToLower(token); {
		case token == ";":
			verb = ""
		case verb == "":
			verb = token
		case verb == "attach" && strings.Trim(token, `"`) == option:
			return true
		}
	}
	return false
}

// Concealer takes the values out of what is stored, once an encrypted database is attached.
type Concealer struct {
	// HasEncrypted reports whether an encrypted database has been attached. It may be nil.
	HasEncrypted func() bool
}

func (c Concealer) mustConceal(record task.Record) bool {
	return (c.HasEncrypted != nil && c.HasEncrypted()) || AttachesEncrypted(record.SQL)
}

// ForHistory returns a call as the history may keep it.
func (c Concealer) ForHistory(record task.Record, request op.Request) (task.Record, op.Request) {
	if !c.mustConceal(record) {
		return record, request
	}
	if sql, ok := request.Op.(op.SQL); ok {
		sql.Params = slices.Clone(sql.Params)
		for i := range sql.Params {
			sql.Params[i].Value = []byte(`"***"`)
		}
		request.Op = sql
	}
	return withoutValues(record), request
}

// withoutValues masks the values in a record's SQL, and leaves out its rows and the text of its error.
func withoutValues(record task.Record) task.Record {
	record.SQL = maskValues(record.SQL)
	if record.End == nil {
		return record
	}
	end := *record.End
	if end.Result != nil {
		end.Result = []byte(`{"success":true,"columns":[],"columnTypes":[],"rows":[],"rowCount":0,` +
			`"warning":"It completed. ` + notKept + `"}`)
	}
	if end.QueryError != nil {
		end.QueryError = &op.QueryError{Type: end.QueryError.Type, Message: "It failed. " + notKept}
	}
	record.End = &end
	return record
}

// maskValues masks strings and numbers, and drops comments. An ATTACH holds no row, and stays as it is.
func maskValues(sql string) string {
	var masked strings.Builder
	verb := ""
	for gap, token := range sqltoken.All(sql) {
		if strings.TrimSpace(gap) != "" {
			gap = " "
		}
		if verb == "" || verb == ";" || token == ";" {
			verb = strings.ToLower(token)
		}
		isString := token[0] != '"' &&
			(strings.Contains(token, "'") || (token[0] == '$' && strings.Count(token, "$") > 1))
		isNumber := strings.IndexAny(strings.TrimPrefix(token, "."), "0123456789") == 0
		if verb != "attach" && (isString || isNumber) {
			token = concealedValue
		}
		masked.WriteString(gap + token)
	}
	return masked.String()
}

// answerCipher has a key that is only in this process's memory. With one of 32 bytes, no step can fail.
var answerCipher = sync.OnceValue(func() cipher.AEAD {
	key := make([]byte, 32)
	_, _ = rand.Read(key)
	block, _ := aes.NewCipher(key)
	gcm, _ := cipher.NewGCMWithRandomNonce(block)
	return gcm
})

// sealedAnswer is what [task.Record.Sealed] holds.
type sealedAnswer struct {
	// Result is bytes, as encoding it as JSON would alter its escapes.
	Result     []byte
	QueryError *op.QueryError
}

// ForJournal returns a task as the journal may keep it. Only this daemon can read its answer.
func (c Concealer) ForJournal(record task.Record) task.Record {
	if !c.mustConceal(record) {
		return record
	}
	if end := record.End; end != nil {
		plain, _ := json.Marshal(sealedAnswer{end.Result, end.QueryError}) // it holds nothing that can fail
		record.Sealed = answerCipher().Seal(nil, nil, plain, nil)
	}
	return withoutValues(record)
}

// FromJournal gives a stored task its answer back, if it was this daemon that sealed it.
func FromJournal(record task.Record) task.Record {
	if record.Sealed == nil || record.End == nil {
		return record
	}
	var answer sealedAnswer
	if plain, err := answerCipher().Open(nil, nil, record.Sealed, nil); err == nil &&
		json.Unmarshal(plain, &answer) == nil {
		end := *record.End
		end.Result, end.QueryError = answer.Result, answer.QueryError
		record.End = &end
	}
	record.Sealed = nil
	return record
}
