package actors

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/duckherd/duckherd/actors/internal/admission"
	"github.com/duckherd/duckherd/actors/internal/call"
	"github.com/duckherd/duckherd/actors/internal/conceal"
	"github.com/duckherd/duckherd/actors/internal/recovery"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// saveWait is how long an answer waits for a task's first save, once the call has ended.
const saveWait = time.Second

// callServices is what the calls of one daemon share.
type callServices struct {
	tree           *tree
	autocommits    bool
	interruptGrace time.Duration
	history        History
	resolver       Resolver
	concealer      conceal.Concealer
	// questions counts the writes that wait for approval.
	questions atomic.Int32
}

// callActor is the actor of one SQL call. Its machine decides, and it carries out
// the decisions. Its mailbox is what orders a commit against a cancel.
type callActor struct {
	*callServices
	id      op.ID
	asked   task.Call
	machine *call.Machine
	watch   *task.Watch
	ctx     actor.Context

	// requestCtx is the context of the request that made the call, until the
	// call is stored and so outlives it.
	requestCtx context.Context
	detach     func() bool
	// owner is the actor of the client that has the call open, if any.
	owner *node
	// joined is when that client connected.
	joined time.Time

	timeout                  time.Duration
	deadline, grace, saveEnd alarm
	leaving, gaveBack        bool
	// isAsking says that the call is counted in questions.
	isAsking bool
	// justStored is set until the watch has been told, which is after it has the task's record.
	justStored bool

	// explain is that of the call's resolution, and lastRecord takes the record that its Done waits for.
	explain    func(op.QueryError) *op.QueryError
	lastRecord chan<- task.Record

	// alive ends with the actor. It is made when it is first needed.
	alive context.Context
	die   context.CancelFunc
}

func newCall(requestCtx context.Context, services *callServices, asked task.Call) *callActor {
	rights := &asked.Request.Rights
	rights.Caller = asked.Principal
	rights.Reach.Owner = cmp.Or(asked.Principal.Account(), asked.Principal.ID) + asked.Principal.Policy
	asked.QueryError = cmp.Or(asked.QueryError, asked.Request.PolicyRefusal())
	enterSession(&asked.Request)
	asked.Autocommits = services.autocommits
	c := &callActor{callServices: services, id: asked.ID, asked: asked, requestCtx: requestCtx}
	if c.id == "" {
		c.id = op.NewID()
	}
	c.machine = call.NewMachine(c.id, asked)
	c.watch = task.NewWatch(c.machine.Visible())
	return c
}

// refuse answers a call that never gets an actor.
func (c *callActor) refuse(reason task.Reason) {
	c.machine.Step(time.Now(), task.Cancel{Reason: reason})
	c.leaveOwner()
	c.announceEnd()
	c.watch.Publish(c.machine.Visible())
}

func (c *callActor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *actor.Started:
		c.start(ctx)
	case task.Lent:
		c.lent(message)
	case task.Resolution:
		c.resolved(message)
	case task.Finished:
		c.finished(message)
	case explained:
		c.step(message.Finished)
	case task.Admitted, task.Saved, task.CallerWarned, task.Intended, task.CommitAsked, task.Decided:
		// These can start the query or its commit, so a stop that has happened
		// but whose message is still on its way is looked for first.
		c.checkStillWanted()
		c.step(message.(task.Event))
	case task.Event:
		c.step(message)
	case panicked:
		c.step(task.Cancel{Reason: task.InternalError})
	case *actor.Stopped:
		c.cleanUp()
	}
}

func (c *callActor) start(ctx actor.Context) {
	c.ctx = ctx
	c.tree.announce(task.CallQueued{Record: c.machine.Record()})
	requestCtx := c.requestCtx
	c.detach = context.AfterFunc(requestCtx, func() {
		c.tree.send(c.tree.tasks, route{c.id, task.Cancel{Reason: task.ReasonOf(requestCtx)}})
	})
	if c.asked.Background != nil {
		c.step(*c.asked.Background)
	}
	if c.asked.QueryError != nil {
		c.step(task.Settled{End: &task.End{QueryError: c.asked.QueryError}})
	}
	if request := c.asked.Request; request.Session() == "" && request.NeedsResolving() {
		c.resolve()
	}
	c.armDeadline()
}

func (c *callActor) whileAlive() context.Context {
	if c.alive == nil {
		c.alive, c.die = context.WithCancel(context.Background())
	}
	return c.alive
}

// toEngine sends a message to the actor of the engine that the call runs on.
func (c *callActor) toEngine(message any) { c.tree.toEngine(c.asked.Request.Branch, message) }

func (c *callActor) checkStillWanted() {
	switch {
	case c.requestCtx != nil && c.requestCtx.Err() != nil:
		c.step(task.Cancel{Reason: task.ReasonOf(c.requestCtx)})
	case time.Since(c.asked.Arrived) >= c.timeout:
		c.step(task.Cancel{Reason: task.Timeout})
	}
}

// armDeadline follows the record's timeout, which changes when a call becomes a task.
func (c *callActor) armDeadline() {
	if timeout := c.timeAllowed(); timeout != c.timeout {
		c.timeout = timeout
		c.deadline.set(c.ctx, time.Until(c.asked.Arrived.Add(timeout)), task.Cancel{Reason: task.Timeout})
	}
}

