// Keeps the picture on the frame at the position. Where decoding is slow, frames are skipped, but never the last.
import { report } from "./api.js";
import { desk } from "./desk.js";
import { state, update } from "./state.js";

const canvas = document.getElementById("picture");
let asked = {};
let isBusy = false;

async function show(own, position) {
  const frame = await own.media.frameAt(position);
  if (frame.jpeg && frame.jpeg !== state.shown?.jpeg) {
    const bytes = Uint8Array.from(atob(frame.jpeg), (character) => character.charCodeAt(0));
    const bitmap = await createImageBitmap(new Blob([bytes], { type: "image/jpeg" }));
    if (own === desk)
      Object.assign(canvas, { width: bitmap.width, height: bitmap.height }).getContext("2d").drawImage(bitmap, 0, 0);
    bitmap.close();
  }
  if (own === desk)
    update(
      () => {
        state.shown = frame;
      },
      { store: false },
    );
}

export function followPosition() {
  if (!desk || (asked.desk === desk && (isBusy || asked.position === desk.work.position))) return;
  const own = (asked = { desk, position: desk.work.position });
  isBusy = true;
  show(own.desk, own.position)
    .catch((error) => own.desk === desk && report(error))
    .finally(() => {
      if (asked !== own) return;
      isBusy = false;
      followPosition();
    });
}
