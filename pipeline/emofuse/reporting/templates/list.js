// The list of clips, a page at a time.
const PAGE = 30;
const pageOf = (place) => Math.floor(place / PAGE) + 1;

function chip(name, kind, words, details = "") {
  return h("span", { className: `answer ${kind}` }, h("small", {}, name), h("b", {}, words), details && ` (${details})`);
}

function answerChip(clip, model, state) {
  const answer = answerOf(clip, model);
  const chosen = model === state.model ? " chosen" : "";
  if (!answer) return chip(model, `absent${chosen}`, "absent");
  const details = answer.details.map((value) => (numeric ? `${value > 0 ? "+" : ""}${value}` : `${value}%`));
  return chip(model, (answer.wrong ? "wrong" : "right") + chosen, inWords(answer.given).join("; "), details.join(", "));
}

function summary(clip, state) {
  const role = clip.dev ? "dev" : "training";
  const unscored = clip.label ? `a ${role} clip, not scored` : "not scored; its answer is in unlabelled.csv";
  const notes = [
    clip.speaker && linkTo({ speaker: clip.speaker }, `speaker ${clip.speaker}`),
    clip.doubt && h("span", { className: "flag" }, "doubtful label"),
    !clip.answers && h("span", {}, unscored),
    clip.absent && h("span", {}, `absent: ${clip.absent.join(", ")}`),
    clip.transcribed && h("span", {}, "machine-made transcript"),
  ];
  return [
    h("p", { className: "notes" }, notes),
    clip.text && h("p", { className: "transcript", dir: "auto" }, clip.text),
    h(
      "div",
      { className: "answers" },
      chip("label", "label", clip.label ? inWords(clip.label).join("; ") : "no label"),
      clip.answers ? data.models.map((model) => answerChip(clip, model, state)) : [],
    ),
    ...(clip.problems ?? []).map((number) => h("p", { className: "problem" }, data.problems[number])),
  ];
}

function card(clip, state) {
  const href = addressOf({ ...state, clip: clip.id });
  const face = clip.still && h("img", { src: clip.still, alt: "" });
  return h(
    "li",
    {},
    (face || clip.video || clip.audio) && h("a", { href, className: "play", ariaLabel: `Play ${clip.id}` }, face),
    h("div", {}, h("a", { href, className: "id" }, clip.id), summary(clip, state)),
  );
}

// What the search finds that is not listed, so that a filter never makes a clip seem missing.
function elsewhere(state, { mentions, found, clips }) {
  const [unfiltered, partial] = [found.length - clips.length, mentions.length - found.length];
  const [searchOnly, widened] = [{ search: state.search, within: state.within }, { ...state, within: "all", page: 1 }];
  return [
    state.search && unfiltered > 0 && linkTo(searchOnly, `${counted(unfiltered, "more clip")} outside these filters`),
    partial > 0 && linkTo(widened, `${counted(partial, "other clip")} with this in some field`),
    clips.length < data.clips.length && linkTo({}, "Show all clips"),
  ];
}

function showList(state, selection) {
  const { clips } = selection;
  const pages = Math.ceil(clips.length / PAGE);
  const page = Math.max(Math.min(parseInt(state.page) || 1, pages), 1);
  const count = `${clips.length.toLocaleString("en")} of ${counted(data.clips.length, "clip")}`;
  $("count").replaceChildren(h("b", {}, count), ...elsewhere(state, selection).filter(Boolean));
  $("list").replaceChildren(...clips.slice((page - 1) * PAGE, page * PAGE).map((clip) => card(clip, state)));
  $("pages").hidden = pages < 2;
  $("pages").replaceChildren(
    page > 1 ? linkTo({ ...state, page: page - 1 }, "← Previous") : "",
    h("span", {}, `Page ${page} of ${pages}`),
    page < pages ? linkTo({ ...state, page: page + 1 }, "Next →") : "",
  );
}

if (data.clips.slice(stills.length).some((clip) => clip.video)) {
  $("faces").textContent = `To keep the page small, only the first ${counted(stills.length, "clip")} show a face.`;
}
