// Plays a clip from the corpus's own files, which the page links to but doesn't hold.
const BROWSER_FORMATS = /\.(mp4|m4[av]|mov|3gp|webm|mk[av]|og[gav]|opus|wav|flac|mp3|aac)$/i;
const chosenFiles = []; // from a folder that the reader chose in place of the corpus's

// A path that starts with a drive's letter is not relative.
const onDrive = (path) => /^[a-z]:\//i.test(path);
const fromPage = (path) => (onDrive(path) ? path : `${data.folder}/${path}`);

function urlOf(path) {
  const endsWith = (long, short) => `/${long}`.normalize().endsWith(`/${short}`.normalize());
  const file = chosenFiles.find(({ webkitRelativePath: own }) => endsWith(own, path) || endsWith(path, own));
  if (file) return (file.url ??= URL.createObjectURL(file));
  const url = fromPage(path).split("/").map(encodeURIComponent).join("/");
  return onDrive(fromPage(path)) ? `file:///${url.replace("%3A", ":")}` : url;
}

// Resolves to null if the file is not there or can't be decoded, which browsers don't tell apart.
async function load(tag, path) {
  const element = h(tag, { preload: "auto", playsInline: true, src: urlOf(path) });
  const { type } = await new Promise((resolve) => (element.oncanplay = element.onerror = resolve));
  // A clip's times count from the file's first timestamp, which is where a browser starts.
  return type === "canplay" ? Object.assign(element, { origin: element.currentTime }) : null;
}

// `lead` has the controls and keeps to the clip's span. `follower` is the picture of a sound in another file.
function keepToSpan(clip, lead, follower) {
  const { start = 0, end = Infinity } = clip;
  const time = () => lead.currentTime - lead.origin;
  const follow = () => follower && (follower.currentTime = follower.origin + time());
  let timer;
  function stopAtEnd() {
    clearTimeout(timer);
    if (lead.paused) return;
    if (time() >= end) lead.pause();
    else timer = setTimeout(stopAtEnd, Math.min((1000 * (end - time())) / lead.playbackRate, 250));
  }
  lead.onplay = () => {
    // A browser rewinds a file that has ended to its very start.
    if (time() >= end || (start && time() < 0.05)) lead.currentTime = lead.origin + start;
    follow();
    follower?.play().catch(() => {});
    stopAtEnd();
  };
  lead.onpause = () => follower?.pause();
  lead.onseeked = follow;
  lead.controls = true;
  if (follower) follower.muted = true;
  if (start) lead.currentTime = lead.origin + start;
}

function otherPlayer(clip, path) {
  const { start = 0, end } = clip;
  const span = (start ? ` -ss ${start}` : "") + (end ? ` -t ${+(end - start).toFixed(3)}` : "");
  const command = `ffplay -autoexit${span} '${fromPage(path).replaceAll("'", "'\\''")}'`;
  const file = h("a", { href: urlOf(path), target: "_blank" }, "Open the file");
  return [file, ", or run this in the page's folder: ", h("code", {}, command)];
}

function folderChooser(whenChosen) {
  const input = h("input", { type: "file", webkitdirectory: true });
  input.onchange = () => {
    for (const file of input.files) chosenFiles.push(file);
    whenChosen();
  };
  return h("label", {}, "If you have the corpus elsewhere, choose its folder. Nothing is uploaded. ", input);
}

const note = (...children) => h("p", { className: "flag trouble" }, ...children);

function trouble(clip, path, opened, retry) {
  if (opened) return note("This file has no picture that this browser can play. ", otherPlayer(clip, path));
  if (!BROWSER_FORMATS.test(path)) return note("Browsers can't play this kind of file. ", otherPlayer(clip, path));
  const cause = `The media is not at ${fromPage(path)}, or this browser lacks its codec. `;
  return note(cause, otherPlayer(clip, path), folderChooser(retry));
}

// Only the browsers' own properties tell whether a video's sound is being decoded.
function silenceNote(clip, video) {
  const silence = note("This file has no sound that this browser can play. ", otherPlayer(clip, clip.video));
  video.ontimeupdate = () => (silence.hidden = Boolean(video.mozHasAudio ?? video.webkitAudioDecodedByteCount ?? true));
  video.ontimeupdate();
  return silence;
}

async function play(clip, stage) {
  const show = (...children) => stage.replaceChildren(...children.filter(Boolean));
  const still = clip.still && h("img", { src: clip.still, alt: "The middle frame, as the model saw it" });
  show(still);
  if (!clip.video && !clip.audio) return stage.append(h("p", { className: "note" }, "This clip has no media at hand."));
  const video = clip.video && (await load("video", clip.video));
  const picture = video?.videoWidth ? video : null;
  const soundPath = clip.audio ?? (picture ? null : clip.video);
  const sound = soundPath && (await load("audio", soundPath));
  if (!stage.isConnected) return;
  const retry = () => play(clip, stage);
  show(
    picture ?? still,
    sound,
    clip.video && !picture && trouble(clip, clip.video, video, retry),
    clip.audio && !sound && trouble(clip, clip.audio, null, retry),
    picture && !sound && silenceNote(clip, picture),
  );
  const [lead, follower] = [sound, picture].filter(Boolean);
  if (!lead) return;
  const path = lead === sound ? soundPath : clip.video;
  lead.onerror = () => stage.append(note("This browser could not play it to the end. ", otherPlayer(clip, path)));
  keepToSpan(clip, lead, follower);
  lead.play().catch(() => {}); // a page that was opened on a clip may not start it unasked
}
