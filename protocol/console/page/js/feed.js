// The one stream that every screen follows. The daemon holds each request until
// it has news, for a second at most, so no tab keeps one of the browser's few connections.

import { control } from "./api.js";
import { sleep } from "./dom.js";

// pace is the least time between two looks, which bounds what a console costs a busy daemon.
const pace = 100, floodPace = 200, hiddenPace = 1000, retryPace = 500;

// floodRate is in calls a second.
const floodRate = 10;

export const windowSeconds = 300;

const listeners = new Set();

// live is the latest look, beats has the plots' seconds, and error is set while the daemon is away.
// flooded says that calls end faster than anyone could read them. Only what lasts is then news.
export const feed = { live: null, beats: new Map(), error: null, flooded: false };

// follow calls listener now and after each look, until signal aborts.
export function follow(listener, signal) {
  listeners.add(listener);
  signal.addEventListener("abort", () => listeners.delete(listener));
  if (feed.live || feed.error) listener(feed);
}

// onEnded calls listener when calls have ended, or another daemon has come.
export function onEnded(listener, signal) {
  const mark = () => feed.live && `${feed.live.pid} ${feed.live.ended}`;
  let seen = mark();
  follow(() => {
    if (seen !== mark()) listener();
    seen = mark();
  }, signal);
}

export async function startFeed(signal) {
  Object.assign(feed, { live: null, beats: new Map(), error: null });
  while (!signal.aborted) {
    const started = performance.now();
    feed.error = await look(signal).then(() => null, (error) => error);
    if (signal.aborted) return;
    listeners.forEach((listener) => listener(feed));
    await sleep(feed.error ? retryPace : (document.hidden ? hiddenPace : feed.flooded ? floodPace : pace) - (performance.now() - started));
  }
}

export const second = (time) => Math.floor(new Date(time) / 1000);

async function look(signal) {
  const last = feed.error ? null : feed.live;
  const awaited = !last || document.hidden ? {} : feed.flooded ? { outline: last.outline } : { after: last.notices };
  const live = await control("live", { ...awaited, since: last ? second(last.now) - 1 : 0 },
    AbortSignal.any([signal, AbortSignal.timeout(10_000)])).catch((error) => {
    throw error.name === "TimeoutError" ? Object.assign(new Error("It may be frozen, or the network down."), { status: 504 }) : error;
  });
  live.beats?.forEach((beat) => feed.beats.set(beat.at, beat));
  if (feed.live && feed.live.pid !== live.pid) {
    feed.beats.set(second(live.now) - 2, { at: second(live.now) - 2, restart: "a new daemon" });
  }
  feed.beats.forEach((_, at) => at < second(live.now) - windowSeconds && feed.beats.delete(at));
  feed.flooded = live.ended - last?.ended > Math.max(2, (floodRate * (new Date(live.now) - new Date(last?.now))) / 1000);
  feed.live = live;
}
