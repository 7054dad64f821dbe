// From keys and clicks to commands. A held key, a double click, or a word typed outside a box changes no row.
import { COMMANDS, perform } from "./commands.js";
import { desk, openFile } from "./desk.js";
import { setFields } from "./drafts.js";
import { tell } from "./state.js";

const WORD_PAUSE = 800; // ms without a key that end a word
const ALONE = 250; // ms that a guarded letter waits for another letter
const BY_KEY = new Map(Object.values(COMMANDS).flatMap((command) => command.keys.map((key) => [key, command])));
const word = { lastTime: -Infinity, lastKey: "", isStray: false, held: null };

// Latin letters go by what they type. Digits and other scripts' letters go by position, so Bangla layouts work too.
function nameOf(event) {
  const [, digit, letter] = event.code.match(/^(?:Digit|Numpad)(\d)$|^Key(\w)$/) ?? [];
  const isLatin = /^[ -~]$/.test(event.key);
  const key = event.code === "Space" ? "Space" : (digit ?? (isLatin ? event.key.toUpperCase() : (letter ?? event.key)));
  return `${event.ctrlKey || event.metaKey ? "Ctrl+" : ""}${event.shiftKey ? "Shift+" : ""}${key}`;
}

function release() {
  const { held } = word;
  word.held = null;
  clearTimeout(held?.timer);
  return held?.command;
}

function performHeld() {
  const command = release();
  if (command) perform(command);
}

// A word shows itself by a letter that is no command, or by a guarded letter beside an unguarded one.
function isTyping(event, key, command) {
  const isLetter = (name) => /^(Shift\+)?[A-Z]$/.test(name),
    isRecent = event.timeStamp - word.lastTime < WORD_PAUSE;
  const isCharacter = [...event.key].length === 1 && !key.startsWith("Ctrl+");
  const followsLetter = isRecent && isLetter(word.lastKey) && !BY_KEY.get(word.lastKey)?.guarded;
  const isStray = isLetter(key) && (!command || (command.guarded ? followsLetter : word.held));
  word.isStray = Boolean(isStray || (word.isStray && isRecent && isCharacter));
  Object.assign(word, { lastTime: event.timeStamp, lastKey: key });
  return word.isStray;
}

function onKey(event) {
  if (event.isComposing || event.altKey || ["Shift", "Control", "Meta"].includes(event.key)) return;
  const key = nameOf(event),
    command = BY_KEY.get(key),
    { target } = event;
  if (target.matches("textarea, input, select")) {
    word.lastKey = "";
    if (key !== "Enter" && key !== "Escape") return;
    if (target.matches("textarea")) event.preventDefault();
    target.blur();
    if (key === "Enter") return;
  }
  if (target.matches("button, summary") && (key === "Enter" || key === "Space"))
    return event.repeat && event.preventDefault();
  if (command) event.preventDefault();
  if (event.repeat && !command?.repeats) return;
  if (isTyping(event, key, command)) {
    release();
    return tell("Typing outside a box does nothing. Press T for the transcript, or S for the speaker.", true);
  }
  performHeld();
  if (command?.guarded && key.length === 1) word.held = { command, timer: setTimeout(performHeld, ALONE) };
  else if (command) perform(command);
}

export function listen() {
  document.addEventListener("keydown", onKey);
  // A clicked button takes no focus, or Enter and Space would press it again.
  document.addEventListener("mousedown", (event) => {
    performHeld();
    if (!event.target.closest("button, summary")) return;
    event.preventDefault();
    document.activeElement.blur();
  });
  // By a second click, another row may have moved under the pointer.
  document.addEventListener(
    "click",
    (event) => {
      const button = event.target.closest("button");
      if (event.detail > 1 && button && !COMMANDS[button.dataset.command]?.repeats) event.stopPropagation();
    },
    { capture: true },
  );
  for (const button of document.querySelectorAll("[data-command]"))
    button.onclick = () => perform(COMMANDS[button.dataset.command]);
  for (const box of document.querySelectorAll("#text, #speaker"))
    box.oninput = () => setFields(desk.work, { [box.id]: box.value });
  document.getElementById("file").onchange = ({ target }) => {
    target.blur();
    openFile(target.value);
  };
}
