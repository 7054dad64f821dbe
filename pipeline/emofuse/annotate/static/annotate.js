"use strict";
const $ = (id) => document.getElementById(id);
const player = $("player");
const CLASS_KEYS = "1234567890";
let state = { files: [], ranges: [], classes: [] };
let times = [0, 0]; // when each frame starts, then when the last one ends
let frame = 0, first = null, last = null, editing = null, stopAt = null;

const address = (kind) => `/${kind}/${$("file").value.split("/").map(encodeURIComponent).join("/")}`;

// Every value goes in as text, never as markup.
function add(parent, tag, text = "", more = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, ...more }));
}

function tell(message, error = false) {
  Object.assign($("status"), { textContent: message, className: error ? "error" : "" });
}

async function call(path, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  try {
    const response = await fetch(path, options);
    if (response.ok) return await response.json();
    tell((await response.json().catch(() => ({}))).error ?? response.statusText, true);
  } catch {
    tell("The server has stopped, so nothing was saved. Start emofuse annotate again.", true);
  }
  return null;
}

function frameAt(seconds) {
  return Math.min(Math.max(times.findLastIndex((time) => time <= seconds + 0.001), 0), times.length - 2);
}

function show() {
  $("position").value = frame;
  $("clock").textContent = `frame ${frame} of ${times.length - 1}, ${times[frame].toFixed(3)} s`;
  const [start, end] = [first === null ? "…" : times[first].toFixed(3), last === null ? "…" : times[last + 1].toFixed(3)];
  $("range").textContent = `${start} to ${end}`;
}

function go(number) {
  player.pause();
  frame = Math.min(Math.max(number, 0), times.length - 2);
  // The middle of the frame, so that rounding can't show its neighbour.
  if ($("still").hidden) player.currentTime = (times[frame] + times[frame + 1]) / 2;
  else $("still").src = `${address("api/still")}?time=${times[frame]}`;
  show();
}

function follow() {
  if (player.paused) return;
  frame = frameAt(player.currentTime);
  if (stopAt !== null && frame >= stopAt) return go(stopAt);
  show();
  requestAnimationFrame(follow);
}

function play(until = null) {
  stopAt = until;
  if (player.paused) player.play().then(follow, () => {});
  else go(frameAt(player.currentTime));
}

function render() {
  $("classes").replaceChildren();
  state.classes.forEach((label, number) => {
    const count = state.ranges.filter((range) => range.label === label).length;
    add(add($("classes"), "button", `${label} (${count}) `, { onclick: () => save(label) }), "kbd", CLASS_KEYS[number] ?? "");
  });
  $("ranges").replaceChildren();
  for (const range of state.ranges.filter((range) => range.file === $("file").value).sort((a, b) => a.start - b.start)) {
    const row = add($("ranges"), "tr", "", { className: range.key === editing ? "editing" : "" });
    const span = `${(range.start ?? 0).toFixed(3)} to ${range.end?.toFixed(3) ?? "the end"}`;
    for (const cell of [span, range.label, range.speaker, range.text]) add(row, "td", cell);
    const actions = add(row, "td");
    add(actions, "button", "Edit", { onclick: () => edit(range) });
    add(actions, "button", "Delete", { onclick: () => change("save", { key: range.key }, "Deleted.") });
  }
  $("undo").disabled = !state.undo;
  $("cancel").hidden = editing === null;
  show();
}

function reset() {
  first = last = editing = null;
  $("text").value = "";
  render();
}

async function change(action, body, message) {
  const result = await call(`/api/${action}`, body);
  if (!result) return;
  state = result;
  tell(message);
  reset();
}

function save(label) {
  if (first === null || last === null || last < first) return tell("Mark a start (i) and an end after it (o) first.", true);
  const range = { file: $("file").value, start: times[first], end: times[last + 1], label, speaker: $("speaker").value, text: $("text").value };
  return change("save", { key: editing, range }, `Saved as ${label}.`);
}

function edit(range) {
  [editing, first, last] = [range.key, frameAt(range.start ?? 0), frameAt((range.end ?? Infinity) - 0.002)];
  [$("text").value, $("speaker").value] = [range.text, range.speaker];
  tell("Change the range, transcript or speaker, then choose a class to save.");
  go(first);
  render();
}

async function open() {
  location.hash = encodeURIComponent($("file").value);
  [player.hidden, $("still").hidden] = [false, true];
  times = (await call(address("api/frames")))?.times ?? [0, 0];
  player.src = address("media");
  $("position").max = times.length - 2;
  frame = 0;
  reset();
}

player.onerror = () => {
  [player.hidden, $("still").hidden] = [true, false];
  tell("This browser can't play that format, so it is shown frame by frame, without sound.");
  go(frame);
};
for (const button of document.querySelectorAll("[data-frames], [data-seconds]")) {
  const { frames, seconds } = button.dataset;
  button.onclick = () => go(frames ? frame + Number(frames) : frameAt(times[frame] + Number(seconds)));
}
$("file").onchange = () => { $("file").blur(); open(); };
$("position").oninput = () => go(Number($("position").value));
$("play").onclick = () => play();
$("mark-start").onclick = () => { first = frame; show(); };
$("mark-end").onclick = () => { last = frame; show(); };
$("review").onclick = () => { go(first ?? 0); play(last); };
$("undo").onclick = () => change("undo", {}, "Undone.");
$("cancel").onclick = reset;

document.onkeydown = (event) => {
  if (event.target.matches("#text, #speaker")) {
    if (["Enter", "Escape"].includes(event.key) && !event.isComposing) event.target.blur();
    return;
  }
  if (event.altKey || event.target.matches("select") || ((event.ctrlKey || event.metaKey) && event.code !== "KeyZ")) return;
  // By position on the keyboard, so that the keys also work under a Bangla layout.
  const label = state.classes[CLASS_KEYS.indexOf(event.code.match(/^(?:Digit|Numpad)(\d)$/)?.[1])];
  const button = document.querySelector({
    ArrowLeft: event.shiftKey ? '[data-seconds="-2"]' : '[data-frames="-1"]',
    ArrowRight: event.shiftKey ? '[data-seconds="2"]' : '[data-frames="1"]',
    ArrowDown: '[data-seconds="-5"]', ArrowUp: '[data-seconds="5"]',
    Space: "#play", KeyI: "#mark-start", KeyO: "#mark-end", KeyR: "#review", KeyZ: "#undo",
  }[event.code] ?? "none");
  if (!label && !button) return;
  event.preventDefault();
  if (label) save(label);
  else button.click();
};

call("/api/state").then((result) => {
  if (!result) return;
  state = result;
  for (const file of state.files) $("file").add(new Option(file, file, false, file === decodeURIComponent(location.hash.slice(1))));
  open();
});
