// Building elements. Text only ever becomes a text node: nothing here parses markup.

// h("a.chip.good", {href, onclick}, "text", child). A false or missing child or attribute is left out.
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag || "div"), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

function build(element, classes, rest) {
  element.classList.add(...classes.filter(Boolean));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isShown(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}

const isShown = (value) => value !== false && value !== null && value !== undefined;

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => isShown(child) && child !== ""));
  return element;
}

// setText leaves a selection alone unless the text has changed.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// sync makes parent's children stand for items. An element is made once for each key
// and then only told to update, so that focus and a click under way survive.
export function sync(parent, items, keyOf, make) {
  const old = new Map([...parent.children].map((child) => [child.key, child]));
  const children = items.map((item) => {
    const key = keyOf(item);
    const child = old.get(key) ?? Object.assign(make(item), { key });
    old.delete(key);
    child.update?.(item);
    return child;
  });
  old.forEach((child) => child.remove());
  children.forEach((child, i) => parent.children[i] === child || parent.insertBefore(child, parent.children[i] ?? null));
}

export const chip = (text, tone = "", title) => h(`span.chip.${tone}`, { title }, text);

export const field = (label, control, hint) => h("label.field", h("span", label), control, hint && h("small", hint));

export function select(name, choices, chosen = "") {
  const element = h("select", { name }, choices.map(([value, label]) => h("option", { value }, label ?? value)));
  element.value = chosen;
  return element;
}

// button runs work, and takes no second click until that has ended.
export function button(selector, label, work, attributes = {}) {
  const element = h(`button${selector}`, { type: "button", ...attributes }, label);
  element.addEventListener("click", async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await work();
    } catch (error) {
      if (error.name !== "AbortError") toast(error.message, "bad");
    } finally {
      element.ariaBusy = null;
    }
  });
  return element;
}

export const empty = (title, ...advice) => h(".state", h("h3", title), advice.length > 0 && h("p", advice));

export const loading = (what = "Loading") => h(".state.loading", { role: "status" }, h(".spinner"), h("p", `${what}…`));

export const failed = (error, retry) =>
  h(".failure", { role: "alert" }, h("pre", error.message), retry && button("", "Try again", retry));

export const note = (tone, ...text) => h(`p.note.${tone}`, text);

// loader returns a function that fills place with what its argument makes, and shows
// the wait and any failure. A later load aborts the one before.
export function loader(place, parentSignal) {
  let current;
  return async function load(make, what) {
    current?.abort();
    current = new AbortController();
    const signal = AbortSignal.any([parentSignal, current.signal]);
    const slow = setTimeout(() => signal.aborted || fill(place, loading(what)), place.firstChild ? 150 : 0);
    place.inert = Boolean(place.firstChild); // what is about to be replaced must not be acted on
    const content = await make(signal).catch((error) => failed(error, () => load(make, what)));
    clearTimeout(slow);
    if (!signal.aborted) fill(place, content).inert = false;
  };
}

export const toasts = h(".toasts", { role: "status" });

export function toast(text, tone = "") {
  const element = h(`.toast.${tone}`, { onclick: () => element.remove() }, text);
  toasts.append(element);
  setTimeout(() => element.remove(), tone === "bad" ? 10_000 : 5000);
}

// dialog opens a modal one, and returns it. It is removed when it closes.
export function dialog(title, ...content) {
  const element = h("dialog", { "aria-label": title, onclose: () => element.remove() },
    h("header", h("h2", title), h("button.quiet", { "aria-label": "Close", onclick: () => element.close() }, "✕")), content);
  document.body.append(element);
  element.showModal();
  return element;
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export function debounce(ms, work) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, ms);
  };
}

// coalesce returns a function that has work run soon: at once if it is at rest,
// and else once more, rest milliseconds after the run that is under way.
export function coalesce(rest, work) {
  let running = false, wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    for (running = true; wanted; await sleep(rest)) {
      wanted = false;
      await work();
    }
    running = false;
  };
}
