import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";

import { Ajv } from "ajv";

import {
  launcherPackage, native, newUser, platformPackage, readFromTar, readJSON, released, setting,
} from "./support.js";

const server = readJSON(released("server.json"));
const [entry] = server.packages;

test("server.json fits the registry's schema", () => {
  const date = path.basename(path.dirname(server.$schema));
  const schema = readJSON(path.join(setting("DUCKHERD_TEST_REGISTRY"), `internal/validators/schemas/${date}.json`));
  assert.equal(schema.$id, server.$schema);
  const validate = new Ajv({ strict: false, formats: { uri: (text) => URL.canParse(text) } }).compile(schema);
  assert.ok(validate(server), JSON.stringify(validate.errors));
});

test("the launcher is the package that it names, and claims its name as the registry requires", () => {
  const { name, version, mcpName } = JSON.parse(readFromTar(launcherPackage, "package/package.json"));
  assert.deepEqual([name, version, mcpName], [entry.identifier, entry.version, server.name]);
});

test("npx serves MCP with the settings that it describes", async (t) => {
  const user = newUser(t);
  user.write("data/one.csv", "n\n1\n");
  /** @type {Record<string, string>} */
  const values = {
    "--db-path": user.path("shop.duckdb"),
    "--allow-dir": user.path("data"),
    DUCKHERD_READ_WRITE: "true",
  };
  const command = [entry.runtimeHint, "--yes", "-p", launcherPackage, "-p", platformPackage(native), entry.identifier];
  for (const { name, value } of entry.packageArguments) command.push(value ?? `${name}=${values[name]}`);
  for (const variable of entry.environmentVariables) {
    Object.assign(user.env, { [variable.name]: values[variable.name] ?? variable.default });
  }
  const running = await user.connect(command);
  assert.deepEqual(await running.rows("CREATE TABLE t AS FROM 'data/one.csv'; FROM t"), [[1]]);
  await running.finish();
});
