// The waveform around the position, with saved, proposed and marked ranges on it, and below it the whole file.
import { report } from "./api.js";
import { desk, run } from "./desk.js";
import { edit, proposals, setFields } from "./drafts.js";
import { clock, colour } from "./format.js";
import { PEAKS_A_SECOND, rounded } from "./media.js";
import { moveTo } from "./player.js";
import { draftOf, state, valuesOf } from "./state.js";

const AXIS = 15,
  BAND = 15; // px for the times at the bottom, and for the ranges' names at the top
const GRIP = 6; // px within which a drag takes hold of a mark, and below which it is a click
const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60];
const waveform = document.getElementById("waveform"),
  overview = document.getElementById("overview");
let sound = { desk: null, first: 0, last: 0, peaks: [] }; // of the blocks in view
let proposed = { inputs: [], turns: [] };

const css = (name) => getComputedStyle(document.body).getPropertyValue(name);
const whole = () => ({ start: 0, seconds: state.facts.seconds || 1 });
const visible = () => ({ start: state.window.start, seconds: Math.min(state.window.seconds, whole().seconds) });

// A cleared canvas in CSS pixels, on which `x` places a time and `fill` paints a span.
function surface(canvas, { start, seconds }) {
  const width = canvas.clientWidth,
    height = canvas.clientHeight,
    pen = canvas.getContext("2d");
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  const x = (time) => ((time - start) / seconds) * width;
  const fill = (style, from, to, top = 0, tall = height, least = 1) => {
    pen.fillStyle = style;
    pen.fillRect(Math.min(x(from), width - least), top, Math.max(x(to ?? whole().seconds) - x(from), least), tall);
  };
  return { pen, width, height, x, fill };
}

function fetchSound({ start, seconds }) {
  const { soundBlock, hasSound } = state.facts;
  const first = Math.floor(start / soundBlock),
    last = Math.ceil((start + seconds) / soundBlock);
  if (!hasSound || (sound.desk === desk && sound.first === first && sound.last === last)) return;
  const own = (sound = { desk, first, last, peaks: [] });
  (async () => {
    for (let block = first; block < last && sound === own; block++) {
      own.peaks[block - first] = (await own.desk.media.sound(block)).peaks;
      drawTimeline();
    }
  })().catch((error) => own.desk === desk && report(error));
}

function drawSound({ pen, width, height }, { start, seconds }) {
  if (sound.desk !== desk) return;
  const perBlock = state.facts.soundBlock * PEAKS_A_SECOND,
    binAt = (x) => Math.floor((start + (x / width) * seconds) * PEAKS_A_SECOND);
  const columns = Array.from({ length: width }, (_, x) => {
    let peak = 0;
    for (let bin = binAt(x); bin <= binAt(x + 1); bin++)
      peak = Math.max(peak, sound.peaks[Math.floor(bin / perBlock) - sound.first]?.[bin % perBlock] ?? 0);
    return peak;
  });
  const room = (height - AXIS - BAND) / 2,
    scale = room / Math.max(0.02, ...columns);
  pen.fillStyle = css("--wave");
  columns.forEach((peak, x) => pen.fillRect(x, BAND + room - peak * scale - 0.5, 1, 2 * peak * scale + 1));
}

