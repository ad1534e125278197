// A throwaway home and state folder for one test, and the ways to reach duckherd in it.

import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

// Commands run in the workspace, where a relative path would mean something else.
const named = process.env.DUCKHERD_BIN || 'duckherd';
export const binary = named.includes('/') ? resolve(named) : named;

export const inspector = join(import.meta.dirname, 'node_modules', '.bin', 'mcp-inspector');

export class Workspace {
  #clients = [];

  constructor(t) {
    this.dir = mkdtempSync(join(tmpdir(), 'herd-'));
    this.env = {
      PATH: process.env.PATH,
      HOME: this.dir,
      DUCKHERD_STATE_DIR: join(this.dir, 'state'),
      DUCKHERD_NO_AUTOINSTALL: '1',
      DUCKHERD_THREADS: '1',
      DUCKHERD_LOG_LEVEL: 'error',
      // A test runner that is killed cleans up nothing, so daemons also end on their own.
      DUCKHERD_IDLE_EXIT: '30s',
      DUCKHERD_MAX_TIMEOUT: '60s',
    };
    t.after(() => this.#remove());
  }

  run(command, ...args) {
    return promisify(execFile)(command, args, { cwd: this.dir, env: this.env, timeout: 60_000 });
  }

  // Connects a client of either SDK to `duckherd mcp` on the workspace's database.
  async connect(client, Transport, ...flags) {
    const args = ['mcp', '--db-path', 'shop.duckdb', '--read-write', ...flags];
    this.#clients.push(client);
    await client.connect(new Transport({ command: binary, args, cwd: this.dir, env: this.env }));
    return client;
  }

  // Starts `duckherd serve --listen`, and returns its URL and the headers of a writer.
  async listen(...flags) {
    const { stdout: token } = await this.run(binary, 'token', 'create', 'ana', '--role', 'writer');
    spawn(binary, ['serve', '--read-write', '--listen', '127.0.0.1:0', ...flags], { cwd: this.dir, env: this.env, stdio: 'ignore' });
    await eventually('serve to listen', async () => (await this.daemons()).length === 1);
    const [{ url }] = await this.daemons();
    return { url, headers: { Authorization: `Bearer ${token.trim()}` } };
  }

  async daemons() {
    return JSON.parse((await this.run(binary, 'status', '--json')).stdout);
  }

  // Waits until the daemon's tree holds this many calls and tasks.
  async untilRunning(count) {
    const tasksIn = (node) =>
      (node.children ?? []).reduce((sum, child) => sum + tasksIn(child), node.name.startsWith('task/') ? 1 : 0);
    await eventually(`${count} running`, async () => {
      const { stdout } = await this.run(binary, 'tree', '--json');
      return tasksIn(JSON.parse(stdout).root) === count;
    });
  }

  async #remove() {
    await Promise.allSettled(this.#clients.map((client) => client.close()));
    for (const { socket } of await this.daemons()) {
      // A private daemon may be gone by now. The check below is the one that counts.
      await this.run(binary, 'stop', '--socket', socket).catch(() => {});
    }
    assert.deepEqual(await this.daemons(), []);
    rmSync(this.dir, { recursive: true });
  }
}

export async function eventually(what, holds) {
  const deadline = Date.now() + 15_000;
  while (!(await holds())) {
    assert.ok(Date.now() < deadline, `gave up waiting for: ${what}`);
    await sleep(50);
  }
}
