// Playground: typing previews a request's route, and only the button runs it.
import { act, get, keep, kept, post, randomName } from "../lib/api.js";
import { debounced, fill, h } from "../lib/dom.js";
import { link, remember } from "../lib/url.js";
import { routing, scores } from "../parts/calls.js";
import { graph } from "../parts/graph.js";
import { outcome } from "../parts/outcome.js";
import { badge, button, card, muted, note, page, section, steady } from "../parts/widgets.js";

const moves = (...nodes) => nodes.slice(0, -1).map((node, n) => ({ node, next: nodes[n + 1] }));
const newThread = () => keep("thread", `console-${randomName().slice(0, 16)}`);
const TURNS = 20;
/** What is typed and not sent. It may hold a secret, so it is in no URL and no storage. */
let draft = "";

/** The nodes that are certain, and what to say of them. */
function routeOf(found, session) {
  const verdict = (path, text) => h("p", badge(path), " ", text);
  if (found.reply) {
    const { kind, yes, tools, question } = found.reply;
    const does = kind === "value" ? "gives a value to" : yes ? "confirms" : "refuses";
    const said = verdict(
      question,
      `It answers the open question, and ${does} ${tools.join(", ")}.`,
    );
    return [moves("approve", "execute", null), section("Route", said)];
  }
  if (found.menu)
    return [moves("rule_match", "end"), section("Route", verdict("fast", "It shows the menu."))];
  if (found.hit) {
    const caution = !found.allowed
      ? "You may not use this tool, so the call would be denied."
      : !found.read_only && "This tool has side effects.";
    return [
      moves("rule_match", "validate", "execute", null),
      section(
        "Route",
        verdict("fast", "A rule answers, with no model call."),
        routing(found),
        caution && note("warn", caution),
      ),
    ];
  }
  const said = session.has_model
    ? verdict("smart", "No rule matches, so the model decides.")
    : verdict("fallback", "No rule matches, and no model is configured.");
  return [
    moves("rule_match", "inject", "llm_decide", null),
    [
      section("Route", said, routing(found)),
      section("Tools that the model would be offered", scores(found.scores)),
    ],
  ];
}

function previewer(input, session) {
  const body = h("div", { "aria-live": "polite" });
  const draw = (path, ...rest) => fill(body, h("div.canvas", graph(path).element), rest);
  async function update() {
    const text = input.value;
    if (!text.trim()) return draw([], h("p.muted.padded", "Type a request to see its route."));
    const route = await post("console/preview", { input: text, thread: kept("thread") }).then(
      (found) => [
        ...routeOf(found, session),
        found.question_open &&
          h("div.padded", note("info", "This is no answer to the open question.")),
      ],
      (error) => [[], h("div.padded", note("bad", error.message))],
    );
    if (text === input.value) draw(...route);
  }
  return [card("Preview", muted("Nothing runs, and nothing is recorded"), body), update];
}

/** The tab's thread, newest turn first. It is read from the store, so it outlives the page. */
async function conversation(context, changed) {
  const { caller } = context.session;
  const list = h("div", { "aria-live": "polite" });
  const hint = `Requests that you run appear here. They call real tools as ${caller}, on one thread.`;
  let turns = new Map();

  async function turnOf(id) {
    const turn = await outcome(id, context);
    return { ...turn, element: h("section.part", h("h3.said", turn.request), turn.element) };
  }
  // A yes has no run of its own: it changes the turn that asked.
  async function load() {
    const query = { thread: kept("thread"), caller, limit: TURNS };
    const { runs, next } = await get("runs", query);
    const read = async ({ run_id: id }) => {
      await turns.get(id)?.follow();
      return [id, turns.get(id) ?? (await turnOf(id))];
    };
    const found = new Map(await Promise.all(runs.map(read)));
    if (query.thread !== kept("thread")) return;
    turns = found;
    const all = h("a", { href: link(["runs"], { q: `thread:${query.thread}` }) }, "Earlier turns");
    const shown = [...turns.values()].map((turn) => turn.element);
    steady(
      fill(list, shown.length ? shown : h("p.muted.padded", hint), next && h("p.padded", all)),
    );
  }
  const restart = () => {
    newThread();
    return Promise.all([load(), changed()]);
  };
  await load();
  return [card("Real runs", button("New thread", restart), list), load];
}

export default async function playground(context) {
  const { session, query, signal } = context;
  if (!kept("thread")) newThread();
  draft = query.q ?? draft;
  remember({});
  const input = h("textarea", {
    rows: 2,
    value: draft,
    "data-focus": true,
    "aria-label": "Request",
    placeholder: "Type a request, as a user would",
  });
  const [preview, update] = session.operator ? previewer(input, session) : [];
  const changed = () => {
    draft = input.value;
    return update?.();
  };
  async function send() {
    const text = input.value;
    if (!text.trim()) return input.focus();
    await act("runs", { input: text, thread: kept("thread") });
    if (input.value === text) input.value = "";
    await Promise.all([load(), changed()]);
  }
  const run = button("Run for real", send, {
    kind: "primary",
    symbol: "playground",
    title: "Ctrl+Enter",
  });
  input.addEventListener("input", () => (draft = input.value));
  input.addEventListener("input", debounced(changed, signal));
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run.click();
  });
  const [[runs, load], found] = await Promise.all([
    conversation(context, changed),
    session.operator && get("console/examples"),
    update?.(),
  ]);
  const example = (text) => button(text, () => changed((input.value = text)), { kind: "chip" });
  const composer = h(
    "div.card.composer",
    input,
    h("footer", h("div.chips", found?.examples?.map(example)), run),
  );
  return page(
    { title: "Playground" },
    h("div.sheet", composer, preview ? h("div.columns.trial", preview, runs) : runs),
  );
}
