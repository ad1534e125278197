package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/protocol/wire"
)

// resultOf returns the answer to a call that has ended: a tool result, or an error if the call was stopped.
func resultOf(record task.Record, takesLinks bool) (json.RawMessage, error) {
	switch end := record.End; {
	case end.Reason != "":
		return nil, stopError(record)
	case end.QueryError != nil:
		return failureResult(failure{
			Error: end.QueryError.Message, Type: end.QueryError.Type, Effects: end.Effects,
			Conflicts: end.QueryError.Conflicts, SessionState: record.Session,
		}), nil
	case record.Text:
		return withNote(textResult(firstCell(end.Result)), end.Result), nil
	}
	if result := withAttachment(record, takesLinks); result != nil {
		return result, nil
	}
	return objectResult(resultObject(record)...), nil
}

// resultObject returns the engine's result with the session's state and the elapsed time added. It
// comes in parts, to avoid copying a large result.
func resultObject(record task.Record) [][]byte {
	result := record.End.Result
	var session []byte
	if state := record.Session; state != nil {
		session = fmt.Appendf(nil, `,"sessionId":"%s","inTransaction":%t`, state.ID, state.InTransaction)
	}
	return [][]byte{result[:len(result)-1], fmt.Appendf(session, `,"elapsedMs":%d}`, record.Elapsed().Milliseconds())}
}

// objectResult sends a result object both as text and as structuredContent.
func objectResult(object ...[]byte) json.RawMessage {
	const (
		head   = `{"content":[{"type":"text","text":"`
		middle = `"}],"structuredContent":`
		room   = 256 // for the members that request.complete adds
	)
	size, escapes := 0, 0
	for _, part := range object {
		size, escapes = size+len(part), escapes+bytes.Count(part, []byte(`"`))+bytes.Count(part, []byte(`\`))
	}
	result := make([]byte, len(head)+size+escapes, len(head)+2*size+escapes+len(middle)+room)
	at := copy(result, head)
	for _, part := range object {
		// Compact JSON holds no control character, so only these two need escaping.
		for _, b := range part {
			if b == '"' || b == '\\' {
				result[at] = '\\'
				at++
			}
			result[at] = b
			at++
		}
	}
	result = append(result, middle...)
	for _, part := range object {
		result = append(result, part...)
	}
	return append(result, '}')
}

func textResult(text string) json.RawMessage {
	return slices.Concat([]byte(`{"content":[{"type":"text","text":`), wire.Marshal(text), []byte("}]}"))
}

// withNote adds a second content item to a plain-text result. It lists the call's changes if there are
// any, and otherwise holds its warning.
func withNote(result, object json.RawMessage) json.RawMessage {
	var read struct{ Truncated bool }
	var note struct {
		op.Findings
		ChangeID op.ID       `json:"changeId"`
		Changes  []op.Change `json:"changes"`
		Undoable bool        `json:"undoable"`
		Warning  string      `json:"warning,omitempty"`
	}
	_, _ = json.Unmarshal(object, &note), json.Unmarshal(object, &read) // the engine wrote it
	// A warning about truncated rows is dropped, because only the first cell is shown.
	if read.Truncated && (note.Undoable || note.ChangeID == "") {
		note.Warning = ""
	}
	text := strings.TrimSpace(strings.Join(append(note.Lines(), note.Warning), "\n"))
	if note.ChangeID != "" {
		text = string(wire.Marshal(note))
	} else if text == "" {
		return result
	}
	return slices.Concat(bytes.TrimSuffix(result, []byte("]}")),
		[]byte(`,{"type":"text","text":`), wire.Marshal(text), []byte("}]}"))
}

// failure is the JSON in the text of a tool error.
type failure struct {
	Success   bool           `json:"success"`
	Error     string         `json:"error"`
	Type      string         `json:"errorType"`
	Conflicts *[]op.Conflict `json:"conflicts,omitempty"`
	op.Effects
	*task.SessionState
}

// refuse answers with a tool error a call that has run nothing.
func (c *toolCall) refuse(queryErr *op.QueryError) json.RawMessage {
	return c.complete(failureResult(failure{Error: queryErr.Message, Type: queryErr.Type, Effects: op.NothingWritten}))
}

// failureResult has no structuredContent, because clients would validate it against the schema of a success.
func failureResult(f failure) json.RawMessage {
	text := wire.Marshal(f)
	return withMember(textResult(string(text)), "isError", []byte("true"))
}

// firstCell returns the first cell of a result as text: a string as it is, NULL or no row as "", and
// any other value as JSON.
func firstCell(object json.RawMessage) string {
	var table struct{ Rows [1][1]json.RawMessage }
	_ = json.Unmarshal(object, &table) // the engine wrote it
	var text string
	if cell := table.Rows[0][0]; cell != nil && json.Unmarshal(cell, &text) != nil {
		return string(cell)
	}
	return text
}

// complete adds the members that the request's protocol version requires. It may overwrite result.
func (r *request) complete(result json.RawMessage) json.RawMessage {
	return r.typed("complete", result)
}

func (r *request) typed(resultType string, result json.RawMessage) json.RawMessage {
	if !r.modern {
		return result
	}
	result = withMember(result, "resultType", []byte(`"`+resultType+`"`))
	return withMember(result, "_meta", wire.Marshal(meta{ServerInfo: new(r.session.serverInfo())}))
}

// meta is the _meta of what the server sends.
type meta struct {
	ServerInfo     *implementation  `json:"io.modelcontextprotocol/serverInfo,omitempty"`
	SubscriptionID json.RawMessage  `json:"io.modelcontextprotocol/subscriptionId,omitempty"`
	RelatedTask    map[string]op.ID `json:"io.modelcontextprotocol/related-task,omitempty"`
}

// withMember appends a member to a compact JSON object without parsing the object, which may be many
// megabytes. Like append, it may overwrite its argument.
func withMember(object json.RawMessage, key string, value json.RawMessage) json.RawMessage {
	object = object[:len(object)-1]
	if len(object) > 1 {
		object = append(object, ',')
	}
	return append(append(append(object, `"`+key+`":`...), value...), '}')
}
