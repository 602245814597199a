// Numbers, times and calls as a person reads them.
import { compact } from "./json.js";

export const number = (n) => n.toLocaleString("en");
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const moment = (seconds) => new Date(seconds * 1000).toLocaleString();
export const clip = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** Stands for an attachment in a text. Its one group is the media type. */
export const MARKER = /\[(image\/\w+|application\/pdf) run_[0-9a-f]{24}\/[0-9a-f]{16}\]/g;
export const readable = (text) => text.replace(MARKER, "[$1]");

/** Rounded, but never to 0% or 100% unless it is. */
export function percent(share) {
  const rounded = +(share * 100).toFixed(1);
  return `${share > 0 && share < 1 ? Math.min(Math.max(rounded, 0.1), 99.9) : rounded}%`;
}

/** In the currency of the app's prices, which has no name here. */
export const cost = (amount) =>
  amount.toLocaleString(
    "en",
    amount < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 },
  );

export function duration(ms) {
  if (ms >= 1000) return `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 1)} s`;
  return `${ms.toFixed(ms < 1 ? 2 : ms < 100 ? 1 : 0)} ms`;
}

export function relative(seconds) {
  const past = Date.now() / 1000 - seconds;
  const size = Math.abs(past);
  if (size < 60) return past > -5 ? "just now" : "in under a minute";
  const [unit, name] = size < 3570 ? [60, "min"] : size < 172_800 ? [3600, "h"] : [86_400, "d"];
  const amount = `${Math.round(size / unit)} ${name}`;
  return past > 0 ? `${amount} ago` : `in ${amount}`;
}

export function signature({ tool, arguments: given }) {
  const pairs = Object.entries(given ?? {}).map(([name, value]) => `${name}=${compact(value)}`);
  return `${tool}(${pairs.join(", ")})`;
}
