// Two runs side by side.
import { h } from "../lib/dom.js";
import { badge, facts, muted, note } from "./widgets.js";

function side(view, lines, sign) {
  if (!view) return h("div.side", muted("No such step"));
  const shown = lines.filter((line) => line[0] === sign || !"+-".includes(line[0]));
  const tagOf = (line) => (line[0] !== sign ? "span" : sign === "-" ? "del" : "ins");
  return h(
    "div.side",
    h("div.name", h("span.index", view.index), h("b", view.node), muted(view.reason)),
    shown.length > 0 &&
      h(
        "pre",
        { tabindex: 0 },
        shown.map((line) => h(tagOf(line), line.replace(/^[-+ ]/, ""))),
      ),
  );
}

function row({ before, after, same, diff }) {
  const lines = diff.split("\n").filter(Boolean);
  return h(
    "div.pair",
    { class: same ? "same" : "differs" },
    side(before, lines, "-"),
    side(after, lines, "+"),
  );
}

/** Says that a verdict is about other code than the one on disk. */
export function staleNote(stale = []) {
  if (!stale.length) return null;
  return note(
    "warn",
    h("b", "The files on disk are not the ones loaded, so this says nothing about them."),
    h(
      "ul",
      stale.map((each) => h("li", each)),
    ),
    "Code loads when the service starts, and rules as soon as they are valid.",
  );
}

function ending(compared, before) {
  const change = (name) =>
    compared[name] !== before[name] && [
      muted(before[name] || "(none)"),
      muted(" → "),
      h("b", compared[name] || "(none)"),
    ];
  const ends = [
    ["Status", change("status")],
    ["Answer", change("answer")],
  ];
  const changed = compared.changed.map((what) => [" ", badge(what, "warn")]);
  if (!changed.length && !ends.some(([, differs]) => differs)) return " It ends as before.";
  return [changed.length > 0 && [" In the end, these changed:", changed], facts("rows", ends)];
}

/** `before` is the first of the two runs, and `titles` head the two sides. */
export function comparison(compared, before, titles) {
  const stale = staleNote(compared.stale);
  // Green is for a replay, which checks the code. A fork that is the same has only copied.
  const tone = stale || compared.fork_id || compared.notes.length ? "info" : "good";
  const verdict = compared.same
    ? note(tone, h("b", "Same."), " Every step decided as it did before.")
    : note("warn", h("b", `Differs from step ${compared.step}.`), ending(compared, before));
  return [
    stale,
    verdict,
    compared.notes.map((text) => note("info", text)),
    h(
      "section.card.comparison",
      h(
        "div.pair.titles",
        titles.map((title) => h("h2.side", title)),
      ),
      compared.rows.map(row),
    ),
  ];
}
