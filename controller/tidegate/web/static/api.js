// Asks the server. No request waits for ever, since a suspended server neither answers nor refuses.

import { currentHome } from "./home.js";
import { currentToken, forgetToken, tokenAccepted } from "./token.js";

const STATE_TIMEOUT = 15_000; // the server answers within 5 s even if it has no news
const VIEW_TIMEOUT = 60_000; // a large cluster takes some seconds to work out
const REFUSALS = [400, 403, 404, 500]; // asking again would get the same
const NO_TOKEN = 'Bearer realm="tidegate"'; // the shared server's challenge if no token has reached it

class HttpError extends Error {
  constructor(response, message) {
    super(message);
    // Only a proxy redirects, to its sign-in.
    this.status = response.type === "opaqueredirect" ? 401 : response.status;
    this.lacksToken = response.headers.get("WWW-Authenticate") === NO_TOKEN;
    this.isPlainText = Boolean(response.headers.get("Content-Type")?.startsWith("text/plain"));
  }
}

async function get(path, query, timeout, controller = new AbortController()) {
  const token = currentToken();
  const options = { headers: headersWith(token), redirect: "manual", signal: controller.signal };
  const timer = setTimeout(() => controller.abort(), timeout);
  try {
    const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, options);
    if (response.status === 401) {
      forgetToken(token);
      if (currentToken() !== token) return await get(path, query, timeout, controller);
    }
    if (!response.ok) throw new HttpError(response, await response.text());
    tokenAccepted(token);
    return await response.json();
  } finally {
    clearTimeout(timer);
  }
}

function headersWith(token) {
  const headers = { Accept: "application/json" }; // so that a proxy answers 401, and not with its sign-in page
  if (token) headers.Authorization = `Bearer ${token}`;
  if (currentHome()) headers["Tidegate-Namespace"] = currentHome();
  return headers;
}

/** Return the name of the shared page's viewer and, as `home`, the first namespace in which they may ask. */
export function whoIsViewing(namespaces) {
  return get("viewer", { try: namespaces.join(",") }, STATE_TIMEOUT);
}

/** Wait for a version other than the one seen, and return what surrounds every view. */
export function nextState(seen, controller) {
  return get("state", { seen }, STATE_TIMEOUT, controller);
}

/** Make a function that asks the server and draws the answer. A new question cancels the one under way. */
export function asker(draw) {
  let asking = null;
  let again = false; // the same question came up meanwhile, so there is news to fetch afterwards
  return async function ask(path, query) {
    const question = JSON.stringify([path, query]);
    again = asking?.question === question;
    if (again) {
      await asking.answer;
      return;
    }
    asking?.controller.abort();
    const controller = new AbortController();
    const mine = { question, controller, answer: get(path, query, VIEW_TIMEOUT, controller).catch(asAnswer) };
    asking = mine;
    const answer = await mine.answer;
    if (asking !== mine) return;
    asking = null;
    if (answer) draw(answer, path, query);
    if (again) ask(path, query);
  };
}

/** A refusal is shown in place of the answer. After any other error the last answer stays, under a notice. */
function asAnswer(error) {
  if (!REFUSALS.includes(error.status)) return null;
  return { refusal: error.message, isHidden: error.status === 403 };
}
