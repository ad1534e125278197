package wire

import (
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestAPeerIsDroppedOnlyWhenFarBehindAndNotReading(t *testing.T) {
	for name, peer := range map[string]struct {
		lines            int
		reading, dropped bool
	}{
		"one long line unread": {lines: 1},
		"more behind it":       {lines: 2, dropped: true},
		"reading slowly":       {lines: 2, reading: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, w := io.Pipe()
				defer r.Close()
				o := newOutbox(w)
				defer o.fail(io.ErrClosedPipe)
				line := make([]byte, hangUpAt)
				for range peer.lines {
					_ = o.push(line)
				}
				for range 10 {
					time.Sleep(stallLimit / 2)
					if peer.reading {
						_, _ = io.CopyN(io.Discard, r, writeStep)
					}
				}
				if dropped := o.push() != nil; dropped != peer.dropped {
					t.Errorf("dropped is %t", dropped)
				}
			})
		})
	}
}
