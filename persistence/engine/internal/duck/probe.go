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
func (c Conn) Probe(sql string) (table [][]string, err error) {
	err = c.Attempt(func() (err error) {
		table, err = texts(c.Query(sql))
		return err
	})
	return table, err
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
	var wasSound bool
	c.withContext(func(context mapping.ClientContext) { wasSound = bool(C.herdTransactionIsSound(context.Ptr)) })
	err := run()
	if err != nil && wasSound { // an abort from before is not taken back
		c.withContext(func(context mapping.ClientContext) { C.herdResumeTransaction(context.Ptr) })
	}
	return err
}
