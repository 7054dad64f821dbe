// One file's frames and sound, fetched in blocks. Only the latest blocks are kept.
import { makeQueue, request } from "./api.js";

export const TICK = 0.001; // s; times are rounded to this
export const PEAKS_A_SECOND = 200;
const SOUND_STEP = 0.02; // s; the step where there are no frames, or one lasts longer than LONGEST_FRAME
const LONGEST_FRAME = 1;
const KEPT = { pictures: 60, sound: 40 }; // blocks

export const rounded = (seconds) => Math.round(seconds * 1000) / 1000;

function cached(limit, load) {
  const blocks = new Map();
  return (number) => {
    const block =
      blocks.get(number) ??
      load(number).catch((error) => {
        blocks.delete(number);
        throw error;
      });
    blocks.delete(number);
    blocks.set(number, block);
    if (blocks.size > limit) blocks.delete(blocks.keys().next().value);
    return block;
  };
}

function peaksOf(samples, rate) {
  const width = rate / PEAKS_A_SECOND,
    peaks = new Float32Array(Math.ceil(samples.length / width));
  for (let n = 0; n < samples.length; n++) {
    const bin = Math.floor(n / width);
    peaks[bin] = Math.max(peaks[bin], Math.abs(samples[n]));
  }
  return peaks;
}

export function openMedia(file) {
  const inOrder = makeQueue(); // the server decodes on from the block before
  const facts = cached(1, () => request("facts", { file })).bind(null, 0);
  const pictures = cached(KEPT.pictures, (block) => inOrder(() => request("pictures", { file, block })));
  const sound = cached(KEPT.sound, async (block) => {
    const samples = new Float32Array(await request("sound", { file, block }));
    return { samples, peaks: peaksOf(samples, (await facts()).rate) };
  });

  // The frame that is on screen at a time: its `start`, `end` and picture.
  async function frameAt(time) {
    const { seconds, hasPicture, pictureBlock } = await facts();
    const at = rounded(Math.max(Math.min(time + TICK, seconds - TICK), 0));
    const { frames, next } = hasPicture ? await pictures(Math.floor(at / pictureBlock)) : { frames: [], next: null };
    const place = frames.findLastIndex((frame) => frame.time <= at);
    const [start, end, jpeg] = [
      frames[place]?.time ?? 0,
      frames[place + 1]?.time ?? next ?? seconds,
      frames[place]?.jpeg,
    ];
    if (jpeg && end - start <= LONGEST_FRAME + TICK) return { start, end, jpeg };
    const step = Math.floor(rounded(at / SOUND_STEP)) * SOUND_STEP;
    return { start: Math.max(rounded(step), start), end: Math.min(rounded(step + SOUND_STEP), end), jpeg };
  }

  // The pipeline cuts the frames that start within a range.
  async function firstFrameFrom(time) {
    const frame = await frameAt(time);
    return rounded(time - frame.start) <= TICK ? frame : frameAt(frame.end);
  }

  return { file, facts, sound, frameAt, firstFrameFrom, lastFrameBefore: (time) => frameAt(time - 3 * TICK) };
}
