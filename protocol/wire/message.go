package wire

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sourcegraph/jsonrpc2"
)

// ID is the JSON of a message's id, exactly as it was sent. It is empty for a
// notification, and where the id could not be read.
type ID string

// Key is the same for two spellings of one id, such as 1 and 1.0.
func (id ID) Key() string {
	if !strings.ContainsAny(string(id), `\.eE`) {
		return string(id)
	}
	var text string
	if json.Unmarshal([]byte(id), &text) == nil {
		return `"` + text + `"`
	}
	if n, err := strconv.ParseFloat(string(id), 64); err == nil {
		return strconv.FormatFloat(n, 'f', -1, 64)
	}
	return string(id)
}

// IsStringOrNumber reports whether a JSON value may serve as an id or a token.
func IsStringOrNumber(value json.RawMessage) bool {
	return len(value) > 0 && strings.IndexByte(`"-0123456789`, value[0]) >= 0
}

// Message is a request, a notification or a response, with its payload unparsed.
type Message struct {
	ID     ID
	Method string
	Params json.RawMessage
	// Result or Error is set in a response.
	Result, Error json.RawMessage
	// Fault, if set, says why this is no message at all.
	Fault *jsonrpc2.Error
}

// IsRequest reports whether the message asks for an answer.
func (m Message) IsRequest() bool { return m.Fault == nil && m.Method != "" && m.ID != "" }

// Invalid returns the fault of a line that is not a request.
func Invalid(why string) *jsonrpc2.Error {
	return &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidRequest, Message: "Invalid request: " + why}
}

// NoBatches is the fault of a batch where none is allowed.
var NoBatches = Invalid("only protocol version 2025-03-26 has batches: send one message a line")

// IDInUse is the fault of a request whose id is that of another still open.
var IDInUse = Invalid("this id belongs to a request that has not been answered")

// Parse reads a line, which holds one message or a batch of them.
func Parse(line []byte) (messages []Message, batch bool) {
	if line[0] != '[' {
		return []Message{parseOne(line)}, false
	}
	var elements []json.RawMessage
	if err := json.Unmarshal(line, &elements); err != nil {
		return []Message{notJSON(err)}, false
	}
	if len(elements) == 0 {
		return []Message{{Fault: Invalid("the batch is empty")}}, false
	}
	for _, element := range elements {
		messages = append(messages, parseOne(element))
	}
	return messages, true
}

func notJSON(err error) Message {
	return Message{Fault: &jsonrpc2.Error{Code: jsonrpc2.CodeParseError, Message: "Parse error: " + err.Error()}}
}

func parseOne(line []byte) Message {
	if !utf8.Valid(line) { // decoding would change such bytes without a word
		return notJSON(errors.New("the line is not valid UTF-8"))
	}
	var fields map[string]json.RawMessage // a struct would also match "ID" and "Method"
	if err := json.Unmarshal(line, &fields); err != nil {
		if _, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax {
			return notJSON(err)
		}
	}
	m := Message{Params: fields["params"], Result: fields["result"], Error: fields["error"]}
	id, method := fields["id"], fields["method"]
	if IsStringOrNumber(id) {
		m.ID = ID(id)
	}
	if string(m.Params) == "null" {
		m.Params = nil
	}
	switch {
	case fields == nil:
		m.Fault = Invalid("a message is a JSON object")
	case string(fields["jsonrpc"]) != `"2.0"`:
		m.Fault = Invalid(`"jsonrpc" must be "2.0"`)
	case method == nil && (m.Result != nil || m.Error != nil):
	case json.Unmarshal(method, &m.Method) != nil || m.Method == "":
		m.Fault = Invalid(`"method" must be a string`)
	case id != nil && m.ID == "":
		m.Fault = Invalid(`"id" must be a string or a number`)
	case m.Params != nil && m.Params[0] != '{' && m.Params[0] != '[':
		m.Fault = Invalid(`"params" must be an object`)
	}
	return m
}
