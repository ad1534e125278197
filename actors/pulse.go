package actors

import (
	"sync"
	"time"

	"github.com/duckherd/duckherd/actors/task"
)

// pulse is the observer that adds the notices up by the second.
type pulse struct {
	mu    sync.Mutex
	state task.Pulse
	// changed is nil unless somebody waits for the next notice.
	changed chan struct{}
}

func (p *pulse) observe(notice task.Notice) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch n := notice.(type) {
	case task.CallEnded:
		beat, took := p.beat(n.Record.Updated), float32((n.Record.Elapsed()-n.Record.Extension).Seconds()*1000)
		beat.TotalMS, beat.SlowestMS = beat.TotalMS+max(took, 0), max(beat.SlowestMS, took)
		beat.Calls++
		if n.Record.Status() != task.Completed {
			beat.Failed++
		}
		p.state.Ended++
	case task.EngineEnded:
		if !n.Released {
			p.beat(time.Now()).Restart = n.Cause
		}
	}
	p.state.Notices++
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}

// beat returns the beat of that second, or the newest if time has gone backwards.
func (p *pulse) beat(now time.Time) *task.Beat {
	beats := p.state.Beats
	if len(beats) == 0 || beats[len(beats)-1].At < now.Unix() {
		beats = append(beats[max(len(beats)-task.PulseSeconds, 0):], task.Beat{At: now.Unix()})
	}
	p.state.Beats = beats
	return &beats[len(beats)-1]
}

// Changed returns a channel that is closed once the count of notices is no longer that one.
func (h *Herd) Changed(notices uint64) <-chan struct{} {
	p := &h.pulse
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.state.Notices != notices {
		already := make(chan struct{})
		close(already)
		return already
	}
	if p.changed == nil {
		p.changed = make(chan struct{})
	}
	return p.changed
}

// Pulse returns the beats from the Unix second since on, with the engine's memory in the present one.
func (h *Herd) Pulse(since int64) task.Pulse {
	var rss int64
	if process := h.engineView.status.Load().process; process != nil {
		rss = process.RSS()
	}
	p := &h.pulse
	p.mu.Lock()
	defer p.mu.Unlock()
	if beat := p.beat(time.Now()); beat.RSSBytes == nil || *beat.RSSBytes < rss {
		beat.RSSBytes = &rss
	}
	recent := task.Pulse{Notices: p.state.Notices, Ended: p.state.Ended}
	for _, beat := range p.state.Beats {
		if beat.At >= since {
			recent.Beats = append(recent.Beats, beat)
		}
	}
	return recent
}
