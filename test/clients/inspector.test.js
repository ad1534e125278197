import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { rowsOf, toolNames } from './queries.js';
import { binary, inspector, Workspace } from './workspace.js';

const everyParameterType = `
tools:
  - name: echo
    description: Returns its arguments.
    sql: SELECT $region, $n, $share, $open, $day, $moment, $id, $tags
    params:
      - {name: region, type: string, enum: [EU, US]}
      - {name: n, type: integer, default: 10, minimum: 1, maximum: 100}
      - {name: share, type: number}
      - {name: open, type: boolean}
      - {name: day, type: date}
      - {name: moment, type: timestamp}
      - {name: id, type: uuid}
      - {name: tags, type: array, items: string}
`;

// The Inspector gives a server only the variables named with -e.
async function inspect(workspace, ...options) {
  const env = Object.entries(workspace.env).flatMap(([name, value]) => ['-e', `${name}=${value}`]);
  const { stdout, stderr } = await workspace.run(process.execPath, inspector, '--cli', binary, 'mcp', ...env, ...options);
  return { result: JSON.parse(stdout), stderr };
}

for (const era of ['legacy', 'modern']) {
  test(`${era}: the strict check finds nothing in built-in or declared tools`, async (t) => {
    const workspace = new Workspace(t);
    workspace.env.DUCKHERD_TOOLS = join(workspace.dir, 'tools.yaml');
    writeFileSync(workspace.env.DUCKHERD_TOOLS, everyParameterType);
    const { result, stderr } = await inspect(workspace, '--protocol-era', era, '--method', 'tools/list', '--strict');
    assert.deepEqual(result.tools.map((tool) => tool.name).sort(), [...toolNames, 'echo'].sort());
    assert.equal(stderr, '');
  });

  test(`${era}: a query returns its rows`, async (t) => {
    const call = ['--method', 'tools/call', '--tool-name', 'execute_query', '--tool-arg', 'sql=SELECT 42'];
    const { result } = await inspect(new Workspace(t), '--protocol-era', era, ...call);
    assert.deepEqual(rowsOf(result), [[42]]);
  });
}
