// The bundles are unpacked and given their settings by the code that their makers publish for hosts.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, test } from "node:test";

import { getMcpConfigForManifest, unpackExtension, validateManifest } from "@anthropic-ai/mcpb";

import { native, platforms, readJSON, released, User, version } from "./support.js";

const user = new User();
after(() => user.leave());

/** @param {string} platform */
const folderOf = (platform) => user.path(`Extensions of a host/${platform}`);

before(async () => {
  for (const platform of platforms) {
    const mcpbPath = released(`duckherd-${version}-${platform}.mcpb`);
    assert.ok(await unpackExtension({ mcpbPath, outputDir: folderOf(platform), silent: true }));
  }
});

for (const platform of platforms) {
  test(`the bundle for ${platform} is valid`, () => {
    const folder = folderOf(platform);
    assert.ok(validateManifest(folder));
    const { server, compatibility } = readJSON(path.join(folder, "manifest.json"));
    assert.deepEqual(compatibility.platforms, [platform.split("-")[0]]);
    assert.equal(server.mcp_config.command, `\${__dirname}/${server.entry_point}`);
    fs.accessSync(path.join(folder, server.entry_point), fs.constants.X_OK);
    fs.accessSync(path.join(folder, "THIRD-PARTY-LICENSES.txt"));
  });
}

/** @typedef {Record<string, string | number | boolean | string[]>} Form */

/** @param {Form} userConfig */
async function commandFor(userConfig) {
  const extensionPath = folderOf(native);
  const manifest = readJSON(path.join(extensionPath, "manifest.json"));
  const system = { systemDirs: {}, pathSeparator: path.sep };
  const config = await getMcpConfigForManifest({ manifest, extensionPath, userConfig, ...system });
  assert.ok(config?.args);
  return [config.command, ...config.args];
}

// Each of these folders has a file that holds its name. A host starts the server in "host".
const names = ["first", "it's $$ a:b, c", "database", "host", "."];
const [first, second, ofDatabase, ofHost] = names.map((name) => user.path(name));
for (const name of names) user.write(`${name}/name.csv`, `name\n"${name}"\n`);

/** @param {Form} form */
const connect = async (form) => user.connect(await commandFor(form), ofHost);

const database = path.join(ofDatabase, "shop.duckdb");

test("a database is made, and written only with the switch", async () => {
  const writer = await connect({ database, read_write: true });
  await writer.rows("CREATE TABLE t AS SELECT 1 AS n, 'secret' AS hidden");
  await writer.finish();
  for (const form of /** @type {Form[]} */ ([{}, { read_write: false }, { read_write: "" }])) {
    const reader = await connect({ database, ...form });
    assert.deepEqual(await reader.rows("SELECT n FROM t"), [[1]]);
    assert.match((await reader.sql("DELETE FROM t")).error, /read-only/);
    await reader.finish();
  }
});

for (const ofFile of /** @type {Form[]} */ ([{}, { database: "" }, { database }])) {
  for (const folders of [undefined, "", [], [""], first, [first, second]]) {
    const form = folders === undefined ? ofFile : { ...ofFile, folders };
    test(`only what was chosen is reached with ${JSON.stringify(form).replaceAll(user.home, "~")}`, async () => {
      const chosen = [folders ?? []].flat().filter(Boolean);
      const allowed = chosen.length === 0 && ofFile.database ? [ofDatabase] : chosen;
      const server = await connect(form);
      for (const name of names) {
        const answer = await server.sql(`FROM '${user.path(name).replaceAll("'", "''")}/name.csv'`);
        if (allowed.includes(user.path(name))) assert.deepEqual(answer.rows, [[name]], answer.error);
        else assert.equal(answer.errorType, "PermissionException", name);
      }
      const relative = await server.sql("FROM 'name.csv'");
      assert.deepEqual(relative.rows, allowed[0] && [[path.basename(allowed[0])]]);
      await server.finish();
    });
  }
}

test("a data file opens as the database", async () => {
  const server = await connect({ database: path.join(ofDatabase, "name.csv"), folders: [first] });
  assert.deepEqual(await server.rows("FROM name"), [["database"]]);
  await server.finish();
});

test("the other fields may be blank", async () => {
  const server = await connect({ database, approve: "", allow_network: "", query_timeout: "", policy: "" });
  assert.deepEqual(await server.rows("FROM t"), [[1, "secret"]]);
  await server.finish();
});

test("the other fields take effect", async () => {
  const policy = user.write("policy.yaml", "rules:\n  - hide: [t.hidden]\n");
  const server = await connect({ database, policy, folders: [first], query_timeout: 1.5, allow_network: true });
  assert.deepEqual(await server.rows("FROM t"), [[1]]);
  assert.equal((await server.sql("SELECT sum(hash(n)) FROM range(10000000000000) r(n)")).data.timeout_ms, 1500);
  await server.finish();
});

test("a wrong value is refused by name", async () => {
  const gone = user.path("gone");
  for (const [form, message] of /** @type {[Form, string][]} */ ([
    [{ approve: "always" }, "never, destructive, writes"],
    [{ folders: [first, gone] }, `${gone} is not a folder`],
    [{ policy: gone }, gone],
  ])) {
    const { status, stderr } = user.run(await commandFor(form));
    assert.notEqual(status, 0);
    assert.ok(stderr.includes(message), stderr);
  }
});
