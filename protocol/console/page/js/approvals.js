// Approvals: the writes that wait for a person.

import { control } from "./api.js";
import { changeList } from "./changes.js";
import { button, chip, coalesce, empty, failed, fill, h, loading, note, setText } from "./dom.js";
import { clientFacts } from "./entry.js";
import { follow } from "./feed.js";
import { count, plain, shortID, span, when, who } from "./format.js";
import { href } from "./route.js";
import { sqlBlock } from "./sql.js";

// maxCards bounds those that wait on the page at once. The rest come as these are decided.
const maxCards = 50;

const keyOf = (id, question) => `${id} ${question}`;

// A card stays in its place once it is settled, and new ones come below, so that
// no write ever moves under a pointer that was about to approve another.
export function approvals({ visitor, signal }) {
  const list = h(".stack"), state = h("div", loading()), cards = new Map();
  let wanted = "", seen = null;

  const refresh = coalesce(100, async () => {
    try {
      const { waiting } = await control("waiting", {}, signal);
      const shown = waiting.filter((write, i) => i < maxCards || write.id === wanted);
      for (const write of shown.filter(({ id, question }) => !cards.has(keyOf(id, question)))) {
        const made = card(write, visitor);
        cards.set(keyOf(write.id, write.question), made);
        list.append(made);
        if (write.id === wanted) made.focus();
      }
      fill(state, cards.size === 0 && nothing(wanted), waiting.length > shown.length && note("", `And ${count(waiting.length - shown.length, "more write")}.`));
    } catch (error) {
      fill(state, failed(error, refresh));
    }
  });
  follow(({ live, error }) => {
    if (error) return;
    const open = Object.entries(live.questions).map(([id, question]) => keyOf(id, question));
    cards.forEach((one, key) => one.update(open.includes(key), new Date(live.now)));
    if (seen !== open.join()) refresh();
    seen = open.join();
  }, signal);
  return { element: h(".stack.narrow", list, state), navigate: ({ id }) => { wanted = id; } };
}

function nothing(wanted) {
  if (wanted) return h(".card", empty("That write no longer waits", h("a", { href: href("history", wanted) }, "See what became of it"), "."));
  return h(".card", empty("Nothing waits for approval", "Under ", h("code", "--approve destructive"), " or ", h("code", "--approve writes"),
    ", an agent's write waits here with the rows that it changes. This tab's title shows when one comes."));
}

// whyNot mirrors the daemon's rule, which is what decides.
function whyNot(visitor, author) {
  if (!visitor.user || visitor.user === "(anonymous)") return "";
  if (visitor.role !== "admin") return "An admin decides on this write.";
  return visitor.user === author.user && visitor.issuer === author.issuer ? "This write is your own, so another admin decides on it." : "";
}

function card(write, visitor) {
  const { id, question, client } = write, left = h("span.muted.time"), refusal = whyNot(visitor, client);
  const reason = h("input", { name: "reason", maxlength: 1000, autocomplete: "off", placeholder: "Why reject it? The agent reads this", "aria-label": "Reason to reject" });
  const footer = h("footer"), inHistory = h("a", { href: href("history", id) }, "See it in the history");
  let answered = false, deciding = false, open = true;

  const close = (tone, ...text) => {
    setText(left, "");
    element.classList.add("settled");
    fill(footer, note(tone, text));
  };
  const settle = (...outcome) => {
    answered = true;
    close(...outcome);
  };
  const decide = async (approve) => {
    deciding = true;
    try {
      const decided = await control("decide", { prefix: id, question, approve, reason: approve ? "" : reason.value });
      if (decided.errorType === "Rejected") settle("", "Rejected. Nothing was changed.");
      else if (decided.status === "completed") settle("good", "Approved and committed. ", inHistory);
      else settle("warn", `${approve ? "Approved, but it has not committed" : "It was not rejected in time"}: ${plain(decided.error ?? decided.status_message)}`);
    } finally {
      deciding = false;
    }
  };
  const reject = button(".danger", "Reject", () => decide(false));
  reason.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && reject.click());
  const choices = refusal ? note("", refusal) : [reason, reject, button(".primary", "Approve", () => decide(true))];
  fill(footer, choices);

  const element = h("article.card.approval.stack", { "data-item": id, tabindex: -1 },
    h("header", h("h2", who(client)), h("span.muted", `${plain(write.tool)} · ${when(write.asked)} · `, h("code", shortID(id))),
      write.undoable ? chip("can be undone", "good") : chip("cannot be undone", "bad"), left),
    clientFacts(client) && h("p.muted", clientFacts(client)),
    question > 1 && note("warn", "This call has asked before. Read it again: this is what it would commit now."),
    sqlBlock(write.sql), changeList(write.changes), write.warning && note("warn", plain(write.warning)), footer);
  element.update = (waits, now) => {
    if (answered || deciding || now < new Date(write.asked)) return; // a look from before the question knows nothing of it
    if (open && !waits) close("", "This no longer waits: it was decided elsewhere, withdrawn, or has expired. ", inHistory);
    if (waits && !open) fill(footer, choices).parentNode.classList.remove("settled");
    if (waits) setText(left, `expires in ${span(Math.max(Math.round((new Date(write.until) - now) / 1000), 1) * 1000)}`);
    open = waits;
  };
  return element;
}
