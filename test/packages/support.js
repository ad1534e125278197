// What the tests share: the release under test, a user with a home of their own, and a bare MCP host.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";

/** @param {string} name */
export function setting(name) {
  return process.env[name] ?? assert.fail(`${name} is not set: run these tests with .ci/packages test DIR`);
}

/** @param {string} file */
export function readJSON(file) {
  return JSON.parse(fs.readFileSync(file, "utf8"));
}

/** @param {string} name of a file that .ci/release wrote */
export function released(name) {
  return path.join(setting("DUCKHERD_TEST_DIST"), name);
}

/**
 * @param {string} archive a .tgz
 * @param {string} name
 */
export function readFromTar(archive, name) {
  return execFileSync("tar", ["-xzOf", archive, "--occurrence", name], { encoding: "utf8" });
}

/** @type {string} */
export const version = readJSON(released("server.json")).version;
export const native = `${process.platform}-${process.arch}`;
export const launcherPackage = released(`duckherd-${version}.tgz`);
export const platforms = fs.readdirSync(released("bin"));

/** @param {string} platform */
export function platformPackage(platform) {
  return released(`duckherd-${platform}-${version}.tgz`);
}

/** Somebody outside the checkout, with an empty home folder, and an npm that is offline. */
export class User {
  home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "dh")));
  env = {
    HOME: this.home,
    PATH: `${path.dirname(process.execPath)}:/usr/bin:/bin`,
    DUCKHERD_NO_AUTOINSTALL: "1",
    npm_config_offline: "true",
    npm_config_audit: "false",
    npm_config_update_notifier: "false",
  };
  /** @type {import("node:child_process").ChildProcess[]} */
  #started = [];

  /** @param {string} name */
  path(name) {
    return path.join(this.home, name);
  }

  /**
   * @param {string} name
   * @param {string} content
   * @param {number} [mode]
   */
  write(name, content, mode) {
    fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
    fs.writeFileSync(this.path(name), content, { mode });
    return this.path(name);
  }

  /**
   * @param {string[]} command
   * @param {string} [input]
   */
  run([program, ...args], input) {
    return spawnSync(program, args, { cwd: this.home, env: this.env, input, encoding: "utf8", timeout: 120_000 });
  }

  /**
   * Runs a command that must succeed, and returns its output.
   * @param {string[]} command
   * @param {string} [input]
   */
  output(command, input) {
    const { status, stdout, stderr, error } = this.run(command, input);
    assert.equal(status, 0, `${command.join(" ")}: ${error ?? stdout + stderr}`);
    return stdout;
  }

  /**
   * Starts a program in a process group of its own, as hosts do.
   * @param {string[]} command
   * @param {string} [cwd]
   */
  start([program, ...args], cwd = this.home) {
    const child = spawn(program, args, { cwd, env: this.env, detached: true });
    this.#started.push(child);
    return new Program(child);
  }

  /**
   * Starts an MCP server, and initializes it.
   * @param {string[]} command
   * @param {string} [cwd]
   */
  async connect(command, cwd) {
    const server = this.start(command, cwd);
    const hello = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "test", version: "1" } };
    const { result } = await server.request("initialize", hello);
    assert.equal(result.serverInfo.version, `v${version}`);
    server.send({ method: "notifications/initialized" });
    return server;
  }

  /** Ends the user's programs and daemons, and removes the home folder. */
  leave() {
    for (const child of this.#started) {
      child.kill("SIGKILL");
      child.stdin?.destroy();
    }
    const duckherd = released(`bin/${native}/duckherd`);
    for (const { socket } of JSON.parse(this.output([duckherd, "status", "--json"]))) {
      this.run([duckherd, "stop", "--socket", socket]); // a private one may have ended since
    }
    fs.rmSync(this.home, { recursive: true, maxRetries: 5 });
  }
}

/** @param {import("node:test").TestContext} t */
export function newUser(t) {
  const user = new User();
  t.after(() => user.leave());
  return user;
}

/** A running program, which may be an MCP server. */
class Program {
  #lines;
  #lastID = 0;
  log = "";

  /** @param {import("node:child_process").ChildProcessWithoutNullStreams} child */
  constructor(child) {
    this.child = child;
    this.pid = child.pid ?? assert.fail(`${child.spawnfile} did not start`);
    /** Gives the exit code and the signal, once every process that holds the output has ended too. */
    this.closed = once(child, "close");
    this.#lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    child.stderr.on("data", (text) => (this.log += text));
  }

  /** @returns {Promise<string>} */
  async line() {
    const { value, done } = await this.#lines.next();
    if (done) assert.fail(`it ended with ${await this.closed}: ${this.log}`);
    return value;
  }

  /** @param {object} message */
  send(message) {
    this.child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  /**
   * @param {string} method
   * @param {object} params
   */
  async request(method, params) {
    const id = ++this.#lastID;
    this.send({ id, method, params });
    for (;;) {
      const message = JSON.parse(await this.line());
      if (message.id === id) return message;
    }
  }

  /**
   * Returns the object that a tool answers with, or the error of a call that was stopped.
   * @param {string} name
   * @param {object} args
   */
  async tool(name, args) {
    const { result, error } = await this.request("tools/call", { name, arguments: args });
    return error ?? result.structuredContent ?? JSON.parse(result.content[0].text);
  }

  /** @param {string} sql */
  sql(sql) {
    return this.tool("execute_query", { sql });
  }

  /** @param {string} sql */
  async rows(sql) {
    const result = await this.sql(sql);
    assert.ok(result.success, JSON.stringify(result));
    return result.rows;
  }

  /** Closes the input, as a host does to stop a server. */
  async finish() {
    this.child.stdin.end();
    assert.deepEqual(await this.closed, [0, null], this.log);
  }
}
