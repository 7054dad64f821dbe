// Commands that change the manifest. Each goes on this tab's own undo list.
import { Refusal, report, request } from "./api.js";
import { inOrder, refresh } from "./desk.js";
import { markedSpan, setAside, takeUp } from "./drafts.js";
import { describe } from "./format.js";
import { draftOf, hasContent, newDraft, state, tell, update, valuesOf } from "./state.js";

const MOST_UNDOS = 1000;

// Runs after the changes before it. `task` returns what to tell.
function write(task, failure) {
  inOrder(async () => {
    try {
      tell(await task());
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      report(new Refusal(`${failure(error)} ${error.message}`));
    }
  });
}

// Ends once the list shows the manifest as it then is, whether or not the change was made.
const post = (path, file, body) => request(path, { file }, body).finally(refresh);

async function send(path, file, body, what) {
  const { change, unknownSpeakers } = await post(path, file, body);
  const isSame = JSON.stringify(change.before) === JSON.stringify(change.after);
  if (!isSame)
    update(() => Object.assign(state, { undo: [...state.undo, { file, change, what }].slice(-MOST_UNDOS), redo: [] }));
  return unknownSpeakers
    ? ` Other rows name a speaker, so ${unknownSpeakers} without one now ${unknownSpeakers > 1 ? "say" : "says"} “unknown”.`
    : "";
}

// The editor is free for the next range at once. The draft stays aside until the manifest has it.
export const save =
  (label) =>
  ({ file, work }) => {
    const draft = draftOf(work),
      pending = { file, draft },
      name = describe({ ...valuesOf(draft), label });
    markedSpan(draft);
    update(() => {
      Object.assign(work, work.edit ? { edit: null } : { fresh: newDraft(draft.fields.speaker) });
      setAside(work, draft);
      state.saving = [...state.saving, pending];
    });
    const settle = (change) =>
      update(() => {
        state.saving = state.saving.filter((other) => other !== pending);
        change();
      });
    write(
      async () => {
        const body = { before: draft.row?.cells, fields: { ...draft.fields, label } };
        const note = await send("save", file, body, `${draft.row ? "editing" : "saving"} ${name}`);
        settle(() => {
          work.aside = work.aside.filter((other) => other !== draft);
        });
        return `Saved ${name}.${note}`;
      },
      (error) => {
        settle(() => {
          if (error.isConflict && draft.row && state.view?.file === file) rebase(draft);
          if (!work.edit && (draft.row || !hasContent(work.fresh))) takeUp(work, draft);
        });
        return "Not saved; the draft is kept.";
      },
    );
  };

// The user has now been told of the other change, so saving again goes over it. A row that is gone becomes a new one.
function rebase(draft) {
  const { start, end, speaker, text } = valuesOf(draft),
    row = state.view.rows.find(({ id }) => id === draft.row.id);
  Object.assign(
    draft,
    row ? { row } : { row: null, fields: { start, end: end ?? state.facts?.seconds, speaker, text } },
  );
}

export const remove =
  (row) =>
  ({ file, work }) => {
    if (work.edit?.row.id === row.id)
      update(() => {
        setAside(work, work.edit);
        work.edit = null;
      });
    write(
      async () => {
        const note = await send("delete", file, { before: row.cells }, `deleting ${describe(row)}`);
        return `Deleted ${describe(row)}. Z undoes it.${note}`;
      },
      () => "Not deleted.",
    );
  };

// The drafts that are set aside, then the rows that have left the manifest. The latest of each come first.
export function bin(work) {
  const drafts = work.aside.filter((draft) => !state.saving.some((pending) => pending.draft === draft));
  return [...drafts.map((draft) => ({ ...valuesOf(draft), label: "", draft })), ...(state.view?.deleted ?? [])];
}

export const restore =
  (item) =>
  ({ file, work }) => {
    if (item.draft) {
      update(() => takeUp(work, item.draft));
      return tell("The draft is back. Choosing a class saves it.");
    }
    write(
      async () => `Restored ${describe(item)}.${await send("apply", file, item.change, `restoring ${describe(item)}`)}`,
      () => "Not restored.",
    );
  };

// A step that others have overtaken is dropped, or it would block all before it. One that the disk refused stays.
const travel = (from, to, verb) => () =>
  write(
    async () => {
      const step = state[from].at(-1);
      if (!step) return `Nothing to ${from} in this tab.`;
      const { before, after, place } = step.change;
      const { change } = await post("apply", step.file, { before: after, after: before, place });
      update(() => {
        state[from].pop();
        state[to].push({ ...step, change });
      });
      return `${verb} ${step.what}${step.file === state.file ? "" : ` in ${step.file}`}.`;
    },
    (error) => {
      const { what } = state[from].at(-1);
      if (error.isConflict) update(() => state[from].pop());
      return `Can't ${from} ${what}.`;
    },
  );

export const undo = travel("undo", "redo", "Undid");
export const redo = travel("redo", "undo", "Redid");
