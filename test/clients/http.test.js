import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import * as modern from '@modelcontextprotocol/client';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { Validator } from '@seriousme/openapi-schema-validator';

import { assertMistake, assertRising, createOrders, longScan, objectOf, query, rowsOf, slowWrite, stoppedBy } from './queries.js';
import { eventually, inspector, Workspace } from './workspace.js';

const sdks = {
  '2025-11-25': () => [new Client({ name: 'sdk', version: '1' }), StreamableHTTPClientTransport, (params, options) => [params, undefined, options]],
  '2026-07-28': () => [
    new modern.Client({ name: 'stateless', version: '1' }, { versionNegotiation: { mode: 'auto' } }),
    modern.StreamableHTTPClientTransport,
    (params, options) => [params, options],
  ],
};

for (const [version, make] of Object.entries(sdks)) {
  test(`${version} over HTTP: rows, a mistake, a deadline, progress and an abort`, async (t) => {
    const workspace = new Workspace(t);
    const { url, headers } = await workspace.listen();
    const [client, Transport, withOptions] = make();
    t.after(() => client.close());
    const transport = new Transport(new URL(`${url}/mcp`), { requestInit: { headers } });
    await client.connect(transport);
    assert.equal(transport.protocolVersion, version);

    objectOf(await client.callTool(createOrders));
    assert.deepEqual(rowsOf(await client.callTool(query('SELECT $n + 1', { params: { n: 41 } }))), [[42]]);
    assertMistake(await client.callTool(query('FROM missing')), /missing/);
    await assert.rejects(client.callTool({ name: 'missing' }), { code: -32602 });
    await assert.rejects(client.callTool(slowWrite(30_000, { timeout_ms: 700 })), stoppedBy('timeout'));

    const reports = [];
    const abort = new AbortController();
    const call = client.callTool(...withOptions(longScan, { signal: abort.signal, onprogress: (report) => reports.push(report) }));
    await eventually('progress', () => reports.length >= 2);
    abort.abort();
    await assert.rejects(call);
    await workspace.untilRunning(0);
    assertRising(reports);
    assert.deepEqual(rowsOf(await client.callTool(query('SELECT count(*) FROM orders'))), [[0]]);
  });
}

for (const [version, make] of Object.entries(sdks)) {
  test(`${version} over HTTP: resources, prompts and completion`, async (t) => {
    const workspace = new Workspace(t);
    writeFileSync(join(workspace.dir, 'tools.yaml'), `
prompts: [{name: review, text: Review $table., params: [table]}]
resources: [{uri: 'docs://rules', text: Net of tax.}]
`);
    const { url, headers } = await workspace.listen('--tools', 'tools.yaml');
    const [client, Transport] = make();
    t.after(() => client.close());
    await client.connect(new Transport(new URL(`${url}/mcp`), { requestInit: { headers } }));
    objectOf(await client.callTool(createOrders));
    const read = async (uri) => (await client.readResource({ uri })).contents[0].text;

    assert.deepEqual((await client.listResources()).resources.map(({ uri }) => uri), ['docs://rules', 'duckherd://tables/orders']);
    const [{ uriTemplate }] = (await client.listResourceTemplates()).resourceTemplates;
    const { completion } = await client.complete({ ref: { type: 'ref/resource', uri: uriTemplate }, argument: { name: 'name', value: 'or' } });
    assert.deepEqual(completion.values, ['orders']);
    assert.equal(JSON.parse(await read('duckherd://tables/orders')).columns[0].name, 'id');
    await assert.rejects(read('duckherd://tables/missing'), /missing/);
    const { content } = await client.callTool({ name: 'export', arguments: { sql: 'SELECT 42 AS n', name: 'año 1' } });
    assert.match(await read(content[1].uri), /n\s+42/);

    assert.deepEqual((await client.listPrompts()).prompts[0].arguments, [{ name: 'table', required: true }]);
    const { messages } = await client.getPrompt({ name: 'review', arguments: { table: 'orders' } });
    assert.equal(messages[0].content.text, 'Review orders.');
  });
}

test('the Inspector calls over HTTP in both eras, and a validator accepts the OpenAPI document', async (t) => {
  const workspace = new Workspace(t);
  writeFileSync(join(workspace.dir, 'tools.yaml'), `
tools:
  - name: orders.since
    sql: SELECT $day, $tags, $me
    params:
      - {name: day, type: timestamp, default: 2024-01-01}
      - {name: tags, type: array, items: {type: string, pattern: '(?i)^x'}}
      - {name: me, type: string, claim: sub}
`);
  const { url, headers } = await workspace.listen('--tools', 'tools.yaml');
  for (const era of ['legacy', 'modern']) {
    const { stdout } = await workspace.run(process.execPath, inspector, '--cli', `${url}/mcp`, '--transport', 'http', '--protocol-era', era,
      '--header', `Authorization: ${headers.Authorization}`, '--method', 'tools/call', '--tool-name', 'execute_query', '--tool-arg', 'sql=SELECT 42');
    assert.deepEqual(rowsOf(JSON.parse(stdout)), [[42]]);
    const templates = await workspace.run(process.execPath, inspector, '--cli', `${url}/mcp`, '--transport', 'http', '--protocol-era', era,
      '--header', `Authorization: ${headers.Authorization}`, '--method', 'resources/templates/list');
    assert.equal(JSON.parse(templates.stdout).resourceTemplates[0].uriTemplate, 'duckherd://tables/{name}');
  }

  const document = await (await fetch(`${url}/openapi.json`, { headers })).json();
  const validator = new Validator();
  assert.deepEqual(await validator.validate(document), { valid: true });
  assert.equal(validator.version, '3.1');
  assert.ok(document.paths['/api/tools/orders.since'].post.requestBody.required);
});
