package mcp

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/wire"
)

// filter is what a subscription asks for, and what it is granted.
type filter struct {
	ToolsListChanged     bool    `json:"toolsListChanged,omitempty"`
	PromptsListChanged   bool    `json:"promptsListChanged,omitempty"`
	ResourcesListChanged bool    `json:"resourcesListChanged,omitempty"`
	TaskIDs              []op.ID `json:"taskIds,omitempty"`
}

func (f filter) has(list tools.List) bool {
	return map[tools.List]bool{
		tools.ToolList: f.ToolsListChanged, tools.PromptList: f.PromptsListChanged,
		tools.ResourceList: f.ResourcesListChanged,
	}[list]
}

func prepareListen(s *Session, r *request) error {
	r.answersWhenStopped = true
	switch wanted := r.params.Notifications; {
	case wanted == nil:
		return invalidParams("notifications is required")
	case wanted.TaskIDs != nil:
		return needsExtension(s, r)
	}
	return nil
}

// listen serves a subscription until the client cancels it or the session ends.
func (s *Session) listen(r *request) (json.RawMessage, error) {
	ctx, stop := context.WithCancel(r.ctx)
	defer context.AfterFunc(s.listening, stop)()
	subscription := meta{SubscriptionID: json.RawMessage(r.id)}
	notify := func(method string, params json.RawMessage) {
		r.notify(method, withMember(params, "_meta", wire.Marshal(subscription)))
	}

	follow, granted := s.options.Tools.Follow(), filter{}
	if s.options.Tools.MayChange() {
		granted = *r.params.Notifications
		granted.TaskIDs = nil
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(r.params.Notifications.TaskIDs))) {
		if _, err := r.findTask(id); err == nil {
			granted.TaskIDs = append(granted.TaskIDs, id)
		}
	}
	notify("notifications/subscriptions/acknowledged", withMember([]byte("{}"), "notifications", wire.Marshal(granted)))

	var followers sync.WaitGroup
	followers.Go(func() {
		follow(ctx, func(list tools.List) {
			if granted.has(list) {
				notify(listChanged(list), []byte("{}"))
			}
		})
	})
	for _, id := range granted.TaskIDs {
		followers.Go(func() {
			s.announceQuestions(ctx, r, id, func(view json.RawMessage) { notify("notifications/tasks", view) })
			if record, err := s.client.Await(ctx, id); err == nil && record.End != nil {
				notify("notifications/tasks", viewExtension(record))
			}
		})
	}
	<-ctx.Done()
	followers.Wait()

	r.withAnswer = func() {
		s.notifier.Notify("notifications/cancelled", withMember([]byte("{}"), "requestId", json.RawMessage(r.id)))
	}
	subscription.ServerInfo = new(s.serverInfo())
	return withMember([]byte(`{"resultType":"complete"}`), "_meta", wire.Marshal(subscription)), nil
}
