package tools

import (
	"cmp"

	"github.com/duckherd/duckherd/actors/op"
)

var sessionParam = Param{Name: "session", Type: op.String, optional: true,
	Description: `"new", or a sessionId. TEMP objects, SET and an open BEGIN then last across calls.`}

func closeSession() *Tool {
	id := Param{Name: sessionParam.Name, Type: op.String}
	return &Tool{
		Name:        "close_session",
		Description: "End a session, and roll back its open transaction.",
		Task:        Never, params: []Param{id},
		invoke: func(args arguments) Invocation {
			session := op.ID(cmp.Or(args.text(id.Name), " ")) // an empty id would name no session at all
			return Invocation{Request: op.Request{Op: op.CloseSession{Session: session}}}
		},
	}
}
