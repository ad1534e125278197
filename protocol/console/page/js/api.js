// The daemon, as the page asks it. Every error has a message for a person.

import { sentence } from "./format.js";

// The second half of a session, beside its cookie. sessions.go says why there are two.
const keyName = `duckherd key ${location.pathname}`;

export const keepKey = (key) => localStorage.setItem(keyName, key);

export async function post(path, body = {}, signal) {
  let response, answer;
  try {
    response = await fetch(`console/api/${path}`, {
      method: "POST", body: JSON.stringify(body), signal,
      headers: { "Content-Type": "application/json", "Duckherd-Key": localStorage.getItem(keyName) ?? "" },
    });
    answer = await response.json();
  } catch (error) {
    if (signal?.aborted) throw error;
    throw Object.assign(new Error(response ? `The server answered with status ${response.status}.` : "The server cannot be reached."), { status: response?.status ?? 0 });
  }
  if (response.ok) return answer;
  if (response.status === 401 && path !== "sign-in") dispatchEvent(new CustomEvent("signed-out", { detail: answer.error }));
  throw Object.assign(new Error(sentence(answer.error)), { status: response.status });
}

export const oversees = (visitor) => !visitor.user || visitor.role === "admin";

export const control = (name, params, signal) => post(`control/${name}`, params, signal);

// unwrap returns the object in a tool's result, or its text and picture, and throws its mistake.
export function unwrap({ content, structuredContent, isError }) {
  const text = content.find((block) => block.type === "text")?.text;
  if (isError) throw mistake(JSON.parse(text));
  return structuredContent ?? { text, image: content.find((block) => block.type === "image")?.data };
}

export function mistake({ error, message, outcome }) {
  const effects = { partly_committed: "\nPart of it had committed.", unknown: "\nIt is not known whether it committed." };
  return new Error((error ?? message) + (effects[outcome] ?? ""));
}

export const tool = async (name, args, signal) => unwrap(await post("tools/call", { name, arguments: args }, signal));

// listTools tells declared tools from built-in ones, which come after them.
export async function listTools(signal) {
  const { tools } = await post("tools/list", {}, signal);
  const first = tools.findIndex(({ name }) => name === "execute_query" || name === "get_task");
  return { declared: tools.slice(0, first), builtIn: new Map(tools.slice(first).map((t) => [t.name, t])) };
}
