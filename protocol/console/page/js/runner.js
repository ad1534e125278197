// Running a call from the workbench. It runs as a task where it can, so that it
// outlasts a reload, and so that a stop can say truly whether it had committed.

import { mistake, tool } from "./api.js";
import { button, failed, h, note, setText, sleep, toast } from "./dom.js";
import { plain, sentence, span } from "./format.js";
import { amend, current, href } from "./route.js";

const pollMS = 300;

// outlast goes on waiting for a task whose daemon is away, since the next one knows what became of it.
async function outlast(error) {
  if (![0, 429, 502, 503].includes(error.status)) throw error;
  await sleep(1000);
  return { status: "working", statusMessage: "Waiting for the daemon" };
}

// runner hands what there is to see to show. ended makes that out of an answer,
// and is told whether the call was started here or only found in the address.
export function runner(screenSignal, { show, ended }) {
  let running = null;

  addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || !running?.stop || document.querySelector("dialog")) return;
    event.preventDefault();
    running.stopButton.click();
  }, { signal: screenSignal, capture: true });

  function leave() {
    running?.left.abort();
    running = null;
  }

  async function watch(work, fresh) {
    leave();
    const left = new AbortController(), signal = AbortSignal.any([screenSignal, left.signal]);
    const own = running = { left, status: h("p", "Running…"), bar: h("progress", { max: 100, "aria-label": "Progress" }) };
    own.stopButton = button(".danger", "Stop", () => own.stop?.(), { title: "Esc" });
    show(h(".state.running", { role: "status" }, own.bar, own.status, own.stopButton));
    const content = await work(own, signal).then((answer) => ended(answer, fresh), (error) => (error.stopped ? note("warn", error.message) : failed(error)));
    own.stop = null;
    own.done = true;
    if (!signal.aborted) show(content);
  }

  async function followTask(id, own, signal) {
    own.stop = () => tool("cancel_task", { task_id: id });
    for (;;) {
      const task = await tool("get_task", { task_id: id, wait_ms: pollMS }, signal).catch(outlast);
      if (task.result) return task.result;
      if (task.status === "cancelled") throw Object.assign(new Error(sentence(task.statusMessage)), { stopped: true });
      if (task.status !== "working") throw mistake(task.error);
      setText(own.status, [plain(task.statusMessage), task.elapsedMs && span(task.elapsedMs)].filter(Boolean).join(" · "));
      if (typeof task.progress === "number") own.bar.value = task.progress;
    }
  }

  async function callInline(name, args, own, signal) {
    const stopping = new AbortController();
    own.stop = () => stopping.abort(Object.assign(new Error("Stopped. The history says whether it had committed."), { stopped: true }));
    return tool(name, args, AbortSignal.any([signal, stopping.signal]));
  }

  return {
    leave,
    follow: (id) => watch((own, signal) => followTask(id, own, signal), false),
    start({ name, inputSchema }, args) {
      if (running && !running.done) return toast("A call is still running. Stop it first, or wait for it.");
      history.pushState(null, "", href("workbench", "", { ...current().params, task: "", table: "", row: "" }));
      return watch(async (own, signal) => {
        if (!inputSchema.properties.background) return callInline(name, args, own, signal);
        const started = tool(name, { ...args, background: true });
        own.stop = async () => tool("cancel_task", { task_id: (await started).taskId });
        const { taskId } = await started;
        signal.throwIfAborted();
        amend({ task: taskId });
        return followTask(taskId, own, signal);
      }, true);
    },
  };
}
