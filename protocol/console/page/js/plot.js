// The small plots of the last five minutes.

import { fill, h, setText, svg } from "./dom.js";
import { windowSeconds } from "./feed.js";
import { bytes, count, number, span, when } from "./format.js";

const step = 5, columns = windowSeconds / step, height = 100;

const sum = (beats, name) => beats.reduce((total, beat) => total + (beat[name] ?? 0), 0);
const most = (beats, name) => Math.max(0, ...beats.map((beat) => beat[name] ?? 0));
const mean = (beats) => sum(beats, "totalMs") / sum(beats, "calls");
const sizeOrRest = (rss) => (rss ? bytes(rss) : "at rest");
const measured = (beats) => beats.filter((beat) => "rssBytes" in beat);

// Each plot has its layers, back to front, and says some beats in words: a figure and a remark.
const kinds = [{
  title: "Calls",
  layers: { main: (beats) => sum(beats, "calls"), bad: (beats) => sum(beats, "failed") },
  say: (beats) => [number(sum(beats, "calls")), sum(beats, "failed") ? `${number(sum(beats, "failed"))} failed or stopped` : ""],
}, {
  title: "Latency",
  scale: Math.log1p, // or one slow call would flatten all the rest
  layers: { faint: (beats) => most(beats, "slowestMs"), main: (beats) => mean(beats) || 0 },
  say: (beats) => (sum(beats, "calls") ? [span(mean(beats)), `mean · slowest ${span(most(beats, "slowestMs"))}`] : ["–", ""]),
}, {
  title: "Memory",
  layers: { main: (beats) => most(beats, "rssBytes") },
  say: (beats) => (measured(beats).length ? [sizeOrRest(measured(beats).at(-1).rssBytes), `engine · peak ${bytes(most(beats, "rssBytes"))}`] : ["–", "not measured"]),
}];

// plots returns their element, whose update takes the beats by their second, and the present one.
export function plots() {
  const all = kinds.map(plot);
  const element = h(".plots", all);
  element.update = (beats, now) => {
    const first = (Math.floor(now / step) - columns + 1) * step;
    const groups = Array.from({ length: columns }, (_, i) =>
      Array.from({ length: step }, (_, j) => beats.get(first + i * step + j)).filter(Boolean));
    all.forEach((one) => one.update(groups, first));
  };
  return element;
}

function plot({ title, layers, say, scale = (value) => value }) {
  const figure = h("strong"), remark = h("span.muted"), period = h("span.muted"), marks = svg("g"), legend = h("span.legend");
  const paths = Object.keys(layers).map((name) => svg(`path.${name}`));
  const picture = svg("svg", { viewBox: `0 0 ${columns} ${height}`, preserveAspectRatio: "none", role: "img", "aria-label": `${title} in the last five minutes` }, paths, marks);
  let groups = [], first = 0, pointed = null, marked = "";

  const caption = () => {
    const beats = pointed === null ? groups.flat() : groups[pointed] ?? [];
    const restarts = beats.filter((beat) => beat.restart), [value, more] = say(beats);
    setText(legend, restarts.length ? count(restarts.length, "restart") : "");
    setText(figure, value);
    setText(remark, pointed !== null && restarts.length ? restarts[0].restart : more);
    setText(period, pointed === null ? "last 5 min" : when((first + pointed * step) * 1000));
  };
  const point = (column) => {
    pointed = column;
    caption();
  };
  picture.addEventListener("pointermove", (event) => point(Math.floor((event.offsetX / picture.clientWidth) * columns)));
  picture.addEventListener("pointerleave", () => point(null));

  const element = h("section.card.plot", h("header", h("h2", title), legend, period), h("p", figure, remark), picture);
  element.update = (...latest) => {
    [groups, first] = latest;
    const series = Object.values(layers).map((layer) => groups.map((beats) => scale(layer(beats)))), top = Math.max(...series.flat()) * 1.25;
    series.forEach((values, n) => {
      const bars = values.map((value, i) => (value > 0 ? `M${i + 0.12} ${height}v-${Math.ceil(Math.max((value / top) * height, 3))}h.76V${height}z` : "")).join("");
      if (paths[n].getAttribute("d") !== bars) paths[n].setAttribute("d", bars);
    });
    const restarts = groups.flatMap((beats, i) => (beats.some((beat) => beat.restart) ? i : []));
    if (marked !== restarts.join()) fill(marks, restarts.map((x) => svg("line.restart", { x1: x, x2: x, y1: 0, y2: height }, svg("title", "The engine restarted"))));
    marked = restarts.join();
    caption();
  };
  return element;
}
