// The dialog in which one clip is judged.
function probabilities(clip) {
  if (numeric) {
    const { given } = answerOf(clip, "fusion");
    const intervals = inWords(given).map((words, target) => `${words} ± ${clip.margins[target]}`);
    return [h("h3", {}, "Fusion's interval"), h("p", {}, intervals.join("; "))];
  }
  const rows = clip.likeliest.flatMap((number, place) => [
    h("span", {}, data.outputs[number]),
    h("span", { className: "track" }, h("i", { style: `width:${clip.percents[place]}%` })),
    h("span", {}, `${clip.percents[place]}%`),
  ]);
  return [h("h3", {}, "Fusion's probabilities"), h("div", { className: "probabilities" }, rows)];
}

// A modality that is absent, or has a single step, gives weights that are all alike and tell nothing.
function attention(clip) {
  const rows = data.pairs.flatMap((pair, place) => {
    const weights = clip.attention[place];
    if (pair.split(">").some((modality) => clip.absent?.includes(modality)) || new Set(weights).size === 1) return [];
    const cells = weights.map((weight) => h("span", { style: `--share:${Math.min(2 * weight, 100)}%` }, `${weight}`));
    return [h("span", {}, pair.replace(">", " → ")), ...cells];
  });
  if (!rows.length) return [];
  const meaning = "How much the first modality attended to each fifth of the second, in percent.";
  return [h("h3", {}, "The network's attention"), h("small", {}, meaning), h("div", { className: "attention" }, rows)];
}

function whereFrom(clip) {
  const span = clip.start || clip.end ? `, from ${clip.start ?? 0} s${clip.end ? ` to ${clip.end} s` : ""}` : "";
  const files = [clip.video, clip.audio].filter(Boolean).join(" and ");
  const groups = (clip.groups ?? []).map((number) => data.groups[number]);
  return [
    files && h("p", { className: "note" }, files + span),
    h("p", { className: "groups" }, groups.map((group) => linkTo({ group }, group))),
  ];
}

function showViewer(state, clips) {
  const [dialog, clip] = [$("viewer"), data.clips.find(({ id }) => id === state.clip)];
  if (!clip) {
    dialog.replaceChildren();
    return dialog.close();
  }
  const place = clips.indexOf(clip);
  const addressAt = (to) => addressOf({ ...state, page: pageOf(to), clip: clips[to].id });
  const step = (rel, words, to) => place >= 0 && clips[to] && h("a", { rel, href: addressAt(to) }, words);
  const stage = h("div", { className: "stage", hidden: !data.folder });
  const header = h(
    "header",
    {},
    h("h2", { id: "viewer-title", tabIndex: -1 }, clip.id),
    place >= 0 && h("small", {}, `${place + 1} of ${clips.length}`),
    step("prev", "← Previous", place - 1),
    step("next", "Next →", place + 1),
    h("button", { onclick: () => dialog.close() }, "Close"),
  );
  const scores = answerOf(clip, "fusion") ? [...probabilities(clip), ...attention(clip)] : [];
  const about = h("div", { className: "about" }, summary(clip, state), scores, whereFrom(clip));
  dialog.replaceChildren(header, stage, about);
  if (!dialog.open) dialog.showModal();
  $("viewer-title").focus();
  if (data.folder) play(clip, stage);
}
