// The page's whole state is its address, as in #clips?speaker=01&show=errors&page=2&clip=ID.
const PREFIX = "#clips?";
const controls = [...$("filters").elements];
const DEFAULTS = {
  ...Object.fromEntries(controls.map((control) => [control.name, control.options?.[0].value ?? ""])),
  page: "1",
  clip: "",
};

// A value that its control doesn't offer, as in a link from another report, counts as not given.
function readState() {
  const given = new URLSearchParams(location.hash.startsWith(PREFIX) ? location.hash.slice(PREFIX.length) : "");
  const offered = (name, value) => {
    const options = $("filters").elements[name]?.options;
    return value !== null && (!options || [...options].some((option) => option.value === value));
  };
  return Object.fromEntries(
    Object.entries(DEFAULTS).map(([name, unset]) => [name, offered(name, given.get(name)) ? given.get(name) : unset]),
  );
}

function addressOf(state) {
  return PREFIX + new URLSearchParams(Object.entries(state).filter(([name, value]) => `${value}` !== DEFAULTS[name]));
}

const linkTo = (state, ...children) => h("a", { href: addressOf(state) }, ...children);
