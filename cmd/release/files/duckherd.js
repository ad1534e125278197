#!/usr/bin/env node
// Runs the duckherd binary from this platform's package. The binary gets the launcher's own streams, so no
// message passes through Node.
"use strict";

const fs = require("node:fs");

const isWindows = process.platform === "win32";

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  fs.writeSync(2, `duckherd: ${message}\n`);
  process.exit(1);
}

/** @returns {string} the binary's path */
function findBinary() {
  const name = `duckherd-${process.platform}-${process.arch}`;
  let binary;
  try {
    binary = require.resolve(`${name}/bin/duckherd${isWindows ? ".exe" : ""}`);
  } catch {
    fail(explainMissing(name));
  }
  try {
    fs.accessSync(binary, fs.constants.X_OK);
  } catch {
    fail(`${binary} may not be executed. Install ${name} again, on a disk that allows programs.`);
  }
  return binary;
}

/**
 * @param {string} name the package that this platform would have
 * @returns {string}
 */
function explainMissing(name) {
  /** @type {{version: string, optionalDependencies: Record<string, string>}} */
  const { version, optionalDependencies } = JSON.parse(fs.readFileSync(`${__dirname}/package.json`, "utf8"));
  if (!(name in optionalDependencies)) {
    const built = Object.keys(optionalDependencies).map((other) => other.replace("duckherd-", ""));
    return `this release has no binary for ${process.platform}-${process.arch}, only for ${built.join(", ")}.`;
  }
  const report = /** @type {{header: {glibcVersionRuntime?: string}}} */ (process.report.getReport());
  if (process.platform === "linux" && !report.header.glibcVersionRuntime) {
    return "the binary needs a Linux with glibc, such as Debian. Alpine and others with musl cannot run it.";
  }
  return (
    `the package ${name}, which holds the binary, is not installed. ` +
    `Install its version ${version} beside duckherd, or install duckherd again without --omit=optional.`
  );
}

/**
 * Runs the binary as a child, and ends as it ends.
 * @param {string} binary
 * @param {string[]} args
 */
function runAsChild(binary, args) {
  const { spawn } = require("node:child_process");
  const { isatty } = require("node:tty");

  // A signal must reach the child once, because a second cuts its shutdown short. A terminal signals both
  // processes, so its signals are not passed on. Elsewhere the child leaves our process group, and all are.
  const sharesTerminal = isWindows || isatty(0) || isatty(1);
  /** @type {NodeJS.Signals[]} */
  const signals = isWindows ? ["SIGINT", "SIGBREAK", "SIGHUP"] : ["SIGINT", "SIGQUIT", "SIGHUP", "SIGTERM"];
  for (const signal of signals) {
    process.on(signal, () => {
      const isFromTerminal = isWindows || (sharesTerminal && (signal === "SIGINT" || signal === "SIGQUIT"));
      if (!isFromTerminal) child.kill(signal);
    });
  }

  const child = spawn(binary, args, { stdio: "inherit", detached: !sharesTerminal });
  child.on("error", (error) => fail(`cannot run ${binary}: ${error.message}`));
  if (child.pid === undefined) return;

  // If this process is killed, Windows ends the child with it. Elsewhere a shell does, when its input ends.
  const watchdog = isWindows
    ? undefined
    : spawn("/bin/sh", ["-c", 'read -r _; kill -KILL "$0"', String(child.pid)], {
        stdio: ["pipe", "ignore", "ignore"],
        detached: true,
      }).on("error", (error) => fs.writeSync(2, `duckherd: cannot watch over the binary: ${error.message}\n`));

  child.on("exit", (code, signal) => {
    watchdog?.kill("SIGKILL");
    if (!signal) {
      process.exitCode = code ?? 1;
      return;
    }
    process.exitCode = 128 + require("node:os").constants.signals[signal]; // for a signal that Node ignores
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  });
}

const binary = findBinary();
const args = process.argv.slice(2);
// From Node 22.15 the binary can take this process's place, except on Windows.
if (process.execve && !isWindows) {
  process.execve(binary, [binary, ...args], process.env);
} else {
  runAsChild(binary, args);
}
