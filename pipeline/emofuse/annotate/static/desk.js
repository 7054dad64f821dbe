// The open file. A command gets the desk that was open when its key was pressed, so it never lands on another file.
import { Refusal, makeQueue, report, request } from "./api.js";
import { openMedia } from "./media.js";
import { pause, setPosition } from "./player.js";
import { state, tell, update, workOn } from "./state.js";

const HINT = "Mark a range, or take the next speech (dashed). Choosing a class saves it. Enter leaves a text box.";
export let desk = null;
export const inOrder = makeQueue(); // of reads and writes of the manifest
let lastFailure = null;

export function openFile(file) {
  pause();
  const opened = (desk = { file, work: workOn(file), media: openMedia(file), queue: makeQueue() });
  update(() => {
    Object.assign(state, { file, facts: null, view: null, shown: null, speech: { turns: [], isDone: false } });
    state.message = { text: HINT, isError: false };
  });
  history.replaceState(null, "", `#${encodeURIComponent(file)}`);
  lastFailure = null;
  opened.loaded = inOrder(refresh);
  load(opened).catch((error) => {
    if (opened !== desk) return;
    update(() => {
      state.speech = { ...state.speech, isDone: true };
    });
    report(error);
  });
}

async function load(opened) {
  const { file, work, media } = opened,
    facts = await media.facts();
  if (opened !== desk) return;
  update(() => {
    state.facts = facts;
    setPosition(file, work.position);
  });
  if (facts.problem) tell(`${file}: ${facts.problem}.`, true);
  await media.frameAt(work.position);
  for (let block = 0; opened === desk && !state.speech.isDone; block++) {
    const speech = facts.hasSound ? await request("speech", { file, block }) : { turns: [], isDone: true };
    if (opened === desk)
      update(
        () => {
          state.speech = speech;
        },
        { store: false },
      );
  }
}

// Other tabs and hand edits change the manifest too. A failure is told once, and its end as well.
export async function refresh() {
  const { file } = state;
  try {
    const view = await request("view", { file });
    if (file === state.file && JSON.stringify(view) !== JSON.stringify(state.view)) {
      update(() => Object.assign(state, { view, classes: view.classes }));
    }
    if (lastFailure === state.message.text) tell("The manifest can be read again.");
    lastFailure = null;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (lastFailure !== error.message) tell((lastFailure = error.message), true);
  }
}

// Keys act in the order in which they were pressed, even if one has to wait for a frame.
export function run(command) {
  const own = desk;
  own.queue(() => command(own)).catch(report);
}
