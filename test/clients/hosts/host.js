// Runs a real MCP host in a throwaway home, set up by `duckherd install`.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { networkInterfaces, tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';

import { startModel } from './model.js';

/**
 * @typedef {object} Program
 * @property {string} name Its name for `duckherd install`, which is also its command.
 * @property {string} file Its configuration, within the home folder.
 * @property {(url: string) => string} configuration What the user has in that file, given the model's address.
 * @property {(url: string) => Record<string, string>} environment
 * @property {string[]} arguments Those that make it work on one prompt, and exit.
 *
 * @typedef {Program & import('./model.js').Api} Host
 */

export class Home {
  /** @param {import('node:test').TestContext} t */
  constructor(t) {
    const isolated = Object.values(networkInterfaces()).flat().every((address) => address?.internal);
    assert.ok(isolated && process.env.DUCKHERD_BIN, 'a host must reach no network: use .ci/clients test');
    this.binary = resolve(String(process.env.DUCKHERD_BIN));
    this.dir = mkdtempSync(join(tmpdir(), 'herd-'));
    this.env = { HOME: this.dir, PATH: `${dirname(process.execPath)}:/usr/bin:/bin` };
    t.after(async () => {
      await this.duckherd('.', 'stop').catch(() => {}); // there may be none
      assert.equal((await this.duckherd('.', 'status', '--json')).trim(), '[]');
      rmSync(this.dir, { recursive: true });
    });
  }

  /**
   * @param {string} path
   * @param {string} content
   */
  write(path, content) {
    mkdirSync(dirname(join(this.dir, path)), { recursive: true });
    writeFileSync(join(this.dir, path), content);
  }

  /**
   * @param {string} folder
   * @param {string[]} args
   */
  duckherd(folder, ...args) {
    return this.#run(folder, this.binary, args, {});
  }

  /**
   * Installs duckherd from one folder, and lets the host make some calls in another.
   * @param {Host} host
   * @param {{installIn: string, flags: string[], runIn: string}} setUp
   * @param {import('./model.js').Call[]} calls
   * @returns {Promise<unknown>} The last request to the model, which holds the whole conversation.
   */
  async converse(host, { installIn, flags, runIn }, calls) {
    const model = await startModel(host, calls);
    try {
      this.write(host.file, host.configuration(model.url));
      await this.duckherd(installIn, 'install', host.name, '--yes', ...flags);
      const command = join(import.meta.dirname, '..', 'node_modules', '.bin', host.name);
      await this.#run(runIn, command, host.arguments, host.environment(model.url));
      return model.requests.at(-1);
    } finally {
      model.close();
    }
  }

  /**
   * @param {string} folder
   * @param {string} command
   * @param {string[]} args
   * @param {Record<string, string>} variables
   */
  async #run(folder, command, args, variables) {
    const options = { cwd: join(this.dir, folder), env: { ...this.env, ...variables }, timeout: 100_000 };
    const running = promisify(execFile)(command, args, options);
    running.child.stdin?.end();
    return (await running).stdout;
  }
}
