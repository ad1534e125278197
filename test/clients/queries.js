// The calls that the tests make, and what they expect of the answers.

import assert from 'node:assert/strict';

export const toolNames = ['branch', 'cancel_task', 'chart', 'close_session', 'describe', 'diff', 'execute_query', 'export', 'fetch_rows', 'get_task', 'list_columns', 'list_databases', 'list_history', 'list_tables', 'merge', 'note', 'search_catalog', 'undo'];

export const query = (sql, more) => ({ name: 'execute_query', arguments: { sql, ...more } });

export const createOrders = query('CREATE TABLE orders (id INTEGER)');
export const countOrders = query('SELECT count(*) FROM orders');

// Writes a row and then waits, so that a stop has something to roll back.
export const slowWrite = (ms, more) =>
  query(`INSERT INTO orders VALUES (1); SELECT sleep_ms(${ms}); SELECT count(*) FROM orders`, more);

// Runs until it is stopped, and DuckDB can tell how far it has come.
export const longScan = query('SELECT sum(hash(i)) FROM range(100_000_000_000) t(i)');

export function objectOf(result) {
  assert.ok(!result.isError, result.content[0].text);
  assert.deepEqual(JSON.parse(result.content[0].text), result.structuredContent);
  return result.structuredContent;
}

export const rowsOf = (result) => objectOf(result).rows;

export function assertMistake(result, message) {
  assert.equal(result.isError, true);
  assert.equal(result.structuredContent, undefined);
  const { success, error, outcome } = JSON.parse(result.content[0].text);
  assert.deepEqual({ success, outcome }, { success: false, outcome: 'rolled_back' });
  assert.match(error, message);
}

// Matches the error of a stopped call, for assert.rejects.
export const stoppedBy = (reason) => (error) => {
  assert.deepEqual([error.code, error.data?.reason, error.data?.outcome], [-32603, reason, 'rolled_back']);
  return true;
};

export function assertRising(reports) {
  for (let i = 1; i < reports.length; i++) {
    assert.ok(reports[i].progress > reports[i - 1].progress, JSON.stringify(reports));
  }
}
