// The position in the open file, and playing from it. The sound keeps the time, and the picture follows as it can.
import { report } from "./api.js";
import { TICK } from "./media.js";
import { state, update, workOn } from "./state.js";

const LEAD = 0.03; // s between scheduling sound and hearing it
const SOUND_AHEAD = 5,
  PICTURE_AHEAD = 1; // s that are fetched before they are due
const DEVICE_WAIT = 300; // ms
let audio = null;
let playback = null;

// Call within `update`. The waveform turns a page when the position nears its edge.
export function setPosition(file, time) {
  const { facts, window } = state;
  if (file !== state.file || !facts) return void (workOn(file).position = Math.max(time, 0));
  const position = (workOn(file).position = Math.max(Math.min(time, facts.seconds - TICK), 0));
  const share = (position - window.start) / window.seconds;
  const start = share < 0 || share > 0.95 ? position - 0.2 * window.seconds : window.start;
  window.start = Math.max(Math.min(start, facts.seconds - window.seconds), 0);
}

export function moveTo(file, time) {
  if (file === state.file) pause();
  update(() => setPosition(file, time));
}

export function pause() {
  if (!playback) return;
  clearInterval(playback.timer);
  for (const source of playback.sources) source.stop();
  playback = null;
  update(() => {
    state.isPlaying = false;
  });
}

// A machine without a sound device never starts the audio clock.
async function startClock(rate) {
  audio ??= new AudioContext({ sampleRate: rate });
  await Promise.race([audio.resume(), new Promise((resume) => setTimeout(resume, DEVICE_WAIT))]);
  return audio.state === "running" ? () => audio.currentTime : () => performance.now() / 1000;
}

export async function play(media, from, to = Infinity) {
  if (media.file !== state.file) return;
  moveTo(media.file, from);
  const own = (playback = { sources: [], timer: null });
  update(() => {
    state.isPlaying = true;
  });
  try {
    const { seconds, rate, hasSound, soundBlock } = await media.facts();
    let block = Math.floor(from / soundBlock);
    const [clock] = await Promise.all([startClock(rate), hasSound && media.sound(block), media.frameAt(from)]);
    if (playback !== own) return;
    const zero = clock() + LEAD - from,
      end = Math.min(to, seconds);

    const schedule = async (number) => {
      const { samples } = await media.sound(number),
        start = Math.max(number * soundBlock, from, clock() - zero);
      if (playback !== own || !samples.length || start >= end) return;
      const buffer = new AudioBuffer({ length: samples.length, sampleRate: rate });
      buffer.copyToChannel(samples, 0);
      const source = new AudioBufferSourceNode(audio, { buffer });
      source.connect(audio.destination);
      source.start(zero + start, start - number * soundBlock, end - start);
      own.sources = [...own.sources.slice(-1), source];
    };
    let isFetching = false;
    const tick = () => {
      const heard = Math.max(clock() - zero - (audio.outputLatency || 0), from);
      if (heard >= end) return moveTo(media.file, end - 3 * TICK);
      if (hasSound && block * soundBlock < Math.min(heard + SOUND_AHEAD, end)) schedule(block++).catch(report);
      if (!isFetching) {
        isFetching = true;
        fetchAhead(media, heard).then(() => {
          isFetching = false;
        }, report);
      }
      update(() => setPosition(media.file, heard), { store: false });
    };
    own.timer = setInterval(tick, 16);
    tick();
  } catch (error) {
    if (playback === own) pause();
    report(error);
  }
}

async function fetchAhead(media, time) {
  const { pictureBlock } = await media.facts();
  for (let ahead = 0; ahead <= PICTURE_AHEAD; ahead += pictureBlock) await media.frameAt(time + ahead);
}
