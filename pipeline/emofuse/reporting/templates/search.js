// Invisible marks, Latin accents, Arabic vowel marks, apostrophes and quotes, and those of Windows read as Latin-1.
const IGNORED = /[\p{Default_Ignorable_Code_Point}\u0300-\u036f\u0640\u064b-\u0652'"`\u02bc\u2018-\u201f\x91-\x94]/gu;
const OUTER_PUNCTUATION = /^\p{P}+(?=\P{P})|(?<=\P{P})\p{P}+$/gu;

// Each script's digits are a run of code points from zero to nine.
function asciiDigit(digit) {
  let below = 0;
  while (/\p{Nd}/u.test(String.fromCodePoint(digit.codePointAt(0) - below - 1))) below++;
  return below % 10;
}

// One spelling for all the ways to type a text.
function fold(text) {
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(IGNORED, "")
    .toUpperCase() // which also makes one of ß and ss, and of Greek's two sigmas
    .normalize("NFC")
    .replaceAll("\u09ce", "\u09a4\u09cd") // Bangla's khanda ta, and its older spelling
    .replaceAll("\u0985\u09be", "\u0986") // Bangla's long a, typed as a short one with a vowel sign
    .replace(/(?![0-9])\p{Nd}/gu, asciiDigit)
    .replace(/\p{Pd}/gu, "-")
    .replace(/\s+/g, " ")
    .trim();
}

// Folded when first searched, which keeps it out of the page's loading.
function searchable(clip) {
  if (!clip.folded) {
    const names = [clip.id, clip.speaker ?? ""].map(fold);
    const rest = [clip.text, clip.video, clip.audio, ...(clip.problems ?? []).map((number) => data.problems[number])];
    // With several corpora, a name starts with its corpus's and a slash.
    clip.names = names.flatMap((name) => [name, name.slice(name.indexOf("/") + 1)]);
    clip.folded = [...names, fold(rest.join(" "))].join(" ");
  }
  return clip;
}

// `named` are the clips whose id or speaker is the whole query. `mentions` have all its words, in any order.
function search(query) {
  const whole = fold(query);
  if (!whole) return { named: [], mentions: data.clips };
  const words = whole.split(" ").map((word) => word.replace(OUTER_PUNCTUATION, ""));
  const mentions = data.clips.filter((clip) => words.every((word) => searchable(clip).folded.includes(word)));
  return { named: mentions.filter((clip) => clip.names.includes(whole)), mentions };
}
