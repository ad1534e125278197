// The SQL editor: a plain text area, over a copy of its text in colour.

import { fill, h } from "./dom.js";
import { colour } from "./sql.js";

export function editor(changed) {
  const copy = h("pre", { "aria-hidden": "true" });
  const area = h("textarea", { "aria-label": "SQL", placeholder: "SELECT … FROM a table, or FROM 'a file.csv'", spellcheck: "false", autocapitalize: "off", autocomplete: "off" });
  const paint = () => fill(copy, colour(area.value), "\n");
  area.addEventListener("input", () => {
    paint();
    changed();
  });
  return {
    element: h(".editor", h("div", copy, area)),
    get value() { return area.value; },
    set value(sql) {
      if (area.value !== sql) area.value = sql;
      paint();
    },
    selected: () => area.value.slice(area.selectionStart, area.selectionEnd),
    focus: () => area.focus(),
  };
}
