// Package actors is the supervision tree.
//
//	root                poison pill → drain → interrupt → kill    root.go
//	├─ journal          group commit, expiry                      journal.go
//	├─ engine           hands queries to DuckDB's process         engine.go
//	│                   starts and closes that process            process.go
//	│                   kills it, and finds who was to blame      ladder.go, suspects.go
//	├─ tasks            admits calls and routes cancels           supervisor.go
//	│  └─ task/<id>     one call; sole owner of one connection    call.go
//	└─ clients                                                    clients.go
//	   └─ client/<n>
//
// No actor blocks. Slow work is done by a goroutine, an alarm or the engine's
// process, and comes back as a message. [Herd] is the way in from outside.
package actors
