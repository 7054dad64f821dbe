// Draws the state. Every value goes in as text, never as markup.
import { bin, remove, restore } from "./changes.js";
import { CLASS_KEYS, COMMANDS, chooseClass } from "./commands.js";
import { desk, run } from "./desk.js";
import { edit } from "./drafts.js";
import { clock, colour, span } from "./format.js";
import { TICK } from "./media.js";
import { draftOf, state, valuesOf } from "./state.js";

const SYMBOLS = {
  "Shift+": "⇧",
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
  PageUp: "PgUp",
  PageDown: "PgDn",
  Escape: "Esc",
  Delete: "Del",
};
const $ = (id) => document.getElementById(id);
const drawnFrom = {};

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const keyCap = (key) =>
  element(
    "kbd",
    {},
    key.replace(/Shift\+|\w+/g, (part) => SYMBOLS[part] ?? part),
  );
const button = (name, command) => element("button", { onclick: () => run(command) }, name);

function dot(label) {
  const made = element("span", { className: "dot" });
  made.style.background = colour(label);
  return made;
}

// Lists are made anew only when what they show has changed.
function when(part, inputs, draw) {
  if (drawnFrom[part]?.length === inputs.length && drawnFrom[part].every((input, place) => input === inputs[place]))
    return;
  drawnFrom[part] = inputs;
  draw();
}

function tableRow(row, ...buttons) {
  const votes = Object.entries(row.votes ?? {})
    .map(([name, label]) => `${name}: ${label}`)
    .join(", ");
  const label = row.label || (row.draft ? "draft" : votes ? `tie (${votes})` : "unlabelled");
  return element(
    "tr",
    {},
    element("td", { className: "span quiet" }, span(row, row.draft && !row.draft.row ? "…" : "end")),
    element("td", { className: "label", title: votes }, dot(row.label), label),
    element("td", { className: "speaker", title: row.speaker }, row.speaker),
    element("td", { className: "text", title: row.text, dir: "auto" }, row.text),
    element("td", {}, ...buttons),
  );
}

function drawFiles() {
  state.files.forEach((file, place) => {
    const { ranges, unlabelled } = state.view?.progress[file] ?? {};
    const note = ranges ? ` (${ranges}${unlabelled ? `, ${unlabelled} to label` : ""})` : "";
    const option = $("file").options[place] ?? $("file").appendChild(new Option(file, file));
    if (state.view && option.textContent !== file + note) option.textContent = file + note;
  });
  $("file").value = state.file;
}

function drawRows() {
  const rows = state.view?.rows ?? [];
  $("count").textContent = state.view ? `${rows.length} ${rows.length === 1 ? "range" : "ranges"}` : "";
  $("ranges").replaceChildren(
    ...rows.map((row) => tableRow(row, button("Edit", edit(row)), button("Delete", remove(row)))),
  );
  $("speakers").replaceChildren(...(state.view?.speakers ?? []).map((name) => new Option(name)));
}

// Scrolls the list alone. On a phone, scrollIntoView would also take the editor off the screen.
function reveal(line) {
  const list = line.closest(".list"),
    own = line.getBoundingClientRect(),
    frame = list.getBoundingClientRect();
  list.scrollTop += Math.min(own.top - frame.top, 0) + Math.max(own.bottom - frame.bottom + 1, 0);
}

// The list follows the row that is being edited, or else the position.
function followRow({ edit: draft, position }) {
  const rows = state.view?.rows ?? [],
    lines = $("ranges").children;
  const edited = rows.findIndex(({ id }) => id === draft?.row.id);
  const current = edited >= 0 ? edited : rows.findLastIndex(({ start }) => start <= position + TICK);
  when("edited", [state.view, edited], () =>
    [...lines].forEach((line, place) => line.classList.toggle("editing", place === edited)),
  );
  when("current", [state.file, rows[current]?.id], () => lines[current] && reveal(lines[current]));
}

function drawBin(work) {
  const items = bin(work);
  $("bin").hidden = !items.length;
  $("bin-count").textContent = `Deleted or set aside (${items.length}).`;
  $("deleted").replaceChildren(...items.map((item) => tableRow(item, button("Restore", restore(item)))));
}

function drawClasses() {
  $("classes").replaceChildren(
    ...state.classes.map(({ name, count }, place) => {
      const made = button(dot(name), chooseClass(place));
      made.append(`${name} (${count})`, ...CLASS_KEYS.slice(place, place + 1).map(keyCap));
      return made;
    }),
  );
}

function drawEditor(work) {
  const values = valuesOf(draftOf(work));
  for (const id of ["text", "speaker"]) if ($(id).value !== values[id]) $(id).value = values[id];
  $("editor").classList.toggle("editing", Boolean(work.edit));
  $("mode").textContent = work.edit ? `Editing${values.label && ` ${values.label}`}` : "New range";
  $("range").textContent = span(values, work.edit ? "end" : "…");
  $("cancel").hidden = $("delete").disabled = !work.edit;
  $("clear").hidden = Boolean(work.edit);
  $("transcribe").disabled = state.isTranscribing || state.facts?.hasSound === false;
}

function drawPlayer({ position }) {
  const { shown, facts, isPlaying } = state,
    isShown = shown && shown.start <= position + TICK && position < shown.end;
  $("clock").textContent = facts ? `${clock(isShown ? shown.start : position)} of ${clock(facts.seconds)}` : "";
  $("picture").setAttribute("aria-busy", !isShown && !isPlaying);
  $("picture").hidden = !shown?.jpeg;
  $("no-picture").textContent = shown?.jpeg ? "" : shown ? "No picture" : state.message.isError ? "" : "Loading…";
  $("play-name").textContent = isPlaying ? "Pause" : "Play";
}

export function draw() {
  when("keys", [], () => {
    for (const each of document.querySelectorAll("[data-command]"))
      each.append(keyCap(COMMANDS[each.dataset.command].keys[0]));
  });
  when("message", [state.message], () =>
    Object.assign($("status"), { textContent: state.message.text, className: state.message.isError ? "error" : "" }),
  );
  if (!desk) return;
  const { work } = desk;
  when("files", [state.file, state.view], drawFiles);
  when("rows", [state.view], drawRows);
  when("bin", [state.view, work.aside, state.saving], () => drawBin(work));
  when("classes", [state.classes], drawClasses);
  drawEditor(work);
  drawPlayer(work);
  followRow(work);
  $("annotator").textContent = state.annotator && `Labelling as ${state.annotator}`;
  for (const name of ["undo", "redo"])
    Object.assign($(name), { disabled: !state[name].length, title: state[name].at(-1)?.what ?? "" });
}
