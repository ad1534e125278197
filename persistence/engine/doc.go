// Package engine is the child process that holds DuckDB. It is the only
// package that imports the driver.
//
// A call passes through the files in this order:
//
//	serve.go         reads its frame from the link
//	call.go          lends it a connection; interrupts it, and reports its progress
//	script.go        splits it into statements, and segments.go into transactions
//	transaction.go   begins each in the client's mode, and commits through the gate
//	execute.go       runs one statement, once guard*.go has let it pass
//	bind*.go         gives it its parameters, which params.go shares among a script
//	result*.go       keeps the rows within the caps, and encode*.go writes them as JSON
//	advice*.go       adds to an error what to do about it
//
// open.go opens the database, and initsql.go and restore.go bring it to the
// state that calls expect. conn.go and vector.go wrap DuckDB's C API.
package engine
