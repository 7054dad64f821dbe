import { report, request } from "./api.js";
import { inOrder, openFile, refresh } from "./desk.js";
import { listen } from "./input.js";
import { followPosition } from "./picture.js";
import { onUpdate, restore, state } from "./state.js";
import { drawTimeline } from "./timeline.js";
import { draw } from "./view.js";

const POLL = 2000; // ms between looks at the manifest

async function poll() {
  if (!document.hidden) await inOrder(refresh);
  setTimeout(poll, POLL);
}

async function start() {
  Object.assign(state, await request("folder"));
  await restore();
  const linked = state.files.find((file) => `#${encodeURIComponent(file)}` === location.hash);
  openFile(linked ?? (state.files.includes(state.file) ? state.file : state.files[0]));
  listen();
  document.body.inert = false;
  window.addEventListener("focus", () => inOrder(refresh));
  setTimeout(poll, POLL);
}

[draw, drawTimeline, followPosition].forEach(onUpdate);
start().catch(report);
