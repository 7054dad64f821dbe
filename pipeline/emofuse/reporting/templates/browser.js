"use strict";
const PAGE = 30;
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
let matches = [];

// Every value goes in as text, never as markup.
function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

// A label or an answer is a list of class numbers, or of each target's value.
function inWords(values) {
  if (!data.numeric) return values.map((number) => data.outputs[number]).join("\n") || "none";
  return values.map((value, target) => (values.length > 1 ? `${data.outputs[target]} ${value}` : value)).join("\n");
}

function addClip(clip) {
  const row = add($("clips").tBodies[0], "tr");
  const about = add(row, "td");
  if (clip.strip) Object.assign(add(about, "img"), { src: "data:image/jpeg;base64," + clip.strip, alt: "Frames" });
  add(about, "div", clip.text).dir = "auto";
  add(about, "small", clip.speaker ? `${clip.id}, speaker ${clip.speaker}` : clip.id);
  add(add(row, "td"), "b", inWords(clip.label));
  for (const [answer, details, wrong] of clip.answers) {
    const shown = details.map((value) => (data.numeric ? `${value > 0 ? "+" : ""}${value}` : `${value}%`));
    add(add(row, "td", inWords(answer), wrong ? "wrong" : "right"), "small", shown.join(", "));
  }
  const attention = add(row, "td");
  clip.attention.forEach((weights, pair) => {
    if (!weights.some(Boolean)) return;
    const line = add(attention, "div", "", "pair");
    add(line, "span", data.pairs[pair].replace(">", " → "));
    line.title = weights.map((weight) => `${weight}%`).join(" ");
    for (const weight of weights) add(line, "i").style.opacity = Math.min(0.05 + weight / 50, 1);
  });
}

function showMore() {
  const shown = $("clips").tBodies[0].rows.length;
  matches.slice(shown, shown + PAGE).forEach(addClip);
  $("more").hidden = shown + PAGE >= matches.length;
}

function filter() {
  const [model, label, answer] = ["model", "label", "answer"].map((id) => Number($(id).value));
  const [errorsOnly, search] = [$("wrong").checked, $("search").value.toLowerCase()];
  matches = data.clips.filter((clip) => {
    const [said, , wrong] = clip.answers[model];
    if ((label >= 0 && !clip.label.includes(label)) || (answer >= 0 && !said.includes(answer))) return false;
    if (errorsOnly && !wrong) return false;
    return !search || `${clip.id} ${clip.speaker} ${clip.text}`.toLowerCase().includes(search);
  });
  const part = data.clips.length < data.scored ? " that this page holds" : "";
  $("count").textContent = `${matches.length} of ${data.clips.length} clips${part}.`;
  $("clips").tBodies[0].replaceChildren();
  showMore();
}

data.models.forEach((name, number) => $("model").add(new Option(name, number)));
for (const id of ["label", "answer"]) {
  ["any", ...data.outputs].forEach((name, number) => $(id).add(new Option(name, number - 1)));
}
const head = add($("clips").tHead, "tr");
for (const title of ["clip", "label", ...data.models, data.pairs.length ? "attention" : ""]) add(head, "th", title);
for (const cell of document.querySelectorAll(".matrix button")) {
  cell.onclick = () => {
    $("model").value = cell.closest("table").dataset.model;
    $("label").value = cell.dataset.label;
    $("answer").value = cell.dataset.answer;
    $("wrong").checked = false;
    $("search").value = "";
    filter();
    $("errors").scrollIntoView();
  };
}
$("filters").oninput = filter;
$("filters").onsubmit = (event) => event.preventDefault();
$("more").onclick = showMore;
filter();
