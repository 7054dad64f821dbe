// The clips that clip_list.py wrote, and which of them a state of the page selects.
const data = JSON.parse($("data").textContent);
const stills = JSON.parse($("stills").textContent);
const numeric = data.task === "regression";
stills.forEach((still, place) => (data.clips[place].still = still && `data:image/webp;base64,${still}`));

// A label or an answer is a list of class numbers, or of each target's value.
function inWords(values) {
  if (!numeric) return values.length ? values.map((number) => data.outputs[number]) : ["none"];
  return values.map((value, target) => (values.length > 1 ? `${data.outputs[target]} ${value}` : `${value}`));
}

// A model's answer is null where its input is absent, and undefined for a clip that was not scored.
function answerOf(clip, model) {
  const answer = clip.answers?.[data.models.indexOf(model)];
  return answer && { given: answer[0], details: answer[1], wrong: Boolean(answer[2]) };
}

// `wanted` is a class or, for numbers, one value or a range such as "1 to 2.5".
function holds(values, wanted, target) {
  if (!wanted || !values) return !wanted;
  if (!numeric) return inWords(values).includes(wanted);
  const [low, high = low] = wanted.split("to").map(parseFloat);
  const value = values[data.outputs.indexOf(target)];
  return low <= value && value <= high;
}

// Whether one set of classes has a class that the other lacks: the wanted one, or else any.
const exceeds = (one, other, wanted) =>
  one.some((number) => !other.includes(number) && (!wanted || data.outputs[number] === wanted));

const SHOWN = {
  "": () => true,
  errors: (clip, answer) => answer?.wrong,
  right: (clip, answer) => answer && !answer.wrong,
  missed: (clip, answer, state) => answer && exceeds(clip.label, answer.given, state.label),
  added: (clip, answer, state) => answer && exceeds(answer.given, clip.label, state.answer),
  doubtful: (clip) => clip.doubt,
  absent: (clip, answer) => answer === null,
  scored: (clip) => clip.answers,
  unlabelled: (clip) => !clip.label,
};

function filtered(clips, state) {
  const group = data.groups.indexOf(state.group);
  const kept = clips.filter((clip) => {
    const answer = answerOf(clip, state.model);
    return (
      SHOWN[state.show](clip, answer, state) &&
      holds(clip.label, state.label, state.target) &&
      holds(answer?.given, state.answer, state.target) &&
      (!state.speaker || clip.speaker === state.speaker) &&
      (!state.group || clip.groups?.includes(group))
    );
  });
  return state.show === "doubtful" ? kept.sort((one, other) => one.doubt - other.doubt) : kept;
}

// `mentions` are all clips that the search finds anywhere, and `found` those that it stands for.
function select(state) {
  const { named, mentions } = search(state.search);
  const found = named.length && state.within !== "all" ? named : mentions;
  return { mentions, found, clips: filtered(found, state) };
}
