package mcp

import (
	"encoding/json"
	"errors"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

func (s *Session) listHistory(c *toolCall) (json.RawMessage, error) {
	filter := *c.invocation.History
	filter.Caller = c.principal
	entries, err := s.client.History(filter)
	if err == nil {
		return c.complete(objectResult(c.tools.HistoryPage(entries, c.fitHost(c.tools.MaxChars)))), nil
	}
	queryErr := &op.QueryError{Type: task.HistoryError, Message: err.Error()}
	if own, ok := errors.AsType[*op.QueryError](err); ok {
		queryErr = own
	} else if errors.Is(err, task.ErrNoEntry) {
		queryErr.Message = "before: " + queryErr.Message
	}
	return c.refuse(queryErr), nil
}
