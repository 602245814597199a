// Where someone left a list, so that going back finds the same row in the same place.
import { current, link } from "./url.js";

/** By section: the list's URL, the link that was opened, and how far down the window it stood. */
const left = new Map();

const here = () => link(current().path, current().query);

export function noteOpening(anchor) {
  const [href, top] = [anchor.getAttribute("href"), anchor.getBoundingClientRect().top];
  left.set(current().path[0], { url: here(), href, top });
}

/** A section's list, with the search and the page that it was left at. */
export const listOf = (section) => left.get(section)?.url ?? link([section]);

/** The link that was opened from this very list, if any. */
export function opened() {
  const place = left.get(current().path[0]);
  return place?.url === here() ? place : null;
}

/** Marks the row that was opened, and gives its link. */
export function markOpened(within) {
  const href = opened()?.href;
  const anchor = href && within.querySelector(`a.cover[href="${CSS.escape(href)}"]`);
  anchor?.closest("tr").setAttribute("aria-current", "true");
  return anchor;
}

export function returnToOpened(within) {
  const anchor = markOpened(within);
  if (!anchor) return;
  anchor.closest(".content").scrollTop += anchor.getBoundingClientRect().top - opened().top;
  anchor.focus({ preventScroll: true });
}
