// What the page shows in place of a view, while it lacks a token or a namespace.

import { h } from "./dom.js";
import { empty } from "./parts.js";

export function lockScreen(wasRefused) {
  return h("section.card",
    empty("This page needs its key",
      "Run ", h("code", "tidegate web"), " and open the link that it prints, or paste it here. ",
      "This tab then carries on where it was."),
    h("form.unlock", { "data-action": "tryLink" },
      field("Link or token", "password"),
      h("button", "Unlock"),
      wasRefused && h("p.bad", "That key was not accepted. Each start of tidegate web makes a new one.")));
}

export function signInScreen(wasRefused) {
  return h("section.card",
    empty("Sign in with your Kubernetes token",
      "The page shows what that token may see, and only this tab keeps it. ",
      "For a ServiceAccount, ", h("code", "kubectl create token NAME"), " prints one."),
    h("form.unlock", { "data-action": "tryToken" },
      field("Token", "password"),
      h("button", "Sign in"),
      wasRefused && h("p.bad", { role: "alert" }, "The cluster does not accept that token. It may have expired.")));
}

export function reloadScreen() {
  return h("section.card",
    empty("Your sign-in is no longer accepted",
      "Reload the page to sign in again. If this comes back, the cluster does not accept the token ",
      "that your sign-in gives, so tell whoever runs this page."),
    h("div.unlock", h("button", { "data-action": "reload" }, "Reload")));
}

/** Ask for a namespace. `refused` is the last one that was typed, and `working` one to go back to. */
export function homeScreen(refused, working) {
  const refusal = `You have no rights in namespace “${refused}”. Check its spelling, or ask for access.`;
  return h("section.card",
    empty("Which namespace do you work in?",
      "Name one in which you may see Jobs. This browser remembers it."),
    h("form.unlock", { "data-action": "tryHome" },
      field("Your namespace", "text"),
      h("button", "Continue"),
      refused && h("p.bad", { role: "alert" }, refusal),
      working && h("p", h("button.quiet", { type: "button", "data-action": "keepHome" }, `Go back to ${working}`))));
}

function field(label, type) {
  const untouched = { autocomplete: "off", autocapitalize: "none", spellcheck: "false" };
  return h("input", { name: "entry", type, required: "", "aria-label": label, placeholder: label, ...untouched });
}

/** Return the token in a pasted link, or the text itself if it is no link. */
export function pastedToken(text) {
  const inLink = text.match(/[?&]token=([^&\s]*)/);
  return inLink ? inLink[1] : text.trim();
}
