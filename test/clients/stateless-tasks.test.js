import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Client } from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

import { assertMistake, countOrders, createOrders, objectOf, query, rowsOf, slowWrite, stoppedBy } from './queries.js';
import { Workspace } from './workspace.js';

const background = { background: true };

async function connect(workspace, ...flags) {
  const tasks = new TasksClientExtension();
  const options = { versionNegotiation: { mode: { pin: '2026-07-28' } }, extensions: [tasks] };
  await workspace.connect(new Client({ name: 'stateless', version: '1' }, options), StdioClientTransport, ...flags);
  return tasks;
}

async function start(t) {
  const workspace = new Workspace(t);
  const tasks = await connect(workspace, '--task-after', '30s');
  objectOf((await tasks.callTool(createOrders)).result);
  return { workspace, tasks };
}

async function create(tasks, params) {
  const { kind, task } = await tasks.callTool(params);
  assert.deepEqual([kind, task?.status], ['task', 'working']);
  return task.taskId;
}

test('a call that runs past --task-after becomes a task, and writes once', async (t) => {
  const { workspace } = await start(t);
  const tasks = await connect(workspace, '--task-after', '100ms');
  const task = await tasks.waitFor(await create(tasks, slowWrite(1000)));
  assert.equal(task.status, 'completed');
  assert.deepEqual(rowsOf(task.result), [[1]]);
});

test('a mistake completes its task, and a deadline fails it', async (t) => {
  const { tasks } = await start(t);
  const mistaken = await tasks.waitFor(await create(tasks, query('FROM missing', background)));
  assert.equal(mistaken.status, 'completed');
  assertMistake(mistaken.result, /missing/);

  const late = await tasks.waitFor(await create(tasks, slowWrite(30_000, { ...background, timeout_ms: 1000 })));
  assert.equal(late.status, 'failed');
  stoppedBy('timeout')(late.error);
});

test('tasks/update leaves a task working, and tasks/cancel rolls it back', async (t) => {
  const { tasks } = await start(t);
  const taskId = await create(tasks, slowWrite(30_000, background));
  await tasks.update(taskId, {});
  assert.equal((await tasks.get(taskId)).status, 'working');
  await tasks.cancel(taskId);
  assert.equal((await tasks.get(taskId)).status, 'cancelled');
  assert.deepEqual(rowsOf((await tasks.callTool(countOrders)).result), [[0]]);
});

test('a task outlives the client that started it', async (t) => {
  const { workspace, tasks } = await start(t);
  const taskId = await create(tasks, slowWrite(1000, background));
  await tasks.client.close();
  const next = await connect(workspace);
  assert.deepEqual(rowsOf((await next.waitFor(taskId)).result), [[1]]);
  await assert.rejects(next.get('0'.repeat(32)), { code: -32602 });
});
