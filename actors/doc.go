// Package actors is the supervision tree.
//
//	root                poison pill → drain → interrupt → kill    root.go
//	├─ journal          group commit, expiry                      journal.go
//	├─ engine           owns DuckDB's process                     engine.go
//	├─ branches                                                   branches.go
//	│  └─ branch/<name> owns the process of one branch            engine.go
//	├─ tasks            admits calls and routes cancels           supervisor.go
//	│  └─ task/<id>     one call; sole owner of one connection    call.go
//	├─ clients                                                    clients.go
//	│  └─ client/<n>    one principal, and its open calls
//	└─ sessions         limits, and the causes of past ends       sessions.go
//	   └─ session/<id>  lends a connection to one call at a time  session.go
//
// Three pure machines decide, and their actors carry the decisions out:
// the packages call for one call, admission for tasks and recovery for the engine.
//
// No actor blocks. Slow work, such as a fork or a read of /proc, is done by a
// goroutine, an alarm or the engine's process, and comes back as a message.
// [Herd] is the way in from outside, and [Herd.Observe] the way out. Each
// actor is given its own settings and the addresses of the others. What it
// publishes for inspection, no other actor reads.
package actors
