package task

// PulseSeconds is how far back a [Pulse] goes.
const PulseSeconds = 300

// Pulse is what the daemon has been doing lately.
type Pulse struct {
	// Notices counts every notice so far, and Ended the calls among them that have ended.
	Notices uint64 `json:"notices"`
	Ended   uint64 `json:"ended"`
	// Beats are oldest first. A second of which nothing is known has none.
	Beats []Beat `json:"beats"`
}

// Beat is one second of a [Pulse].
type Beat struct {
	// At is in Unix seconds.
	At int64 `json:"at"`
	// Calls counts those that ended, and Failed those of them that did not complete.
	Calls  int32 `json:"calls,omitempty"`
	Failed int32 `json:"failed,omitempty"`
	// TotalMS and SlowestMS are the time that they took, without any wait for approval.
	TotalMS   float32 `json:"totalMs,omitempty"`
	SlowestMS float32 `json:"slowestMs,omitempty"`
	// RSSBytes is the engine's memory. It is measured only while somebody looks.
	RSSBytes *int64 `json:"rssBytes,omitempty"`
	// Restart is why the engine died in this second, if it did.
	Restart string `json:"restart,omitempty"`
}
