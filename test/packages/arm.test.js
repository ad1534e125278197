// One session with the binary for Linux on Arm, through the parts that are in C or C++, or depend on the system.
// .ci/arm lets another processor run it.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { released, User, version } from "./support.js";

describe("Linux on Arm", () => {
  const user = new User();
  const folder = `duckherd-${version}-linux-arm64`;
  const mcp = [user.path(`${folder}/duckherd`), "mcp", "--db-path", user.path("data/shop.duckdb")];
  /** @type {Awaited<ReturnType<User["connect"]>>} */
  let server;

  before(async () => {
    user.output(["tar", "-xzf", released(`${folder}.tar.gz`)]);
    user.write("data/towns.csv", "town;people\nLund;94393\nMalmö;362133\n");
    server = await user.connect([...mcp, "--read-write", "--release-after", "0"], user.path("data"));
  });
  after(() => user.leave());

  test("answers", async () => {
    assert.deepEqual(await server.rows("PRAGMA platform"), [["linux_arm64"]]);
    const values = "SELECT -1::TINYINT, 1.25::DECIMAL(30, 2), 0.1 + 0.2::DOUBLE, DATE '2026-01-02', [{a: 'é'}, NULL]";
    const row = [-1, "1.25", 0.30000000000000004, "2026-01-02", [{ a: "é" }, null]];
    assert.deepEqual(await server.rows(values), [row]);
    assert.equal((await server.sql("FROM nowhere")).errorType, "CatalogException");
  });

  test("reads and writes files, within the sandbox", async () => {
    await server.rows("CREATE TABLE towns AS FROM 'towns.csv'; COPY towns TO 'towns.parquet'");
    assert.deepEqual(await server.rows("SELECT max(town) FROM 'towns.parquet'"), [["Malmö"]]);
    const outside = user.write("outside.csv", "n\n1\n");
    assert.equal((await server.sql(`FROM '${outside}'`)).errorType, "PermissionException");
  });

  test("undoes a write", async () => {
    const { changeId } = await server.sql("DELETE FROM towns");
    assert.ok((await server.tool("undo", { change_id: changeId })).success);
    assert.deepEqual(await server.rows("SELECT count(*) FROM towns"), [[2]]);
  });

  test("stops a query, and goes on", async () => {
    const endless = "SELECT sum(hash(n)) FROM range(10000000000000) r(n)";
    assert.equal((await server.tool("execute_query", { sql: endless, timeout_ms: 500 })).data.reason, "timeout");
    assert.deepEqual(await server.rows("SELECT 1"), [[1]]);
  });

  test("keeps to a policy", async () => {
    const policy = user.write("policy.yaml", "rules:\n  - hide: [towns.people]\n    rows: {towns: people < 100000}\n");
    const limited = await user.connect([...mcp, "--policy", policy]);
    assert.deepEqual(await limited.rows("FROM towns"), [["Lund"]]);
    await Promise.all([limited.finish(), server.finish()]);
  });
});
