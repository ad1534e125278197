package link

import (
	"os"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/persistence/system"
)

// listen passes on all that an engine says, and then waits for its death.
// Reading to the very end first means that no event is lost to a kill.
func (l *Launcher) listen(p *Process, report func(task.EngineReport)) task.EngineExited {
	var (
		exit      task.EngineExited
		lastWords string
		atGate    = gate{}
	)
	for frames := NewDecoder(p.conn); ; {
		frame, err := frames.Next()
		if err != nil {
			exit.HeardUntil = p.heardUntil(err)
			break
		}
		switch frame.Kind {
		case Initializing:
			l.initializing = true
		case Ready:
			l.initializing, l.config.InitSQL = false, ""
			l.mustExist.Store(true)
			if frame.Text != "" {
				l.log.Warn(frame.Text)
			}
			report(task.EngineReady{})
		case OpenFailed, Locked:
			exit.OpenError, exit.Locked = frame.QueryError, frame.Kind == Locked
		case Invalidated:
			exit.Invalidated, lastWords = true, frame.Text
		case Unconfined:
			l.warnedOfWall.Do(func() { l.log.Warn(frame.Text + "; the sandbox holds without it") })
		case Pong:
			report(task.EngineAlive{})
		case Remember:
			l.remember(*frame.Change)
		default:
			atGate.follow(frame)
			report(task.EngineEvent{ID: frame.ID, Event: frame.event()})
		}
	}
	exit.How = p.reap()
	exit.Killed = system.WasKilled(p.cmd.ProcessState)
	exit.Settlement = l.settle(atGate, report)
	if lastWords == "" {
		lastWords = l.crashReport()
	}
	if lastWords != "" {
		exit.How = lastWords
	}
	if l.initializing {
		if exit.OpenError == nil {
			exit.OpenError = &op.QueryError{Type: "InitError", Message: "--init-sql ended the engine: " + exit.How}
		}
		l.initFailure = exit.OpenError
	}
	return exit
}

func (f *Frame) event() task.Event {
	switch f.Kind {
	case Progress:
		return task.Progressed{Percent: f.Percent}
	case Defiant:
		return task.Defied{}
	case Irrevocable:
		return task.Irrevocable{Immediate: f.Write}
	case AskCommit:
		return task.CommitAsked{Write: f.Write}
	case RemoteStarted:
		return task.RemoteStarted{ID: f.Text, HowToCheck: f.HowToCheck}
	case RemoteHeld:
		return task.Held{For: task.Wait(f.Text)}
	case RemoteEnded:
		return task.RemoteEnded{Outcome: f.Outcome, Write: f.Write}
	case CommitDone:
		return task.CommitDone{Statements: f.Statements, InDoubt: f.Outcome == op.Unknown}
	default:
		return task.Finished{
			Result: f.Result, QueryError: f.QueryError, DryRun: f.Write, InTransaction: f.InTransaction,
		}
	}
}

// crashReport logs what the Go runtime wrote as the engine died, and returns
// its first line.
func (l *Launcher) crashReport() string {
	report, err := system.ReadFile(l.config.CrashFile())
	_ = os.Remove(l.config.CrashFile())
	if err != nil || len(report) == 0 {
		return ""
	}
	l.log.Error("engine crash report", "stack", string(report[:min(len(report), 4<<10)]))
	firstLine, _, _ := strings.Cut(string(report), "\n")
	return firstLine
}
