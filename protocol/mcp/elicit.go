package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/sourcegraph/jsonrpc2"
	"github.com/tidwall/gjson"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// This file asks a client's user to approve a write. It has the form, and the server-to-client request
// that carries it in the versions that start with initialize. For the stateless version, see input.go.

const elicitMethod = "elicitation/create"

// elicitation is the client's elicitation capability. If it names no mode, forms are supported.
type elicitation struct {
	Form json.RawMessage `json:"form,omitempty"`
	URL  json.RawMessage `json:"url,omitempty"`
}

func (c *capabilities) hasForms() bool {
	return c != nil && c.Elicitation != nil && (c.Elicitation.Form != nil || c.Elicitation.URL == nil)
}

// elicits reports whether writes may need approval and the client can ask its user for it.
func (r *request) elicits() bool {
	if !r.session.options.Approval.Policy.Asks() || r.session.options.NoApprovalForm {
		return false
	}
	if r.modern {
		return r.params.Meta.Capabilities.hasForms()
	}
	return r.handshake.elicits
}

// approval returns the rules for approving the request's writes. If this call has a deadline of its
// own, that also limits the wait for approval.
func (r *request) approval() task.Approval {
	terms := r.session.options.Approval
	terms.Limit = r.session.options.MaxTimeout
	if r.timeouts.argument != nil || r.timeouts.meta != nil {
		terms.Limit = r.timeout()
	}
	return terms
}

// formSchema has one required field with no default, because some hosts accept an empty form without asking.
const formSchema = `{"type":"object","properties":{"approve":{"type":"boolean","title":"Approve",` +
	`"description":"Commit this write"}},"required":["approve"]}`

// form is the parameters of an elicitation.
type form struct {
	Message string          `json:"message"`
	Schema  json.RawMessage `json:"requestedSchema"`
	Meta    meta            `json:"_meta,omitzero"`
}

func formOf(record task.Record, question *task.Question) form {
	const mostChanges, mostSQL, mostRow = 5, 600, 160
	var (
		text    strings.Builder
		write   = question.Write
		changes = write.Changes
	)
	fmt.Fprintf(&text, "Approve this write? It will %s.\n", printable(op.Summary(changes), mostSQL))
	if write.Undoable {
		text.WriteString("It can be undone.\n")
	} else {
		fmt.Fprintf(&text, "It CANNOT be undone. %s\n", printable(write.Caveat(), mostSQL))
	}
	for _, line := range write.Findings.Lines() {
		fmt.Fprintf(&text, "\n%s\n", printable(line, mostSQL))
	}
	for _, change := range changes[:min(len(changes), mostChanges)] {
		// A declared tool may write what a policy hides from its caller.
		if record.Principal.IsBound() || change.Sample == nil || len(change.Before)+len(change.After) == 0 {
			continue
		}
		fmt.Fprintf(&text, "\n%s (%s):\n", printable(change.String(), mostRow),
			printable(strings.Join(change.Columns, ", "), mostRow))
		line := func(label string, row json.RawMessage) {
			fmt.Fprintf(&text, "  %s %s\n", label, printable(string(row), mostRow))
		}
		for i, row := range change.Before {
			line("before", row)
			if i < change.Paired {
				line("after ", change.After[i])
			}
		}
		for _, row := range change.After[change.Paired:] {
			line("after ", row)
		}
	}
	fmt.Fprintf(&text, "\nSQL: %s\n", printable(strings.Join(strings.Fields(record.Shown().SQL), " "), mostSQL))
	if params := string(question.Params); params != "[]" {
		fmt.Fprintf(&text, "Parameters: %s\n", printable(params, mostSQL))
	}
	fmt.Fprintf(&text, "\nIn a terminal: duckherd approve %.8s", record.ID)
	return form{Message: text.String(), Schema: []byte(formSchema)}
}

// printable escapes control characters and cuts text to limit bytes, so that a user's text stays on
// one line and cannot imitate the rest of the form.
func printable(text string, limit int) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case out.Len() >= limit:
			return out.String() + "…"
		case strconv.IsGraphic(r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// decision reads the result of an elicitation. ok is false if it is not a valid answer.
func (r *request) decision(number int, result json.RawMessage) (answer task.Decided, ok bool) {
	action, approve := gjson.GetBytes(result, "action").Str, gjson.GetBytes(result, "content.approve")
	answer = task.Decided{Number: number, By: "the host " + r.principal.Name, ByHost: true}
	if action == "accept" && approve.IsBool() {
		answer.Approved, answer.By, answer.ByHost = approve.Bool(),
			cmp.Or(r.principal.User, "the user of "+r.principal.Name), false
	}
	return answer, action == "accept" || action == "decline" || action == "cancel"
}

// elicitUntilEnd sends the client an elicitation request each time the call needs approval.
func (s *Session) elicitUntilEnd(c *toolCall) {
	followQuestions(s.ctx, c.watch, func(open context.Context, question *task.Question) {
		record := c.watch.Record()
		params := formOf(record, question)
		if c.handling == legacyTask {
			params.Meta = relatedTo(record.ID)
		}
		var asker Notifier = c.to
		if c.handling != inline { // the original request has been answered with the task's handle
			asker = s.notifier
		}
		// If asking fails, the write keeps waiting, and can still be approved from a terminal.
		result, _ := asker.Ask(open, elicitMethod, params)
		if answer, ok := c.decision(question.Number, result); ok {
			s.decide(open, record.ID, answer)
		}
	})
}

// followQuestions calls ask for each question of a call, with a context that ends when the question is
// answered or withdrawn. It returns when ctx or the call ends.
func followQuestions(ctx context.Context, watch *task.Watch, ask func(open context.Context, question *task.Question)) {
	for ended := false; !ended; {
		question, changed := watch.Question()
		open, closeQuestion := context.WithCancel(ctx)
		if question != nil {
			go ask(open, question)
		}
		select {
		case <-changed:
		case <-watch.Ended():
			ended = true
		case <-ctx.Done():
			ended = true
		}
		closeQuestion()
	}
}

// Ask uses a random request id, so that a late answer to a daemon that has died cannot be mistaken for
// the answer to a new question.
func (c *connResponder) Ask(ctx context.Context, method string, params any) (result json.RawMessage, err error) {
	id := string(op.NewID())
	waiter, err := c.Dispatch(method, params, jsonrpc2.PickID(jsonrpc2.ID{Str: id, IsString: true}))
	if err == nil {
		err = waiter.Wait(ctx, &result)
	}
	if err != nil && ctx.Err() != nil {
		c.Notify("notifications/cancelled", map[string]string{"requestId": id})
	}
	return result, err
}
