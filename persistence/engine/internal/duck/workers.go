package duck

/*
// The driver does not bind these, but links them in.
extern void *duckdb_create_task_state(void *database);
extern void duckdb_execute_tasks_state(void *state);
extern void duckdb_finish_execution(void *state);
extern void duckdb_destroy_task_state(void *state);
*/
import "C"

import (
	"fmt"
	"strconv"
	"time"
)

// AddWorker lends DuckDB's pool one more thread, until stop is called and has
// returned. SET threads would first wait for every worker, even a stuck one.
func (db *Database) AddWorker() (stop func()) {
	state, done := C.duckdb_create_task_state(db.raw.Ptr), make(chan struct{})
	go func() {
		C.duckdb_execute_tasks_state(state)
		close(done)
	}()
	return func() {
		defer C.duckdb_destroy_task_state(state)
		for { // each call wakes one worker, which may be another
			C.duckdb_finish_execution(state)
			select {
			case <-done:
				return
			case <-time.After(time.Millisecond):
			}
		}
	}
}

// RenewWorkers gives the pool new threads, which DuckDB does whenever their
// number changes. It waits for the old ones.
func (db *Database) RenewWorkers() {
	done := make(chan struct{})
	go func() { // new threads take after the one that starts them, and the caller's may be demoted
		defer close(done)
		c := db.Connect()
		defer c.Close()
		setting, _ := c.Text("SELECT system.main.current_setting('threads')::VARCHAR")
		if threads, err := strconv.Atoi(setting); err == nil { // otherwise the instance is about to be retired
			_ = c.Exec(fmt.Sprintf("SET threads = %d; SET threads = %d", threads+1, threads))
		}
	}()
	<-done
}

// DismissWorkers leaves each query to the thread that calls it, until recall has succeeded. Queries are still planned
// for all threads, so workers that are recalled join those that are running. It waits for the workers, and returns
// nil if there are none to dismiss.
func (db *Database) DismissWorkers() (recall func() error) {
	c := db.Connect()
	defer c.Close()
	counts, err := c.Texts("SELECT system.main.current_setting('threads')::VARCHAR, " +
		"system.main.current_setting('external_threads')::VARCHAR")
	const setCallers = "SET GLOBAL external_threads = "
	if err != nil || counts[0][0] == counts[0][1] || c.Exec(setCallers+counts[0][0]) != nil {
		return nil
	}
	return func() error {
		c := db.Connect()
		defer c.Close()
		return c.Exec(setCallers + counts[0][1])
	}
}
