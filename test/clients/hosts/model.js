// A model on loopback that makes scripted tool calls, and keeps what a host sends it.

import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

/**
 * @typedef {{name: string, arguments: object}} Call A call of one of duckherd's tools.
 * @typedef {{name: string, description: string, parameters: any}} Tool A tool as the model is told of it.
 *
 * @typedef {object} Api The messages of one maker's models.
 * @property {(path: string) => boolean} isTurn Whether a request asks for the model's next turn.
 * @property {(request: any) => Tool[]} tools duckherd's tools in a request, by their own names.
 * @property {(request: any) => string[]} results The text of each tool result in a request.
 * @property {(call: Call | undefined, id: string) => object[]} turn The events of a call, or of a last word.
 */

/**
 * Starts a model that makes one call in each turn, until there are no more.
 * @param {Api} api
 * @param {Call[]} calls
 */
export async function startModel(api, calls) {
  /** @type {unknown[]} */
  const requests = [];
  const server = createServer(async (request, response) => {
    if (!api.isTurn(request.url ?? '')) {
      response.writeHead(404).end();
      return;
    }
    const body = await json(request);
    requests.push(body);
    const done = api.results(body).length;
    response.writeHead(200, { 'Content-Type': 'text/event-stream' });
    response.end(api.turn(calls[done], `call_${done}`).map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${port}`, requests, close: () => server.close().closeAllConnections() };
}
