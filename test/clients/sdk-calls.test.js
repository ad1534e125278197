import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

import {
  assertMistake, assertRising, countOrders, createOrders, longScan,
  objectOf, query, rowsOf, slowWrite, stoppedBy, toolNames,
} from './queries.js';
import { eventually, Workspace } from './workspace.js';

async function start(t) {
  const workspace = new Workspace(t);
  const client = await workspace.connect(new Client({ name: 'sdk', version: '1' }), StdioClientTransport);
  objectOf(await client.callTool(createOrders));
  return { workspace, client };
}

test('the handshake names the server, and its tools are listed', async (t) => {
  const { client } = await start(t);
  assert.equal(client.getServerVersion().name, 'duckherd');
  assert.deepEqual(await client.ping(), {});
  const { tools } = await client.listTools();
  assert.deepEqual(tools.map((tool) => tool.name).sort(), toolNames);
});

test('a query binds its parameters and keeps large integers exact', async (t) => {
  const { client } = await start(t);
  const result = await client.callTool(query('SELECT $name AS name, 9007199254740993 AS big', { params: { name: "O'Hara" } }));
  assert.deepEqual(objectOf(result).columns, ['name', 'big']);
  assert.deepEqual(rowsOf(result), [["O'Hara", '9007199254740993']]);
});

test('a mistake is a tool result, and an unknown tool is an error', async (t) => {
  const { client } = await start(t);
  assertMistake(await client.callTool(query('FROM missing')), /missing/);
  await assert.rejects(client.callTool({ name: 'missing' }), { code: -32602 });
});

test('a deadline rolls the write back', async (t) => {
  const { client } = await start(t);
  await assert.rejects(client.callTool(slowWrite(30_000, { timeout_ms: 300 })), stoppedBy('timeout'));
  assert.deepEqual(rowsOf(await client.callTool(countOrders)), [[0]]);
});

test('progress rises, and an abort stops the query without a reply', async (t) => {
  const { workspace, client } = await start(t);
  const reports = [];
  const strays = [];
  client.onerror = (error) => strays.push(error.message);
  const abort = new AbortController();
  const call = client.callTool(longScan, undefined, { signal: abort.signal, onprogress: (report) => reports.push(report) });
  await eventually("DuckDB's progress", () => reports.length >= 3 && reports.at(-1).total === 100);
  abort.abort();
  await assert.rejects(call);
  await workspace.untilRunning(0);
  await client.ping();
  assertRising(reports);
  // A report may cross the abort on the wire, and a reply may not follow it.
  assert.deepEqual(strays.filter((message) => !message.includes('progress notification')), []);
});

test('a background call is followed and cancelled with tools', async (t) => {
  const { client } = await start(t);
  const call = async (params) => objectOf(await client.callTool(params));

  const slow = await call(slowWrite(30_000, { background: true }));
  const cancelled = await call({ name: 'cancel_task', arguments: { task_id: slow.taskId } });
  assert.deepEqual([cancelled.status, cancelled.outcome], ['cancelled', 'rolled_back']);

  const quick = await call(slowWrite(100, { background: true }));
  const ended = await call({ name: 'get_task', arguments: { task_id: quick.taskId, wait_ms: 15_000 } });
  assert.deepEqual([ended.status, ended.result.rows], ['completed', [[1]]]);
});

test("the daemon's death costs the call in flight, and not the connection", async (t) => {
  const { workspace, client } = await start(t);
  await workspace.untilRunning(0);
  const lost = assert.rejects(client.callTool(slowWrite(30_000)), stoppedBy('server_restart'));
  await workspace.untilRunning(1);
  const [{ pid }] = await workspace.daemons();
  process.kill(pid, 'SIGKILL');
  await lost;
  assert.deepEqual(rowsOf(await client.callTool(countOrders)), [[0]]);
});
