// Gemini CLI, and Gemini's API as it speaks it.

const prefix = 'mcp_duckdb_';

/** @type {import('./host.js').Host} */
export const gemini = {
  name: 'gemini',
  file: '.gemini/settings.json',
  configuration: () => `{
  "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}},
  "privacy": {"usageStatisticsEnabled": false},
  "mcpServers": {
    // Gemini CLI would ask before each call, and nobody is there to answer.
    "duckdb": {"trust": true}
  }
}
`,
  environment: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: 'none', GEMINI_CLI_NO_RELAUNCH: '1' }),
  arguments: ['--model', 'gemini-2.5-pro', '--prompt', 'Go.'],

  isTurn: (path) => path.includes(':streamGenerateContent'),
  tools: (request) => request.tools[0].functionDeclarations
    .filter((/** @type {any} */ tool) => tool.name.startsWith(prefix))
    .map((/** @type {any} */ { name, description, parametersJsonSchema }) =>
      ({ name: name.slice(prefix.length), description, parameters: parametersJsonSchema })),
  results: (request) => request.contents
    .flatMap((/** @type {any} */ content) => content.parts)
    .filter((/** @type {any} */ part) => part.functionResponse)
    .map((/** @type {any} */ { functionResponse: { response } }) => response.output ?? response.error),
  turn(call, id) {
    const part = call ? { functionCall: { id, name: prefix + call.name, args: call.arguments } } : { text: 'Done.' };
    return [{ candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }] }];
  },
};
