package engine

import (
	"errors"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
)

// Error types that the engine acts on or gives out itself.
const (
	fatalError        = "FatalException"
	internalError     = "InternalException"
	invalidInputError = "InvalidInputException"
	ioError           = "IOException"
	permissionError   = "PermissionException"
	transactionError  = "TransactionException"
)

// duckError gives one of DuckDB's messages the type name that its Python
// client uses: "Binder Error: …" is a BinderException.
func duckError(message string) error {
	kind, _, found := strings.Cut(firstLine(message), " Error: ")
	switch {
	case !found:
		kind = "DuckDB"
	case kind == "TransactionContext":
		kind = "Transaction"
	case kind == "FATAL" || kind == "INTERNAL":
		kind = strings.ToLower(kind)
	}
	words := strings.Fields(kind)
	for i, word := range words {
		words[i] = strings.ToUpper(word[:1]) + word[1:]
	}
	return &task.Mistake{Message: message, Type: strings.Join(words, "") + "Exception"}
}

func asMistake(err error) *task.Mistake {
	if mistake, ok := errors.AsType[*task.Mistake](err); ok {
		return &task.Mistake{Message: err.Error(), Type: mistake.Type, Line: mistake.Line}
	}
	return &task.Mistake{Message: err.Error(), Type: invalidInputError}
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// invalidatedBy reports whether the instance is of no more use after an error.
func (db *instance) invalidatedBy(mistake *task.Mistake) bool {
	switch mistake.Type {
	case fatalError:
		return true
	case ioError, transactionError:
		return strings.Contains(mistake.Message, "has been invalidated")
	case internalError:
		c := db.connect()
		defer c.close()
		return c.exec("SELECT 1") != nil
	}
	return false
}
