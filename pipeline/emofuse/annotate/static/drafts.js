// Commands on the range that is being made or edited. None discards a draft: one that is displaced is set aside.
import { Refusal, report, request } from "./api.js";
import { describe } from "./format.js";
import { TICK } from "./media.js";
import { moveTo, play } from "./player.js";
import { draftOf, hasContent, newDraft, nextUpdate, state, tell, update, valuesOf } from "./state.js";

const MOST_ASIDE = 100; // drafts of one file

// Call within `update`. Returns whether the draft held anything.
export function setAside(work, draft) {
  if (draft && hasContent(draft)) work.aside = [draft, ...work.aside].slice(0, MOST_ASIDE);
  return work.aside[0] === draft;
}

// Call within `update`.
export function takeUp(work, draft) {
  work.aside = work.aside.filter((other) => other !== draft);
  setAside(work, work.edit);
  if (draft.row) return void (work.edit = draft);
  setAside(work, work.fresh);
  Object.assign(work, { edit: null, fresh: draft });
}

export function setFields(work, fields) {
  update(() => Object.assign(draftOf(work).fields, fields));
}

export const mark =
  (side) =>
  async ({ work, media }) => {
    setFields(work, { [side]: (await media.frameAt(work.position))[side] });
  };

// A row without an end runs to the end of its file.
export function markedSpan(draft) {
  const { start, end } = valuesOf(draft),
    last = end ?? (draft.row ? Infinity : null);
  if (start === null || last === null || last <= start)
    throw new Refusal("Mark a start (I) and an end after it (O) first.");
  return [start, last];
}

export function playRange({ work, media }) {
  play(media, ...markedSpan(draftOf(work)));
}

export function clear({ work }) {
  const draft = draftOf(work);
  update(() => {
    const kept = setAside(work, draft) ? " B brings back what was not saved." : "";
    Object.assign(work, work.edit ? { edit: null } : { fresh: newDraft(draft.fields.speaker) });
    state.message = { text: (draft.row ? "Stopped editing." : "Cleared.") + kept, isError: false };
  });
}

export const edit =
  (row) =>
  async ({ file, work, media }) => {
    update(() => {
      if (work.edit?.row.id !== row.id) takeUp(work, { row, fields: {} });
      work.visited = row.id;
    });
    tell(`Editing ${describe(row)}. Choosing a class saves it.`);
    moveTo(file, (await media.firstFrameFrom(row.start)).start);
  };

// `direction` is 1 or -1.
export const editNeighbour =
  (direction, { unlabelled = false } = {}) =>
  async (desk) => {
    await desk.loaded;
    const { work } = desk,
      rows = state.view?.file === desk.file ? state.view.rows : [];
    const isAt = ({ start, end }) => work.edit || (start - TICK <= work.position && work.position < (end ?? Infinity));
    const place = rows.findIndex((row) => row.id === work.visited && isAt(row));
    const isBeyond = ({ start }, other) => direction * (place >= 0 ? other - place : start - work.position + TICK) > 0;
    const row = rows
      .filter((each, other) => isBeyond(each, other) && !(unlabelled && each.label))
      .at(direction > 0 ? 0 : -1);
    if (!row)
      throw new Refusal(
        `There is no ${direction > 0 ? "later" : "earlier"} range${unlabelled ? " to label" : ""} in this file.`,
      );
    await edit(row)(desk);
    playRange(desk);
  };

// The turns of speech that no saved range covers the half of.
export function proposals() {
  const spans = [
    ...(state.view?.rows ?? []),
    ...state.saving.filter(({ file }) => file === state.file).map(({ draft }) => valuesOf(draft)),
  ];
  const covered = (from, to) =>
    spans.reduce((sum, { start, end }) => sum + Math.max(Math.min(to, end ?? to) - Math.max(from, start), 0), 0);
  return state.speech.turns.filter(([start, end]) => covered(start, end) < (end - start) / 2);
}

export const propose = (direction) => async (desk) => {
  const { work } = desk;
  const find = () => {
    const marked = work.fresh.fields,
      isOnMarked = marked.start <= work.position && work.position <= marked.end;
    if (direction < 0)
      return proposals().findLast(([start]) => start < (isOnMarked ? marked.start : work.position) - TICK);
    return proposals().find(([start, end]) =>
      isOnMarked ? start > marked.start + TICK : (start + end) / 2 > work.position,
    );
  };
  await desk.loaded;
  while (desk.file === state.file && !find() && !state.speech.isDone) {
    tell("Listening for speech…");
    await nextUpdate();
  }
  if (desk.file !== state.file) return;
  if (!find())
    throw new Refusal(`There is no ${direction > 0 ? "later" : "earlier"} speech without a range in this file.`);
  const [start, end] = find(),
    { speaker, text } = work.fresh.fields;
  update(() => {
    if (!text) work.fresh = newDraft(); // marks alone are made again with one key, and would flood the list
    takeUp(work, { row: null, fields: { speaker, start, end: Math.min(end, state.facts.seconds) } });
  });
  tell(text ? "The draft that had a transcript is set aside. B brings it back." : "Proposed by the speech detector.");
  playRange(desk);
};

// Whisper takes seconds, so other keys go on working. Its text never replaces what is typed meanwhile.
export function transcribe({ file, work, media }) {
  const draft = draftOf(work),
    [start, last] = markedSpan(draft),
    before = { ...draft.fields };
  if (state.isTranscribing) return;
  update(() => {
    state.isTranscribing = true;
  });
  tell("Transcribing. The first use loads Whisper, and may download it…");
  media
    .facts()
    .then(({ seconds }) => request("transcribe", { file }, { start, end: Math.min(last, seconds) }))
    .then(({ text }) =>
      update(() => {
        const isCurrent =
          draft === draftOf(work) && ["start", "end", "text"].every((name) => draft.fields[name] === before[name]);
        const made = { row: draft.row, fields: { ...(isCurrent ? draft.fields : before), text } };
        if (!isCurrent) setAside(work, made);
        else if (draft.fields.text) takeUp(work, made);
        else draft.fields.text = text;
        const note = isCurrent
          ? "Check the machine's transcript before you save."
          : "The draft had changed, so the machine's transcript is set aside. B brings it up.";
        state.message = { text: note, isError: false };
      }),
    )
    .catch(report)
    .finally(() =>
      update(() => {
        state.isTranscribing = false;
      }),
    );
}
