// Everything that the page can do, with its keys. The first key is the one that its button shows.
import { Refusal } from "./api.js";
import { bin, redo, remove, restore, save, undo } from "./changes.js";
import { openFile, run } from "./desk.js";
import { clear, editNeighbour, mark, playRange, propose, transcribe } from "./drafts.js";
import { moveTo, pause, play, setPosition } from "./player.js";
import { state, update } from "./state.js";

const ZOOM = { least: 2.5, most: 160 }; // seconds of waveform

const jump =
  (seconds) =>
  ({ file, work }) =>
    moveTo(file, work.position + seconds);
const step =
  (direction) =>
  async ({ file, work, media }) => {
    pause();
    const { start, end } = await media.frameAt(work.position);
    moveTo(file, (await (direction > 0 ? media.frameAt(end) : media.lastFrameBefore(start))).start);
  };
const zoom =
  (factor) =>
  ({ file, work }) =>
    update(() => {
      const seconds = Math.min(Math.max(state.window.seconds * factor, ZOOM.least), ZOOM.most);
      state.window = { start: work.position - seconds / 2, seconds };
      setPosition(file, work.position);
    });
const turnFile = (direction) => () => {
  const file = state.files[state.files.indexOf(state.file) + direction];
  if (file) openFile(file);
};
const focus = (id) => () => {
  const box = document.getElementById(id);
  box.focus();
  if (id === "speaker") box.select();
};

async function playOrPause({ work, media }) {
  if (state.isPlaying) return pause();
  const isAtEnd = (await media.frameAt(work.position)).end >= (await media.facts()).seconds;
  play(media, isAtEnd ? 0 : work.position);
}

function deleteEdited(desk) {
  if (!desk.work.edit) throw new Refusal("Delete acts on the range that is being edited. Choose one first.");
  remove(desk.work.edit.row)(desk);
}

function restoreFirst(desk) {
  const [item] = bin(desk.work);
  if (!item || desk.file !== state.file) throw new Refusal("Nothing in this file has been deleted or set aside.");
  restore(item)(desk);
}

export const chooseClass = (place) => async (desk) => {
  await desk.loaded;
  if (state.classes[place]) save(state.classes[place].name)(desk);
};

// `act` waits for the commands before it, and `now` does not. Only a command that `repeats` does so under a held key.
// The letter of one that is `guarded` must stand alone, and not be part of a word that is typed outside a box.
export const COMMANDS = {
  play: { keys: ["Space"], act: playOrPause },
  previousFrame: { keys: ["ArrowLeft"], act: step(-1), repeats: true },
  nextFrame: { keys: ["ArrowRight"], act: step(1), repeats: true },
  back2: { keys: ["Shift+ArrowLeft"], act: jump(-2), repeats: true },
  forward2: { keys: ["Shift+ArrowRight"], act: jump(2), repeats: true },
  back5: { keys: ["ArrowDown"], act: jump(-5), repeats: true },
  forward5: { keys: ["ArrowUp"], act: jump(5), repeats: true },
  first: { keys: ["Home"], act: ({ file }) => moveTo(file, 0) },
  last: { keys: ["End"], act: async ({ file, media }) => moveTo(file, (await media.facts()).seconds) },
  zoomOut: { keys: ["-"], act: zoom(2) },
  zoomIn: { keys: ["+", "Shift++", "="], act: zoom(0.5) },
  markStart: { keys: ["I"], act: mark("start") },
  markEnd: { keys: ["O"], act: mark("end") },
  playRange: { keys: ["R"], act: playRange },
  nextSpeech: { keys: ["N"], act: propose(1) },
  previousSpeech: { keys: ["P"], act: propose(-1) },
  nextRange: { keys: ["."], act: editNeighbour(1) },
  previousRange: { keys: [","], act: editNeighbour(-1) },
  nextUnlabelled: { keys: ["U"], act: editNeighbour(1, { unlabelled: true }) },
  transcript: { keys: ["T"], now: focus("text") },
  speaker: { keys: ["S"], now: focus("speaker") },
  transcribe: { keys: ["W"], act: transcribe },
  clear: { keys: ["X"], act: clear },
  stopEditing: { keys: ["Escape"], act: (desk) => desk.work.edit && clear(desk) },
  deleteEdited: { keys: ["Delete", "Ctrl+Backspace"], act: deleteEdited },
  restoreFirst: { keys: ["B"], act: restoreFirst, guarded: true },
  undo: { keys: ["Z", "Ctrl+Z"], act: undo, guarded: true },
  redo: { keys: ["Y", "Ctrl+Y", "Ctrl+Shift+Z"], act: redo, guarded: true },
  chooseFile: { keys: ["F"], now: focus("file") },
  previousFile: { keys: ["PageUp"], now: turnFile(-1) },
  nextFile: { keys: ["PageDown"], now: turnFile(1) },
};
export const CLASS_KEYS = ["", "Shift+"].flatMap((shift) => [..."1234567890"].map((digit) => shift + digit));
CLASS_KEYS.forEach((key, place) => {
  COMMANDS[`class${place}`] = { keys: [key], act: chooseClass(place) };
});

export function perform(command) {
  if (command.now) command.now();
  else run(command.act);
}
