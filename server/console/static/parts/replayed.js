// What came of replaying many runs: those of a search, or of a thread.
import { count, number } from "../lib/format.js";
import { textBlock } from "./code.js";
import { staleNote } from "./comparison.js";
import { dialog } from "./forms.js";
import { disclosure, facts, muted, note, paged, runLink } from "./widgets.js";

function verdictOn({ runs, same, forks, stale }) {
  const leftOut =
    forks > 0 &&
    ` ${count(forks, "fork")} left out: a fork is compared with its parent, on its own page.`;
  if (!runs) return note("info", "Nothing was replayed.", leftOut || " No request matches.");
  return note(
    same < runs ? "warn" : stale.length ? "info" : "good",
    `${number(same)} of ${count(runs, "run")} replayed as the same. No tool or model was called.`,
    leftOut,
  );
}

export function showReplayed(summary) {
  const item = (each) =>
    disclosure([runLink(each.run_id), muted(` step ${each.step}, ${each.node}`)], () =>
      textBlock(each.diff),
    );
  dialog("Replayed on the loaded app", [
    staleNote(summary.stale),
    verdictOn(summary),
    facts(
      "figures",
      Object.entries(summary.changed)
        .filter(([, n]) => n)
        .map(([what, n]) => [`Changed ${what}`, n]),
    ),
    paged(summary.differing, (some) => some.map(item), 20),
  ]);
}
