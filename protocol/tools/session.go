package tools

import (
	"cmp"

	"github.com/duckherd/duckherd/actors/task"
)

var sessionParam = Param{Name: "session", Type: task.String, optional: true,
	Description: `"new", or a sessionId. In a session TEMP objects, SET and variables last, and BEGIN may stay open across calls.`}

func closeSession() *Tool {
	id := Param{Name: sessionParam.Name, Type: task.String, Description: "The sessionId."}
	return &Tool{
		Name:        "close_session",
		Description: "End a session, and roll back its open transaction.",
		Task:        Never, params: []Param{id},
		invoke: func(args arguments) Invocation {
			session := task.ID(cmp.Or(args.text(id.Name), " ")) // an empty id would name no session at all
			return Invocation{Query: task.Query{SQL: "-- close the session", Session: session, SessionStep: task.CloseSession}}
		},
	}
}
