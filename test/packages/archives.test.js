import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { test } from "node:test";

import { native, newUser, platformPackage, platforms, readFromTar, released, version } from "./support.js";

test("SHA256SUMS is right, and names three files for each platform", () => {
  const checked = execFileSync("sha256sum", ["--check", "SHA256SUMS"], { cwd: released("."), encoding: "utf8" });
  for (const platform of platforms) {
    assert.equal(checked.split("\n").filter((line) => line.includes(platform)).length, 3, checked);
  }
});

test("the archive's binary runs the guide's first step", (t) => {
  const user = newUser(t);
  const folder = `duckherd-${version}-${native}`;
  user.output(["tar", "-xzf", released(`${folder}.tar.gz`)]);
  const duckherd = user.path(`${folder}/duckherd`);
  assert.ok(user.output([duckherd, "version"]).startsWith(`duckherd v${version}\n`));
  const query = [duckherd, "query", "--db-path", "shop.duckdb", "--format", "csv"];
  user.output([...query, "--read-write", `CREATE TABLE orders AS FROM '${folder}/docs/examples/guide/orders.csv'`]);
  assert.equal(user.output([...query, "SELECT sum(total) AS total FROM orders"]), "total\n305\n");
});

for (const platform of platforms) {
  test(`the archive for ${platform} has the binary, the manual and the licences`, (t) => {
    const folder = `duckherd-${version}-${platform}`;
    const [list, extension, binary] = platform.startsWith("win32")
      ? [["unzip", "-Z1"], "zip", "duckherd.exe"]
      : [["tar", "-tzf"], "tar.gz", "duckherd"];
    const names = newUser(t).output([...list, released(`${folder}.${extension}`)]).split("\n");
    for (const name of [binary, "README.md", "docs/install.md", "THIRD-PARTY-LICENSES.txt"]) {
      assert.ok(names.includes(`${folder}/${name}`), `${name} is missing`);
    }
  });

  test(`${platform} has the licence of all that its binary holds`, () => {
    const licences = readFromTar(platformPackage(platform), "package/THIRD-PARTY-LICENSES.txt");
    const [binary] = fs.readdirSync(released(`bin/${platform}`));
    const built = execFileSync("go", ["version", "-m", released(`bin/${platform}/${binary}`)], { encoding: "utf8" });
    const modules = [...built.matchAll(/^\tdep\t(\S+)\t(\S+)/gm)].map(([, name, at]) => `${name}@${at}/`);
    assert.ok(modules.some((name) => name.includes("libduckdb")));
    const others = ["The Go Authors", "SQLite", "Zstandard, in DuckDB", "@codemirror/view", "Bitstream"];
    for (const name of [...modules, ...others]) assert.ok(licences.includes(name), `${name} is missing`);
    assert.equal(licences.includes("GCC RUNTIME LIBRARY EXCEPTION"), platform.startsWith("win32"));
  });
}
