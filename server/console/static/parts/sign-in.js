import { keep } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { field } from "./forms.js";
import { note } from "./widgets.js";

export function signIn(refused, then) {
  if (!refused && document.querySelector(".sign-in")) return;
  const key = h("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    pattern: "[ -~]+",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    keep("key", key.value.trim());
    then();
  };
  const form = h(
    "form.stack",
    { onsubmit },
    h("img", { src: "icon.svg", alt: "" }),
    h("h1", "Sign in to toolrail"),
    field("API key", key, "It is kept in this tab only, until you close it or sign out."),
    refused && note("bad", "The service does not know this key."),
    h("button.button.primary", "Sign in"),
  );
  document.title = "Sign in · toolrail";
  fill(document.body, h("main.sign-in", form));
  key.focus();
}
