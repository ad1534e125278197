package query

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/forward"
)

// Follow makes a request of the daemon that is one call there, and shows its progress. When ctx ends it
// cancels the call, and still waits to hear what became of it.
func Follow[Params, Result any](
	ctx context.Context, daemon control.Client, request func(context.Context, Params) (Result, error), params Params,
) (result Result, err error) {
	waiting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	var watching sync.WaitGroup
	watching.Go(func() { watchOwnCalls(waiting, daemon, ctx.Done(), giveUp) })
	result, err = request(waiting, params)
	giveUp()
	watching.Wait()
	if err != nil && ctx.Err() != nil {
		err = Interrupted{err}
	}
	return result, err
}

// watchOwnCalls draws the progress of this process's calls until ctx ends, and cancels them once interrupted is closed.
func watchOwnCalls(ctx context.Context, daemon control.Client, interrupted <-chan struct{}, giveUp func()) {
	const every, answerWait = 200 * time.Millisecond, 90 * time.Second
	line := progressLine{screen: render.ScreenOf(os.Stderr), started: time.Now()}
	defer line.erase()
	for cancels := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-interrupted:
			cancels, interrupted = true, nil
			defer time.AfterFunc(answerWait, giveUp).Stop() // for a daemon that has frozen
		case <-time.After(every):
		}
		if !cancels && !line.screen.IsTerminal() {
			continue
		}
		var progress forward.Progress
		page, _ := daemon.Tasks(ctx, task.Listing{Status: task.Working}) // the request itself reports a failure
		for _, t := range page.Tasks {
			switch {
			case t.Caller.PID != os.Getpid():
			case cancels:
				_, _ = daemon.Cancel(ctx, string(t.ID)) // the next round tries again
			case t.Progress != nil:
				progress.Progress, progress.Total = *t.Progress, 100
			}
		}
		line.draw(progress)
	}
}
