// What a model is really sent when it uses duckherd through Codex and Gemini CLI.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { codex } from './codex.js';
import { gemini } from './gemini.js';
import { Home } from './host.js';

/**
 * @param {string} sql
 * @param {object} [more]
 */
const query = (sql, more) => ({ name: 'execute_query', arguments: { sql, ...more } });

const calls = {
  query: query("SELECT $n + price AS x, 9007199254740993 AS big FROM 'prices.csv'", { params: { n: 40 } }),
  mistake: query('FROM ordrs'),
  outside: query("FROM '../private/salaries.csv'"),
  timeout: query("INSERT INTO orders VALUES (3, 'Peru'); SELECT sleep_ms(60000)", { timeout_ms: 500 }),
  check: query("SELECT count(*) FROM orders WHERE country = 'UK'"),
  long: query("SELECT i, repeat('x', 38) FROM range(1000) t(i)"),
  branch: { name: 'branch', arguments: { action: 'create', name: 'tidy' } },
  onBranch: query('DELETE FROM orders WHERE id = 1', { branch: 'tidy' }),
  diff: { name: 'diff', arguments: { branch: 'tidy' } },
  unanswered: query('DELETE FROM orders'),
  afterwards: query('SELECT id FROM orders ORDER BY id'),
};

/**
 * Returns the object of a result, without what the host has put around it.
 * @param {string} text
 */
const objectIn = (text) => JSON.parse(text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1));

for (const host of [codex, gemini]) {
  test(host.name, async (t) => {
    const home = new Home(t);
    home.write('project/prices.csv', 'price\n2\n');
    home.write('private/salaries.csv', 'salary\n987654\n');
    home.write('data/orders.csv', 'id,country\n1,United Kingdom\n2,Sweden\n');
    const database = ['--db-path', 'shop.duckdb', '--read-write'];
    await home.duckherd('data', 'query', ...database, "CREATE TABLE orders AS FROM 'orders.csv'");

    const flags = [...database, '--approve', 'destructive', '--approve-timeout', '1s'];
    const request = await home.converse(host, { installIn: 'data', flags, runIn: 'project' }, Object.values(calls));
    const results = host.results(request);
    assert.equal(results.length, Object.keys(calls).length);
    /** @param {keyof typeof calls} name */
    const sent = (name) => results[Object.keys(calls).indexOf(name)];

    await t.test('the model is told of each tool, its arguments, and how to work', () => {
      const tools = new Map(host.tools(request).map((tool) => [tool.name, tool]));
      for (const { name, arguments: given } of Object.values(calls)) {
        assert.ok(tools.get(name)?.description, name);
        assert.partialDeepStrictEqual(Object.keys(tools.get(name)?.parameters.properties).sort(),
          Object.keys(given).sort());
      }
      assert.deepEqual(tools.get('execute_query')?.parameters.required, ['sql']);
      assert.match(JSON.stringify(request), /herd_scratch/);
    });

    await t.test("a query reads the project's files, and its values are exact", () => {
      assert.deepEqual(objectIn(sent('query')).rows, [[42, '9007199254740993']]);
    });

    await t.test('a mistake comes with its remedy', () => {
      assert.match(sent('mistake'), /CatalogException/);
      assert.match(sent('mistake'), /\borders\b/);
      assert.match(sent('outside'), /--allow-dir/);
      assert.doesNotMatch(JSON.stringify(request), /987654/);
    });

    await t.test('a timeout names its deadline', () => {
      assert.match(sent('timeout'), /-32603: timeout\b.*500ms/);
    });

    await t.test('a check gives the values that exist', () => {
      const { checks, rows } = objectIn(sent('check'));
      assert.deepEqual([checks[0].kind, rows], ['no_match', [[0]]]);
      assert.match(JSON.stringify(checks), /United Kingdom/);
    });

    await t.test('a long result says that it is cut, and lacks no row that it counts', () => {
      const { rows, rowCount, truncated } = objectIn(sent('long'));
      assert.equal(truncated, true);
      assert.deepEqual(rows.map((/** @type {number[]} */ row) => row[0]), [...Array(rowCount).keys()]);
    });

    await t.test('a branch takes a write without approval, and shows it', () => {
      assert.equal(objectIn(sent('branch')).name, 'tidy');
      assert.partialDeepStrictEqual(objectIn(sent('onBranch')).changes, [{ action: 'delete', rows: 1 }]);
      assert.partialDeepStrictEqual(objectIn(sent('diff')).tables, [{ table: 'orders', deleted: 1 }]);
    });

    await t.test('a write that nobody approves says how to get approval', () => {
      assert.match(sent('unanswered'), /duckherd approve/);
    });

    await t.test('none of those writes reached the database', () => {
      assert.deepEqual(objectIn(sent('afterwards')).rows, [[1], [2]]);
    });
  });
}
