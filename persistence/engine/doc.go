// Package engine is the child process that holds DuckDB. It is the frame loop,
// over the packages in internal. A call passes through them in this order:
//
//	session    runs its script as transactions behind the commit gate, and interrupts it
//	database   lends it a connection of the open DuckDB
//	sqltext    cuts the script into typed statements
//	policy     makes each a plan or a refusal, with files to say what a path means
//	duck       runs it, as the only importer of the driver
//	encode     gives the rows to a sink
//	hint       turns an error into advice
package engine
