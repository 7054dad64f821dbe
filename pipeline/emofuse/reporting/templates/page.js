// Every action changes the address, and the page is drawn from the address.
let listed; // the address of the list on show, which stays as it is while its clips are opened

function render() {
  const state = readState();
  const selection = select(state);
  const list = { ...state, clip: "" };
  for (const control of controls) if (control.value !== state[control.name]) control.value = state[control.name];
  if (listed !== (listed = addressOf(list))) showList(list, selection);
  showViewer(state, selection.clips);
}

// Typing in one field makes a single step of the history.
function go(address, typedIn = "") {
  const same = address === location.hash || (typedIn && history.state?.typedIn === typedIn);
  history[same ? "replaceState" : "pushState"]({ typedIn }, "", address);
  render();
}

// An address that was typed or opened is new to the history. Back and Forward restore their own scrolling.
function arrive() {
  render();
  if (history.state || !location.hash.startsWith(PREFIX)) return;
  history.replaceState({}, "");
  $("clips").scrollIntoView();
}

document.onclick = (event) => {
  const address = event.target.closest("a")?.getAttribute("href");
  if (event.target === $("viewer")) $("viewer").close(); // the backdrop
  if (!address?.startsWith(PREFIX) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(address);
  if (!$("viewer").open) $("clips").scrollIntoView();
};
$("filters").oninput = ({ target }) =>
  go(addressOf({ ...readState(), [target.name]: target.value, page: 1 }), target.options ? "" : target.name);
$("filters").onsubmit = (event) => event.preventDefault();
$("viewer").onclose = () => {
  const state = readState();
  if (!$("viewer").open && data.clips.some(({ id }) => id === state.clip)) go(addressOf({ ...state, clip: "" }));
};
$("viewer").onkeydown = (event) => {
  if (event.target.matches("video, audio, input, button") || event.altKey || event.ctrlKey || event.metaKey) return;
  const media = $("viewer").querySelector("[controls]");
  const action = {
    ArrowLeft: () => $("viewer").querySelector("[rel=prev]")?.click(),
    ArrowRight: () => $("viewer").querySelector("[rel=next]")?.click(),
    " ": () => (media?.paused ? media.play() : media?.pause()),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
};
onpopstate = arrive;
arrive();
