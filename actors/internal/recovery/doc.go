// Package recovery decides when the engine starts and is killed, which queries
// it is given, and who is to blame for its death. It is a pure machine: it does
// no I/O and reads no clock.
//
//	machine.go    queries on their way to the engine, and their events on the way back
//	process.go    released → starting → running → closing or killed → released
//	kill.go       why an engine is killed, and what each kill waits for
//	blame.go      what the queries of a dead engine are told, and the trials of suspects
//	isolation.go  who has killed engines, and so runs only alone
//	sessions.go   the connections that an engine keeps between calls
//	loan.go       closing the database for another program
//
// Every kill ends in an observed exit. Until then nobody is told of it.
package recovery
