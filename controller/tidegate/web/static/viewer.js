// Finds out who looks at the shared page and where they may ask, and shows that under the header.

import { whoIsViewing } from "./api.js";
import { byId, h, show } from "./dom.js";
import { currentHome, likelyHomes, setHome } from "./home.js";
import { homeScreen } from "./lock.js";
import { currentToken, forgetToken } from "./token.js";

let wantsChange = false;
let typed = ""; // the namespace that the viewer has named, until it works

/** Find the viewer's home. Returns null once there is one, or else the screen that asks for it. */
export async function findHome() {
  if (!byId("viewer").hasChildNodes()) show(byId("viewer"), signOutButton()); // in case no answer comes
  const tried = typed;
  const { name, home } = await whoIsViewing([tried, currentHome(), ...likelyHomes()].filter(Boolean));
  showViewer(name, home);
  if (tried && tried === home) keepHome();
  const isSettled = Boolean(home) && !wantsChange && !typed;
  setHome(isSettled ? home : "");
  return isSettled ? null : homeScreen(tried, home);
}

export function changeHome() {
  wantsChange = true;
  setHome("");
}

export function tryHome(namespace) {
  typed = namespace.trim().toLowerCase();
}

export function keepHome() {
  wantsChange = false;
  typed = "";
}

export function forgetViewer() {
  keepHome();
  setHome("");
  show(byId("viewer"));
}

/** Loading the page again drops all that was seen with the token. */
export function signOut() {
  forgetToken(currentToken());
  location.reload();
}

function showViewer(name, home) {
  show(byId("viewer"),
    h("span.who", name ? ["Signed in as ", h("b", name)] : "Signed in"),
    home && h("button.quiet", { "data-action": "changeHome", title: `Now ${home}` }, "Change namespace"),
    signOutButton());
}

/** Only a pasted token is ours to forget. */
function signOutButton() {
  return currentToken() && h("button.quiet", { "data-action": "signOut" }, "Sign out");
}
