// Live: the supervision tree as it changes, the plots, and the calls that have just ended.

import { control } from "./api.js";
import { button, chip, coalesce, dialog, empty, failed, fill, h, loading, setText, sync, toast } from "./dom.js";
import { entryRow } from "./entry.js";
import { follow, onEnded, second } from "./feed.js";
import { bytes, count, number, plain, shortID, span, who } from "./format.js";
import { plots } from "./plot.js";
import { href } from "./route.js";
import { sqlBlock } from "./sql.js";

const phases = {
  queued: ["queued", ""], running: ["running", "info"], at_gate: ["about to commit", "info"], committing: ["committing", "info"],
  approval: ["waits for approval", "warn"], interrupting: ["stopping", "warn"], stuck: ["ignores its interrupt", "bad"],
};
const healthy = ["running", "ready", "connected", "idle", "writing"];

export function live({ visitor, signal }) {
  const tree = h("ul.tree", h("li", loading())), recent = h("ul.entries"), recentState = h("div", loading());
  const oversees = !visitor.user || visitor.role === "admin", figures = oversees && plots();

  follow(({ live, beats }) => {
    if (!live || document.hidden) return;
    if (figures) figures.update(beats, second(live.now));
    sync(tree, [live.root], () => live.pid, actor);
    tree.firstChild.show(live.root, live);
  }, signal);

  const refresh = coalesce(200, async () => {
    try {
      const { calls } = await control("history", { limit: 10 }, signal);
      sync(recent, calls, (entry) => entry.id, (entry) => entryRow(entry));
      fill(recentState, calls.length === 0 && empty("No calls yet", "They appear here as they end. Connect an agent, or ", h("a", { href: href("workbench") }, "run a query"), "."));
    } catch (error) {
      fill(recentState, recent.childElementCount === 0 && failed(error, refresh));
    }
  });
  refresh();
  onEnded(() => document.hidden || refresh(), signal);
  document.addEventListener("visibilitychange", refresh, { signal });

  return {
    element: [figures, h(".columns",
      h("section.card", h("header", h("h2", "Supervision tree"), !oversees && h("span.muted", "your own calls")), tree),
      h("section.card.recent", h("header", h("h2", "Just ended"), h("a", { href: href("history") }, "All history")), recent, recentState))],
  };
}

// actor and call return a node's element, whose show takes the node and the look that it is from.
function actor({ name }) {
  const dot = h("span.dot"), peer = h("span.peer"), detail = h("span.muted"), children = h("ul"), rest = h("p.rest.muted");
  const element = h("li", h(".actor", dot, h("code", name), peer, detail), children, rest);
  element.show = (node, live) => {
    const shown = node.children.filter((child) => child.state !== "done");
    dot.className = `dot ${healthy.includes(node.state) ? "good" : node.state === "released" ? "" : "warn"}`;
    setText(peer, "peer" in node || node.user ? who({ name: node.peer, user: node.user }) : "");
    setText(detail, plain(describe(node, shown.length + (live.omitted[name] ?? 0), live).filter(Boolean).join(" · ")));
    sync(children, shown, (child) => child.name, (child) => (child.id ? call(child) : actor(child)));
    shown.forEach((child, i) => children.children[i].show(child, live));
    setText(rest, live.omitted[name] ? `and ${number(live.omitted[name])} more` : "");
  };
  return element;
}

function describe(node, children, live) {
  const usual = node.state === "running" || node.state === "connected" ? "" : node.state;
  const own = {
    root: [`pid ${live.pid}`, usual],
    engine: [node.state === "released" ? "at rest, and the file is unlocked" : node.state, node.pid && `pid ${node.pid}`, node.rss_bytes && bytes(node.rss_bytes),
      node.generation > 1 && `generation ${node.generation}`, node.last_exit && node.state !== "released" && `last exit: ${node.last_exit}`],
    journal: [node.state],
    tasks: [children ? count(children, "call") : "nothing is running", usual],
    clients: [`${number(children)} connected`, usual],
  };
  return [...own[node.name] ?? [usual], node.restarts && count(node.restarts, "restart"), node.mailbox > 1 && `${number(node.mailbox)} in its mailbox`];
}

function call({ id, client, user, tool, sql }) {
  const phase = h("span"), time = h("span.muted.time"), bar = h("progress", { max: 100, "aria-label": "Progress" }), percent = h("span.percent");
  const review = h("a.button", { href: href("approvals", id) }, "Review");
  const whole = async () => dialog(`task/${shortID(id)}`, sqlBlock((await control("task", { prefix: id })).sql));
  const cancel = async () => {
    const ended = await control("cancel", { prefix: id });
    toast(`${shortID(id)}: ${ended.late ? "It had already ended. " : ""}${ended.status_message}`, ended.status === "cancelled" ? "" : "warn");
  };
  const element = h("li", h(".call", { "data-item": true, tabindex: -1 },
    h("header", h("strong", who({ name: client, user })), h("span.muted", plain(tool)), phase, button(".link.id", `task/${shortID(id)}`, whole, { title: "Show all its SQL" })),
    sqlBlock(sql),
    h("footer", bar, percent, time, review, button(".danger", "Cancel", cancel))));
  element.show = ({ state, progress, elapsed_ms: elapsed, deadline_ms: deadline }) => {
    if (element.dataset.state !== state) fill(phase, chip(...phases[state] ?? [state]));
    element.dataset.state = state;
    review.hidden = state !== "approval";
    bar.hidden = state === "approval" || state === "queued";
    if (progress === null) bar.removeAttribute("value");
    else bar.value = progress;
    setText(percent, progress === null || bar.hidden ? "" : `${Math.floor(progress)}%`);
    setText(time, deadline ? `${span(elapsed)} of ${span(deadline)}` : span(elapsed));
  };
  return element;
}
