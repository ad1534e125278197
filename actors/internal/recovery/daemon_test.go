package recovery

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

const grace, ceiling = 500 * time.Millisecond, 1 << 30

var (
	settings = Config{ReadWrite: true, MemoryCeiling: ceiling, InterruptGrace: grace, RecycleWait: time.Hour}
	rows     = task.Finished{Result: []byte("{}")}
)

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

// daemon plays every part around a machine, and fails on an action that the
// engine could not carry out. A query's id is its SQL, up to any "#".
type daemon struct {
	*Machine
	t   failer
	now time.Time

	alive, frozen bool
	size          Measured
	// refuse, if set, may give the exit of an engine that cannot open.
	refuse func(readWrite bool) *task.EngineExited
	onIt   map[op.ID]bool

	// submitted holds the calls that have not ended, and rerun says which may run again.
	submitted map[op.ID]Submitted
	rerun     map[op.ID]bool
	told      map[op.ID][]task.Event
	// orders is what has been done since the last check, such as "run a" or "kill".
	orders  []string
	pending []Event
}

func newDaemon(t failer, config Config) *daemon {
	return &daemon{
		Machine: NewMachine(config), t: t, now: time.Unix(1e9, 0),
		onIt: map[op.ID]bool{}, submitted: map[op.ID]Submitted{}, rerun: map[op.ID]bool{},
		told: map[op.ID][]task.Event{},
	}
}

func (d *daemon) step(event Event) {
	for d.pending = []Event{event}; len(d.pending) > 0; d.pending = d.pending[1:] {
		for _, action := range d.Step(d.now, d.pending[0]) {
			d.carryOut(action)
		}
	}
}

func (d *daemon) then(event Event) { d.pending = append(d.pending, event) }

func (d *daemon) carryOut(action Action) {
	switch a := action.(type) {
	case Launch:
		if d.alive {
			d.t.Fatalf("a second engine")
		}
		d.launch(a.ReadWrite)
	case Run:
		if d.onIt[a.ID] || !d.alive || (a.Request.MayWrite() && !d.writable && len(d.sessions) == 0) {
			d.t.Fatalf("%s cannot be run", a.ID)
		}
		d.onIt[a.ID], d.orders = true, append(d.orders, "run "+string(a.ID))
	case Grant:
		d.orders = append(d.orders, "grant "+string(a.ID))
	case Demote:
		d.orders = append(d.orders, "demote "+string(a.ID))
	case Measure:
		d.then(d.size)
	case Ping:
		if !d.frozen {
			d.then(Reported{task.EngineAlive{}})
		}
	case Close, Kill:
		d.orders = append(d.orders, strings.ToLower(strings.TrimPrefix(fmt.Sprintf("%T", a), "recovery.")))
		d.then(d.die(task.EngineExited{Killed: true}))
	case Tell:
		d.hear(a.ID, a.Event)
	}
}

func (d *daemon) launch(readWrite bool) {
	if d.refuse != nil && d.refuse(readWrite) != nil {
		d.then(Reported{*d.refuse(readWrite)})
		return
	}
	d.alive = true
	if !d.frozen {
		d.then(Reported{task.EngineReady{}})
	}
}

func (d *daemon) die(exit task.EngineExited) Event {
	d.alive, d.frozen, d.size = false, false, Measured{}
	clear(d.onIt)
	return Reported{exit}
}

func (d *daemon) hear(id op.ID, event task.Event) {
	if _, live := d.submitted[id]; !live {
		d.t.Fatalf("%s has ended, and is told %#v", id, event)
	}
	d.told[id] = append(d.told[id], event)
	switch e := event.(type) {
	case task.CommitAsked:
		d.then(Granted{id})
	case task.Recalled:
		d.orders = append(d.orders, "recall "+string(id))
	case task.Finished:
		delete(d.submitted, id)
	case task.Lost:
		if d.rerun[id] && !e.Final && !e.InCommit {
			d.then(d.submitted[id])
		} else {
			delete(d.submitted, id)
			d.then(Withdrawn{id})
		}
	}
}

// submit sends a query of a client that is written "origin/connection". It may
// write if the origin is "writer".
func (d *daemon) submit(client string, id op.ID) { d.submitJoined(client, id, time.Unix(1, 0)) }

func (d *daemon) submitJoined(client string, id op.ID, joined time.Time) {
	name, _, _ := strings.Cut(client, "/")
	sql, _, _ := strings.Cut(string(id), "#")
	request := op.Request{Op: op.SQL{Text: sql}}
	if name == "writer" {
		request.Rights.Access = identity.ReadWrite
	}
	d.submitted[id], d.rerun[id] = Submitted{
		ID: id, Request: request, Principal: identity.Principal{Name: name, ID: client}, Joined: joined,
	}, true
	d.step(d.submitted[id])
}

func (d *daemon) say(id op.ID, event task.Event) {
	if _, finished := event.(task.Finished); finished {
		delete(d.onIt, id)
	}
	d.step(Reported{task.EngineEvent{ID: id, Event: event}})
}

// stick has a query ignore its interrupt.
func (d *daemon) stick(id op.ID) {
	d.say(id, task.Defied{})
	d.outlastGrace(id)
}

func (d *daemon) outlastGrace(id op.ID) {
	d.rerun[id] = false
	d.step(Stuck{id})
}

func (d *daemon) crash() { d.step(d.die(task.EngineExited{How: "SIGSEGV"})) }

func (d *daemon) pass(duration time.Duration) {
	end := d.now.Add(duration)
	for !d.Wake().IsZero() && !d.Wake().After(end) {
		if !d.Wake().After(d.now) {
			d.t.Fatalf("a tick is asked for in the past")
		}
		d.now = d.Wake()
		d.step(Tick{})
	}
	d.now = end
}

// after lets time pass, and checks what has been done since the last check.
func (d *daemon) after(duration time.Duration, orders ...string) {
	d.t.Helper()
	d.pass(duration)
	if !slices.Equal(d.orders, orders) {
		d.t.Fatalf("got %q, want %q", d.orders, orders)
	}
	d.orders = nil
}

// last returns the latest event that a call was told.
func (d *daemon) last(id op.ID) task.Event { return d.told[id][len(d.told[id])-1] }
