// Rows as a table.

import { dialog, h } from "./dom.js";
import { number, plain } from "./format.js";

// maxCell is how much of a value a cell shows. A click shows the rest.
const maxCell = 80;

const numeric = /^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|REAL|BIGNUM|DECIMAL(\(.*\))?)$/i;

export function cell(value, ...classes) {
  const td = (...content) => h(["td", ...classes].join("."), ...content);
  if (value === null || value === undefined) return td(h("span.null", value === null ? "NULL" : ""));
  if (value === "") return td(h("span.null", "empty"));
  const text = plain(typeof value === "object" ? JSON.stringify(value) : String(value));
  if (text.length <= maxCell && !text.includes("\n")) return td(text);
  const whole = () => dialog("Value", h("pre.value", typeof value === "object" ? plain(JSON.stringify(value, null, 2)) : text));
  return td(h("button.link", { onclick: whole, title: "Show the whole value" }, `${text.slice(0, maxCell).replaceAll("\n", "↵")}${text.length > maxCell ? "…" : ""}`));
}

export const scrolling = (label, ...parts) => h(".grid", { tabindex: 0, role: "region", "aria-label": label }, h("table", parts));

export function grid({ columns, columnTypes = [], rows, offset = 0 }) {
  const align = columns.map((_, i) => (numeric.test(columnTypes[i]) ? "figure" : ""));
  return scrolling("Rows",
    h("thead", h("tr", h("th.gutter", "#"), columns.map((name, i) =>
      h(`th.${align[i]}`, plain(name), columnTypes[i] && h("small", { title: columnTypes[i] }, columnTypes[i].toLowerCase()))))),
    h("tbody", rows.map((row, n) => h("tr", h("td.gutter", number(offset + n + 1)), row.map((value, i) => cell(value, align[i]))))));
}
