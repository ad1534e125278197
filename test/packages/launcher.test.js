import assert from "node:assert/strict";
import fs from "node:fs";
import { after, before, describe, test } from "node:test";

import { launcherPackage, native, newUser, platformPackage, platforms, readFromTar, User, version } from "./support.js";

const user = new User();
after(() => user.leave());

const installed = user.path("npm/bin/duckherd");
const install = ["npm", "install", "--global", "--prefix", user.path("npm")];
before(() => user.output([...install, launcherPackage, platformPackage(native)]));

test("each platform's package is an optional dependency, and none has a script", () => {
  const launcher = JSON.parse(readFromTar(launcherPackage, "package/package.json"));
  assert.deepEqual([launcher.scripts, launcher.dependencies], [undefined, undefined]);
  for (const platform of platforms) {
    const own = JSON.parse(readFromTar(platformPackage(platform), "package/package.json"));
    assert.equal(launcher.optionalDependencies[own.name], own.version);
    assert.deepEqual([`${own.os}-${own.cpu}`, own.scripts, own.dependencies], [platform, undefined, undefined]);
  }
});

/**
 * Returns a command that runs the launcher after some code, which makes Node look like another.
 * @param {string} code
 * @param {string} launcher
 */
const patched = (code, launcher) => [process.execPath, "--import", `data:text/javascript,${code}`, launcher];

/**
 * Unpacks the launcher alone, and returns its path.
 * @param {User} owner
 */
function unpackLauncher(owner) {
  owner.output(["tar", "-xzf", launcherPackage]);
  return owner.path("package/duckherd.js");
}

// In the binary's place, this says which signals arrive. SIGTERM ends it.
const witness = `#!/usr/bin/env node
const seen = [];
for (const signal of ["SIGINT", "SIGHUP", "SIGQUIT"]) {
  process.on(signal, () => console.log(signal, seen.push(signal)));
}
process.on("SIGTERM", () => setImmediate(() => process.exit(40 + seen.length)));
console.log(process.pid);
setTimeout(() => {}, 120_000);
`;

for (const [way, code] of [
  ["in the launcher's place", ""],
  ["as a child", "delete process.execve"],
]) {
  describe(`the binary, ${way}`, () => {
    const duckherd = patched(code, installed);

    test("gets its arguments and streams, and gives its exit code", () => {
      const query = [...duckherd, "query", "--format", "csv"];
      assert.equal(user.output([...query, "--param", "p=a 'b' $c é"], "SELECT $p AS p"), "p\na 'b' $c é\n");
      const failed = user.run([...query, "FROM nowhere"]);
      assert.deepEqual([failed.status, failed.stdout], [1, ""]);
      assert.match(failed.stderr, /^duckherd: .*nowhere/);
      assert.equal(user.run([...query, "--no-such-flag"]).status, 2);
    });

    test("serves MCP until its input ends, or SIGTERM", async () => {
      const [closed, signalled] = await Promise.all([1, 2].map(() => user.connect([...duckherd, "mcp"])));
      assert.deepEqual(await closed.rows("SELECT 42"), [[42]]);
      await closed.finish();
      assert.doesNotMatch(closed.log, /Warning/);
      signalled.child.kill("SIGTERM");
      assert.deepEqual(await signalled.closed, [0, null]);
    });

    /** @param {import("node:test").TestContext} t */
    function withWitness(t) {
      const owner = newUser(t);
      owner.write(`node_modules/duckherd-${native}/bin/duckherd`, witness, 0o755);
      return { owner, command: patched(code, unpackLauncher(owner)) };
    }

    test("gets each signal once, whether the launcher or its group is sent it", async (t) => {
      const { owner, command } = withWitness(t);
      const launcher = owner.start(command);
      await launcher.line();
      let count = 0;
      for (const target of [launcher.pid, -launcher.pid]) {
        for (const signal of ["SIGINT", "SIGHUP", "SIGQUIT"]) {
          process.kill(target, signal);
          assert.equal(await launcher.line(), `${signal} ${++count}`);
        }
      }
      launcher.child.kill("SIGTERM");
      assert.deepEqual(await launcher.closed, [40 + count, null]);
    });

    test("gets a terminal's Ctrl-C once", async (t) => {
      const { owner, command } = withWitness(t);
      const quoted = command.map((word) => `'${word}'`).join(" ");
      const terminal = owner.start(["script", "--quiet", "--return", "-c", `echo $$; exec ${quoted}`, "/dev/null"]);
      const launcher = Number(await terminal.line());
      await terminal.line();
      terminal.child.stdin.write("\x03");
      assert.match(await terminal.line(), /SIGINT/);
      process.kill(launcher, "SIGTERM");
      assert.deepEqual(await terminal.closed, [41, null]);
    });

    test("ends when the launcher is killed, and the launcher when it is", async (t) => {
      const { owner, command } = withWitness(t);
      for (const victim of ["launcher", "binary"]) {
        const launcher = owner.start(command);
        const binary = Number(await launcher.line());
        process.kill(victim === "binary" ? binary : launcher.pid, "SIGKILL");
        assert.deepEqual(await launcher.closed, [null, "SIGKILL"]);
      }
    });

    test("leaves its daemon running when it is killed", async () => {
      const mcp = [...duckherd, "mcp", "--db-path", `${way}.duckdb`, "--read-write"];
      const killed = await user.connect(mcp);
      await killed.rows("CREATE TABLE herd_scratch.t AS SELECT 7");
      process.kill(-killed.pid, "SIGKILL");
      await killed.closed;
      const next = await user.connect(mcp);
      assert.deepEqual(await next.rows("FROM herd_scratch.t"), [[7]]);
      await next.finish();
    });
  });
}

test("a missing, unsupported or unusable binary is explained", (t) => {
  const owner = newUser(t);
  const launcher = unpackLauncher(owner);
  /**
   * @param {string} code
   * @param {string} message
   */
  function expectFailure(code, message) {
    const { status, stdout, stderr } = owner.run([...patched(code, launcher), "mcp"]);
    assert.deepEqual([status, stdout, stderr.trim().split("\n").length], [1, "", 1], stderr);
    assert.ok(stderr.includes(message), stderr);
  }
  expectFailure("", `duckherd-${native}, which holds the binary, is not installed. Install its version ${version}`);
  expectFailure("Object.defineProperty(process, 'arch', {value: 's390x'})", "no binary for linux-s390x, only for");
  expectFailure("process.report.getReport = () => ({header: {}})", "needs a Linux with glibc");
  owner.write(`node_modules/duckherd-${native}/bin/duckherd`, "", 0o644);
  expectFailure("", "may not be executed");
});

// Last, because it removes what the others run.
test("a daemon starts new engines after npm has removed its binary", async () => {
  const flags = ["--db-path", "removed.duckdb"];
  const server = await user.connect([installed, "mcp", "--read-write", ...flags]);
  await server.rows("CREATE TABLE t AS SELECT 7");
  fs.rmSync(user.path("npm"), { recursive: true });
  await server.tool("branch", { action: "create", name: "later" }); // a branch has an engine of its own
  assert.deepEqual((await server.tool("execute_query", { sql: "FROM t", branch: "later" })).rows, [[7]]);
  await server.finish();
});
