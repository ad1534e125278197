// Codex, and the Responses API as it speaks it.

const namespace = 'mcp__duckdb';

/** @type {import('./host.js').Host} */
export const codex = {
  name: 'codex',
  file: '.codex/config.toml',
  // Codex would ask before each write, and nobody is there to answer.
  configuration: (url) => `model = "scripted"
model_provider = "loopback"

[model_providers.loopback]
name = "loopback"
base_url = "${url}/v1"
wire_api = "responses"

[mcp_servers.duckdb]
default_tools_approval_mode = "approve"
required = true
startup_timeout_sec = 60
`,
  environment: () => ({}),
  arguments: ['exec', '--skip-git-repo-check', '--strict-config', 'Go.'],

  isTurn: (path) => path.endsWith('/responses'),
  tools: (request) => request.tools.find((/** @type {any} */ tool) => tool.name === namespace).tools,
  results: (request) => request.input
    .filter((/** @type {any} */ item) => item.type === 'function_call_output')
    .map((/** @type {{output: string | {text?: string}[]}} */ { output }) =>
      typeof output === 'string' ? output : output.map((part) => part.text).join('\n')),
  turn(call, id) {
    const item = call
      ? { type: 'function_call', call_id: id, namespace, name: call.name, arguments: JSON.stringify(call.arguments) }
      : { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Done.' }] };
    return [
      { type: 'response.created', response: { id } },
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response: { id } },
    ];
  },
};
