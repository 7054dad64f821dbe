// The page's state. It changes only through `update`, which keeps the drafts in the browser and redraws the page.

const SLOT_WAIT = 500; // ms for the page before a reload to let go of its slot

export const state = {
  session: "", // the folder and the annotator
  annotator: "",
  files: [],
  classes: [],
  file: "",
  facts: null, // the open file's length and tracks, once they are known
  view: null, // what the manifest holds for it
  speech: { turns: [], isDone: false },
  shown: null, // the start and end of the frame that is on screen
  isPlaying: false,
  isTranscribing: false,
  window: { start: 0, seconds: 20 }, // the part of the file that the waveform shows
  work: {}, // by file: see `workOn`
  saving: [], // drafts on their way to the manifest
  undo: [],
  redo: [],
  message: { text: "", isError: false },
};
const listeners = new Set();
let slot = null;

// A draft has the `fields` that the user has set, over a saved `row` if it edits one.
export const newDraft = (speaker = "") => ({ row: null, fields: { speaker } });
export const valuesOf = (draft) => ({ start: null, end: null, speaker: "", text: "", ...draft.row, ...draft.fields });
export const hasContent = (draft) =>
  Object.entries(draft.fields).some(([name, value]) =>
    draft.row ? value !== draft.row[name] : name !== "speaker" && value !== "",
  );

// An edit hides the draft of a new range until it ends. A draft that something else displaces is set `aside`.
// `visited` is the id of the row that was last opened.
export function workOn(file) {
  return (state.work[file] ??= { position: 0, fresh: newDraft(), edit: null, aside: [], visited: null });
}
export const draftOf = (work) => work.edit ?? work.fresh;

export function onUpdate(listener) {
  listeners.add(listener);
}

export function nextUpdate() {
  return new Promise((resolve) =>
    onUpdate(function once() {
      listeners.delete(once);
      resolve();
    }),
  );
}

export function update(change, { store = true } = {}) {
  change();
  if (store && slot !== null) keep();
  for (const listener of listeners) listener();
}

export function tell(text, isError = false) {
  update(
    () => {
      state.message = { text, isError };
    },
    { store: false },
  );
}

const draftsKey = (number) => `emofuse\n${state.session}\n${number}`;

function keep() {
  try {
    localStorage.setItem(draftsKey(slot), JSON.stringify({ file: state.file, work: state.work }));
    sessionStorage.setItem(state.session, JSON.stringify({ slot, undo: state.undo, redo: state.redo }));
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
    state.message = { text: "The browser's storage is full, so a reload would lose unsaved drafts.", isError: true };
  }
}

// Each open tab holds a numbered slot, so tabs never overwrite each other's drafts. A new tab takes over a closed one's.
function claim(number, options) {
  return new Promise((resolve) => {
    const hold = (lock) => {
      resolve(Boolean(lock));
      return lock && new Promise(() => {});
    };
    navigator.locks.request(draftsKey(number), options, hold).catch(() => resolve(false));
  });
}

export async function restore() {
  const tab = JSON.parse(sessionStorage.getItem(state.session));
  if (tab && (await claim(tab.slot, { signal: AbortSignal.timeout(SLOT_WAIT) }))) {
    ({ slot, undo: state.undo, redo: state.redo } = tab);
  }
  const stored = (number) => JSON.parse(localStorage.getItem(draftsKey(number)));
  const numbers = [];
  while (stored(numbers.length)) numbers.push(numbers.length);
  const hasDrafts = (number) => Object.values(stored(number).work).some((work) => work.edit || hasContent(work.fresh));
  const preferred = numbers.filter(hasDrafts);
  for (let next = 0; slot === null;) {
    const number = preferred.shift() ?? next++;
    if (await claim(number, { ifAvailable: true })) slot = number;
  }
  Object.assign(state, stored(slot));
}
