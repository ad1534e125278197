package actors

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// alarm sends its actor a message later. Unlike a bare timer's, that message is
// never received once the alarm has been stopped or set again, even if it was
// already in the mailbox. Only its actor may touch it. The zero value is stopped.
type alarm struct{ pending *ring }

// ring is an alarm's message on its way.
type ring struct {
	alarm   *alarm
	timer   *time.Timer
	at      time.Time
	message any
}

func (a *alarm) set(ctx actor.Context, after time.Duration, message any) {
	a.stop()
	r := &ring{alarm: a, at: time.Now().Add(after), message: message}
	sender, self := ctx.ActorSystem().Root, ctx.Self()
	r.timer = time.AfterFunc(after, func() { sender.Send(self, r) })
	a.pending = r
}

// ringBy makes sure of a message no later than at, unless that is zero. It suits
// a machine to which an early tick is harmless, and spares most steps a timer.
func (a *alarm) ringBy(ctx actor.Context, at time.Time, message any) {
	if !at.IsZero() && (!a.isSet() || at.Before(a.pending.at)) {
		a.set(ctx, time.Until(at), message)
	}
}

func (a *alarm) isSet() bool { return a.pending != nil }

func (a *alarm) stop() {
	if a.isSet() {
		a.pending.timer.Stop()
		a.pending = nil
	}
}

// hearAlarms delivers the message of an alarm that is still set, and drops any other's.
func hearAlarms(next actor.ReceiverFunc) actor.ReceiverFunc {
	return func(ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
		if r, isRing := envelope.Message.(*ring); isRing {
			if r.alarm.pending != r {
				return
			}
			r.alarm.pending = nil
			envelope = actor.WrapEnvelope(r.message)
		}
		next(ctx, envelope)
	}
}
