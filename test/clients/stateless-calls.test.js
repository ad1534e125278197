import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

import { assertMistake, createOrders, objectOf, query, rowsOf, slowWrite, stoppedBy, toolNames } from './queries.js';
import { Workspace } from './workspace.js';

function start(t, ...flags) {
  const client = new Client({ name: 'stateless', version: '1' }, { versionNegotiation: { mode: 'auto' } });
  return new Workspace(t).connect(client, StdioClientTransport, ...flags);
}

test('a client that may choose settles on 2026-07-28', async (t) => {
  const client = await start(t);
  assert.equal(client.getNegotiatedProtocolVersion(), '2026-07-28');
  assert.equal(client.getServerVersion().name, 'duckherd');
  const { tools } = await client.listTools();
  assert.deepEqual(tools.map((tool) => tool.name).sort(), toolNames);
});

test('rows, a mistake and a deadline each reach the caller', async (t) => {
  const client = await start(t);
  objectOf(await client.callTool(createOrders));
  assert.deepEqual(rowsOf(await client.callTool(query('SELECT ? + 1', { params: [41] }))), [[42]]);
  assertMistake(await client.callTool(query('FROM missing')), /missing/);
  const late = { ...slowWrite(30_000), _meta: { 'duckherd/timeoutMs': 300 } };
  await assert.rejects(client.callTool(late), stoppedBy('timeout'));
});

test('a slow call stays a call for a client without the tasks extension', async (t) => {
  const client = await start(t, '--task-after', '100ms');
  objectOf(await client.callTool(createOrders));
  let reports = 0;
  assert.deepEqual(rowsOf(await client.callTool(slowWrite(1000), { onprogress: () => reports++ })), [[1]]);
  assert.ok(reports > 0);
});