func (c *callActor) timeAllowed() time.Duration {
	record := c.machine.Record()
	// A short wait for approval ends before the host gives up, and so needs no margin.
	if record.IsTask() || record.Deadline() < c.asked.Timeout {
		return record.Deadline()
	}
	return record.Deadline() - c.asked.Margin
}

func (c *callActor) step(event task.Event) {
	t := c.tree
	carryOutAll(c.machine.Step(time.Now(), event), c.carryOut)
	if _, lost := event.(task.Lost); lost && c.machine.Record().Phase == task.Done {
		c.toEngine(recovery.Withdrawn{ID: c.id}) // or the trials would wait for it
	}
	c.giveBackSession()
	c.countQuestion(c.machine.Record().Question != nil)
	c.watch.Publish(c.machine.Visible())
	if c.justStored {
		c.justStored = false
		c.watch.MarkStored()
	}
	if !c.machine.Over() {
		c.armDeadline()
		c.boundSave()
	} else if !c.leaving {
		c.leaving = true
		t.send(t.tasks, over{c.id})
	}
}

func (c *callActor) carryOut(action call.Action) {
	t := c.tree
	switch action {
	case call.Run:
		record, request := c.machine.Record(), c.asked.Request
		request.Gate, request.Due = c.machine.Gate(), record.Created.Add(c.timeAllowed())
		c.toEngine(submitted{caller: c.ctx.Self(), query: recovery.Submitted{
			ID: c.id, Request: request,
			Principal: record.Principal, Joined: c.joined, IsTask: record.IsTask(),
		}})
		t.announce(task.CallStarted{Record: record})
	case call.Interrupt:
		c.toEngine(recovery.Withdrawn{ID: c.id})
		c.grace.set(c.ctx, c.interruptGrace, task.GraceExpired{})
	case call.Recall:
		c.toEngine(recovery.Withdrawn{ID: c.id})
	case call.ReportStuck:
		c.toEngine(recovery.Stuck{ID: c.id})
	case call.ReportLateCommit:
		c.toEngine(recovery.CommitLate{ID: c.id})
	case call.WarnCaller:
		c.warnCaller(c.machine.Record().IfLost)
	case call.Intend:
		c.intend()
	case call.Ask:
		c.ask()
	case call.Grant:
		c.toEngine(recovery.Granted{ID: c.id})
	case call.Save:
		t.send(t.journal, save{record: c.machine.Record(), owner: c.ctx.Self()})
	case call.Stored:
		c.leaveRequest()
		c.justStored = true
		t.send(t.tasks, admission.BecameTask{ID: c.id})
	case call.Answer:
		c.leaveRequest()
		c.announceEnd() // first, so that whoever has the answer finds the call in the history
	case call.AskForSlot:
		record := c.machine.Record()
		t.send(t.tasks, admission.Arrived{ID: c.id, Principal: record.Principal, IsTask: record.IsTask()})
	case call.Requeue:
		t.send(t.tasks, admission.Requeued{ID: c.id})
	case call.Release:
		t.send(t.tasks, admission.Released{ID: c.id})
	}
}

// boundSave keeps an end that is settled from waiting for ever on a hung journal.
func (c *callActor) boundSave() {
	if c.requestCtx != nil && c.machine.Record().End != nil && !c.saveEnd.isSet() {
		c.saveEnd.set(c.ctx, saveWait, task.SaveOverdue{})
	}
}

// leaveRequest frees the call from its request and its client, whose ends no longer stop it.
func (c *callActor) leaveRequest() {
	c.detach()
	c.requestCtx = nil
	c.leaveOwner()
}

func (c *callActor) leaveOwner() {
	if c.owner != nil {
		c.tree.send(c.owner, callClosed{c.id})
		c.owner = nil
	}
}

// warnCaller gives the witness the news, and waits off the actor until it has heard.
func (c *callActor) warnCaller(effects op.Effects) {
	self, alive, heard := c.ctx.Self(), c.whileAlive(), c.asked.OnCommit(effects)
	go func() {
		var answer task.Event = task.Cancel{Reason: task.Cancelled}
		if heard(alive) {
			answer = task.CallerWarned{}
		}
		c.tree.tell(self, answer)
	}()
}

func (c *callActor) cleanUp() {
	c.toEngine(callerGone{c.id})
	c.countQuestion(false)
	c.leaveRequest()
	c.deadline.stop()
	c.grace.stop()
	c.saveEnd.stop()
	if c.die != nil {
		c.die()
	}
	if c.lastRecord != nil {
		c.lastRecord <- c.machine.Record()
	}
	// A shutdown has given up on the journal, so the end is what the next daemon will find.
	if record := c.machine.Visible(); record.End == nil {
		record.End = &task.End{Reason: task.ServerShutdown, Effects: record.IfLost}
		c.watch.Publish(record)
	}
	// protoactor's list of children keeps stopped actors in its spare capacity.
	c.asked, c.machine, c.watch, c.detach = task.Call{}, nil, nil, nil
}

func (c *callActor) announceEnd() {
	record, request := c.concealer.ForHistory(c.machine.Record(), c.asked.Request)
	c.tree.announce(task.CallEnded{Record: record, Request: request})
}
