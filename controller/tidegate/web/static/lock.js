// What the page shows while it has no token that the server accepts.

import { h } from "./dom.js";
import { empty } from "./parts.js";

export function lockScreen(wasRefused) {
  const field = { name: "key", type: "password", autocomplete: "off", "aria-label": "Link or token" };
  return h("section.card",
    empty("This page needs its key",
      "Run ", h("code", "tidegate web"), " and open the link that it prints, or paste it here. ",
      "This tab then carries on where it was."),
    h("form.unlock",
      h("input", { ...field, placeholder: "Link or token" }),
      h("button", "Unlock"),
      wasRefused && h("p.bad", "That key was not accepted. Each start of tidegate web makes a new one.")));
}

/** Return the token in a pasted link, or the text itself if it is no link. */
export function pastedToken(text) {
  const inLink = text.match(/[?&]token=([^&\s]*)/);
  return inLink ? inLink[1] : text.trim();
}
