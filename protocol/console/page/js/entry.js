// One call of the history: as a row of a list, and in full with its undo.

import { control, oversees, tool } from "./api.js";
import { changeChips, changeList, hasMoreRows } from "./changes.js";
import { button, chip, dialog, failed, fill, h, loader, note, toast } from "./dom.js";
import { plain, sentence, shortID, span, when, who } from "./format.js";
import { current, href } from "./route.js";
import { sqlBlock, sqlLine } from "./sql.js";

const firstRows = 25, mostRows = 2500;

function verdict({ status, outcome, reason, errorType, dryRun, undoneBy, changeId }) {
  if (outcome === "unknown") return ["outcome unknown", "bad"];
  if (outcome === "partly_committed") return ["partly committed", "warn"];
  if (errorType === "Rejected") return ["rejected", "warn"];
  if (status === "cancelled") return ["cancelled", "warn"];
  if (status === "failed") return [reason?.replaceAll("_", " ") ?? "failed", "bad"];
  if (dryRun) return ["dry run", "info"];
  if (undoneBy) return ["undone", ""];
  return [changeId ? "committed" : "completed", "good"];
}

export function entryRow(entry, address = href("history", entry.id)) {
  const [word, tone] = verdict(entry);
  return h("li", h(`a.entry${entry.undoneBy ? ".undone" : ""}`, { href: address, "data-item": entry.id },
    h(`span.dot.${tone}`, { title: word }), sqlLine(entry.sql), h("time.muted", { datetime: entry.time }, when(entry.time)),
    h("span.about", h("span.muted", `${who(entry.client)} · ${span(entry.elapsedMs)}`),
      word !== "completed" && word !== "committed" && chip(word, tone), changeChips(entry.changes))));
}

// clientFacts tells two clients of one name apart.
export const clientFacts = (client) => [client.role, client.pid && `pid ${client.pid}`, client.cwd && plain(client.cwd)].filter(Boolean).join(" · ");

const linkTo = (id) => h("a", { href: href("history", id, current().params) }, h("code", shortID(id)));

export async function entryDetail(id, visitor, signal) {
  const entry = await control("entry", { prefix: id, rows: firstRows }, signal);
  const params = JSON.stringify(entry.params), mayUndo = entry.undoable && visitor.role !== "reader";
  const facts = [
    ["Client", [who(entry.client), " ", h("span.muted", clientFacts(entry.client))]],
    ["Ended", `${when(entry.time)}, after ${span(entry.elapsedMs)}`],
    ["Tool", plain(entry.tool)],
    params !== "[]" && ["Parameters", h("code", plain(params))],
    entry.approvedBy && ["Approved by", plain(entry.approvedBy)],
    entry.undoes && ["Undoes", linkTo(entry.undoes)],
    entry.undoneBy && ["Undone by", linkTo(entry.undoneBy)],
  ];
  return [
    h("header", h("h2", entry.changeId ? "Change " : "Call ", h("code", { title: entry.id }, shortID(entry.id))), chip(...verdict(entry)),
      h(".actions", !entry.undoes && h("a.button", { href: href("workbench", "", { sql: entry.sql }) }, "Open in workbench"),
        mayUndo && button(".primary", "Undo…", () => offerUndo(entry, visitor, signal)))),
    h("dl.facts", facts.filter(Boolean).map(([name, value]) => [h("dt", name), h("dd", value)])),
    sqlBlock(entry.sql),
    entry.error && note("bad", plain(entry.error)),
    entry.warning && !entry.undoneBy && note("warn", `This cannot be undone. ${plain(entry.warning)}`),
    entry.changes && changedRows(entry, firstRows, signal),
  ];
}

function changedRows(entry, limit, signal) {
  const more = async () => element.replaceWith(changedRows(await control("entry", { prefix: entry.id, rows: limit * 10 }, signal), limit * 10, signal));
  const element = h(".stack", changeList(entry.changes),
    entry.noRows && !entry.warning && note("", `Its rows cannot be shown. ${sentence(plain(entry.noRows))}`),
    limit < mostRows && hasMoreRows(entry.changes, limit) && h("p", button("", "Show more rows", more)));
  return element;
}

// undo goes as the command does for one who oversees, and otherwise as the tool, which may need approval.
function undo(id, visitor, dryRun, signal) {
  if (oversees(visitor)) return control("undo", { prefix: id, dry_run: dryRun }, signal);
  return tool("undo", { change_id: id, dry_run: dryRun }, signal);
}

// offerUndo shows what an undo would do, and only then offers to do it.
function offerUndo(entry, visitor, signal) {
  const body = h(".stack"), closed = new AbortController();
  const modal = dialog(`Undo change ${shortID(entry.id)}`, body);
  modal.addEventListener("close", () => closed.abort());
  const keep = button("", "Keep the change", () => modal.close());
  const confirm = async () => {
    keep.disabled = true;
    try {
      const { changeId } = await undo(entry.id, visitor, false); // which goes on if the dialog is closed
      modal.close();
      toast(`Change ${shortID(entry.id)} is undone.`, "good");
      if (changeId && !signal.aborted) location.hash = href("history", changeId, current().params);
    } catch (error) {
      if (!modal.open) throw error;
      fill(body, failed(error));
    }
  };
  loader(body, AbortSignal.any([signal, closed.signal]))(async (trying) => {
    const plan = await undo(entry.id, visitor, true, trying);
    return [
      h("p", "Nothing has changed yet. The undo will do this, in one transaction:"),
      changeList(plan.changes ?? []),
      !oversees(visitor) && h("p.muted", "Where the server asks for approval of such a write, it first waits for an admin."),
      h("footer.actions", keep, button(".primary", "Undo it", confirm)),
    ];
  }, "Trying the undo");
}
