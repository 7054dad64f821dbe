// Times, ranges and classes as the page shows them.
import { state } from "./state.js";

export function clock(seconds, decimals = 3) {
  const total = Number(seconds.toFixed(decimals)),
    minutes = Math.floor(total / 60);
  const rest = (total - 60 * minutes).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return minutes < 60
    ? `${minutes}:${rest}`
    : `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

export const span = ({ start, end }, open = "end") =>
  `${start === null ? "…" : clock(start)}–${end === null ? open : clock(end)}`;
export const describe = (row) => span(row) + (row.label ? ` (${row.label})` : "");

const HUES = [0, 275, 45, 210, 130, 320, 180, 25, 80, 245];

// Past ten classes the hues repeat, darker.
export function colour(label, opacity = 1) {
  const place = state.classes.findIndex(({ name }) => name === label);
  return place < 0
    ? `hsl(0 0% 50% / ${opacity})`
    : `hsl(${HUES[place % HUES.length]} 70% ${place < HUES.length ? 52 : 32}% / ${opacity})`;
}
