package duck

/*
#include <stdbool.h>

bool herdTransactionIsSound(void *context);
void herdResumeTransaction(void *context);
*/
import "C"

import "github.com/duckdb/duckdb-go/v2/mapping"

// Probe runs a query that only reads, and whose columns are all VARCHAR, in the open transaction. If the query
// fails or is interrupted, the transaction goes on as it was. DuckDB has no savepoints, and would abort it.
func (c Conn) Probe(sql string) ([][]string, error) {
	resume := c.resumer()
	rows, err := c.Query(sql)
	if err != nil {
		resume()
		return nil, err
	}
	defer rows.Close()
	return rows.texts()
}

// TryPrepare returns the error of binding a statement, which does not abort the open transaction.
func (c Conn) TryPrepare(sql string) error {
	return c.Attempt(func() error {
		prepared, err := c.Prepare(sql)
		if err == nil {
			prepared.Close()
		}
		return err
	})
}

// Attempt runs queries that only read. If they fail, the open transaction goes on as it was.
func (c Conn) Attempt(run func() error) error {
	resume := c.resumer()
	err := run()
	if err != nil {
		resume()
	}
	return err
}

// resumer returns a function that takes back an abort of the open transaction, unless it is aborted already.
func (c Conn) resumer() (resume func()) {
	var wasSound bool
	c.withContext(func(context mapping.ClientContext) { wasSound = bool(C.herdTransactionIsSound(context.Ptr)) })
	return func() {
		if wasSound {
			c.withContext(func(context mapping.ClientContext) { C.herdResumeTransaction(context.Ptr) })
		}
	}
}