function drawWaveform() {
  const part = visible(),
    canvas = surface(waveform, part),
    { pen, width, height, x, fill } = canvas,
    tall = height - AXIS;
  const isInView = (start, end) => start < part.start + part.seconds && (end ?? Infinity) > part.start;
  const name = (text, start, end, style) => {
    const left = Math.max(x(start), 0) + 4;
    pen.fillStyle = style;
    if (left + pen.measureText(text).width < x(end ?? Infinity)) pen.fillText(text, left, BAND - 4);
  };
  for (const { start, end, label } of (state.view?.rows ?? []).filter((row) => isInView(row.start, row.end))) {
    fill(colour(label, 0.28), start, end, 0, tall);
    fill(colour(label), start, start, 0, tall);
    name(label, start, end, css("--ink"));
  }
  pen.setLineDash([3, 3]);
  pen.strokeStyle = css("--quiet");
  for (const [start, end] of proposed.turns.filter((turn) => isInView(...turn))) {
    pen.strokeRect(Math.round(x(start)) + 0.5, 0.5, Math.round(x(end) - x(start)), tall - 1);
  }
  drawSound(canvas, part);
  const { start, end } = valuesOf(draftOf(desk.work));
  if (start !== null && end > start) fill(`${css("--draft")}30`, start, end, 0, tall);
  for (const time of [start, end]) if (time !== null && x(time) <= width) fill(css("--draft"), time, time, 0, tall, 2);
  const step = TICK_SECONDS.find((seconds) => (seconds / part.seconds) * width > 70) ?? TICK_SECONDS.at(-1);
  for (let tick = Math.ceil(part.start / step); x(tick * step) < width - 30; tick++) {
    fill(css("--quiet"), tick * step, tick * step, tall, 5);
    pen.fillText(clock(tick * step, step < 1 ? 1 : 0), x(tick * step) + 3, height - 3);
  }
  fill(css("--playhead"), desk.work.position, desk.work.position, 0, height, 2);
}

function drawOverview() {
  const { height, fill } = surface(overview, whole()),
    { start, seconds } = visible();
  fill(css("--line"), start, start + seconds, 0, height, 4);
  for (const [from, to] of proposed.turns) fill(css("--quiet"), from, to, height / 2 - 1, 2, 0.5);
  for (const row of state.view?.rows ?? []) fill(colour(row.label), row.start, row.end, 2, height - 4);
  fill(css("--playhead"), desk.work.position, desk.work.position, 0, height, 2);
}

let isDue = false;
export function drawTimeline() {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    if (!state.facts) return [waveform, overview].forEach((canvas) => surface(canvas, { start: 0, seconds: 1 }));
    const inputs = [state.view, state.speech, state.saving];
    if (inputs.some((input, place) => input !== proposed.inputs[place])) proposed = { inputs, turns: proposals() };
    fetchSound(visible());
    drawWaveform();
    drawOverview();
  });
}

function timeAt(event, canvas, { start, seconds }) {
  const { left, width } = canvas.getBoundingClientRect();
  return rounded(start + Math.min(Math.max((event.clientX - left) / width, 0), 1) * seconds);
}

// Calls `move` as the pointer is dragged, and `release` when it is let go.
function onDrag(canvas, begin) {
  canvas.onpointerdown = (down) => {
    if (!state.facts || down.button) return;
    const { move, release } = begin(down);
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = move;
    canvas.onpointerup = release;
    canvas.onlostpointercapture = () => {
      canvas.onpointermove = canvas.onpointerup = null;
    };
  };
}

onDrag(overview, () => {
  const go = (event) => state.facts && moveTo(desk.file, timeAt(event, overview, whole()));
  return { move: go, release: go };
});

onDrag(waveform, (down) => {
  const { file, work } = desk,
    part = visible(),
    first = timeAt(down, waveform, part),
    { start, end } = valuesOf(draftOf(work));
  const holds = (time) => time !== null && (Math.abs(time - first) / part.seconds) * waveform.clientWidth < GRIP;
  const anchor = (holds(start) ? end : holds(end) ? start : null) ?? first;
  let isDrag = false;
  return {
    move(event) {
      const time = timeAt(event, waveform, part);
      isDrag ||= Math.abs(event.clientX - down.clientX) >= GRIP;
      if (isDrag) setFields(work, { start: Math.min(anchor, time), end: Math.max(anchor, time) });
    },
    release(event) {
      const time = timeAt(event, waveform, part);
      if (!isDrag) return moveTo(file, time);
      run(async ({ media }) =>
        moveTo(file, (await (time < anchor ? media.firstFrameFrom(time) : media.lastFrameBefore(time))).start),
      );
    },
  };
});

waveform.ondblclick = (event) => {
  const time = state.facts && timeAt(event, waveform, visible());
  const row = state.view?.rows.findLast(({ start, end }) => start <= time && time < (end ?? Infinity));
  if (row) run(edit(row));
};
new ResizeObserver(drawTimeline).observe(waveform);
matchMedia("(prefers-color-scheme: dark)").onchange = drawTimeline;
