import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import {
  CallToolResultSchema, CreateTaskResultSchema, TaskStatusNotificationSchema,
} from '@modelcontextprotocol/sdk/types.js';

import {
  assertMistake, assertRising, countOrders, createOrders, longScan,
  objectOf, query, rowsOf, slowWrite, stoppedBy,
} from './queries.js';
import { binary, eventually, Workspace } from './workspace.js';

async function start(t) {
  const workspace = new Workspace(t);
  const client = await workspace.connect(new Client({ name: 'sdk', version: '1' }), StdioClientTransport);
  objectOf(await client.callTool(createOrders));
  const create = async (params, options) => {
    const { task } = await client.request({ method: 'tools/call', params }, CreateTaskResultSchema, { task: {}, ...options });
    assert.equal(task.status, 'working');
    return task.taskId;
  };
  return { workspace, client, create, tasks: client.experimental.tasks };
}

test('the SDK runs a call as a task once it has seen the tools', async (t) => {
  const { client, tasks } = await start(t);
  await client.listTools();
  const messages = await Array.fromAsync(tasks.callToolStream(slowWrite(100)));
  assert.equal(messages[0].type, 'taskCreated');
  assert.equal(messages.at(-1).type, 'result');
  assert.deepEqual(rowsOf(messages.at(-1).result), [[1]]);
});

test('tasks/result waits for the end, which is also announced', async (t) => {
  const { client, create, tasks } = await start(t);
  const announced = new Promise((resolve) => client.setNotificationHandler(TaskStatusNotificationSchema, resolve));
  const taskId = await create(slowWrite(300), { task: { ttl: 60_000 } });

  const result = await tasks.getTaskResult(taskId, CallToolResultSchema);
  assert.deepEqual(rowsOf(result), [[1]]);
  assert.deepEqual(result._meta['io.modelcontextprotocol/related-task'], { taskId });

  const task = await tasks.getTask(taskId);
  assert.deepEqual([task.status, task.ttl], ['completed', 60_000]);
  assert.deepEqual((await announced).params, task);
});

test('a mistake fails its task, and the result tells it', async (t) => {
  const { create, tasks } = await start(t);
  const taskId = await create(query('FROM missing'));
  assertMistake(await tasks.getTaskResult(taskId, CallToolResultSchema), /missing/);
  assert.equal((await tasks.getTask(taskId)).status, 'failed');
});

test('tasks/list gives every task once, in pages', async (t) => {
  const { create, tasks } = await start(t);
  const created = await Promise.all(Array.from({ length: 101 }, () => create(query('SELECT 1'))));
  const first = await tasks.listTasks();
  const second = await tasks.listTasks(first.nextCursor);
  assert.equal(second.nextCursor, undefined);
  assert.deepEqual([...first.tasks, ...second.tasks].map((task) => task.taskId).sort(), created.sort());
});

test('tasks/cancel rolls the write back, and cannot be repeated', async (t) => {
  const { client, create, tasks } = await start(t);
  const taskId = await create(slowWrite(30_000));
  assert.equal((await tasks.cancelTask(taskId)).status, 'cancelled');
  await assert.rejects(tasks.getTaskResult(taskId, CallToolResultSchema), stoppedBy('cancelled'));
  await assert.rejects(tasks.cancelTask(taskId), { code: -32602 });
  assert.deepEqual(rowsOf(await client.callTool(countOrders)), [[0]]);
});

test('progress goes on after the handle is returned', async (t) => {
  const { create, tasks } = await start(t);
  const reports = [];
  const taskId = await create(longScan, { onprogress: (report) => reports.push(report) });
  reports.length = 0;
  await eventually('three reports', () => reports.length >= 3);
  await tasks.cancelTask(taskId);
  assertRising(reports);
});

test('a task cut off by a shutdown has failed when the next daemon is asked', async (t) => {
  const { workspace, create, tasks } = await start(t);
  const taskId = await create(slowWrite(30_000));
  await workspace.run(binary, 'stop');
  const task = await tasks.getTask(taskId);
  assert.equal(task.status, 'failed');
  assert.match(task.statusMessage, /^server_shutdown/);
  await assert.rejects(tasks.getTaskResult(taskId, CallToolResultSchema), stoppedBy('server_shutdown'));
});
