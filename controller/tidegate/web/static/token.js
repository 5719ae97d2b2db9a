// Keeps the token. All tabs share one, so a new one is only this tab's until the server has accepted it.

const WELL_FORMED = /^[\x21-\x7e]+$/; // anything else cannot be sent in a header

export function currentToken() {
  return sessionStorage.offeredToken ?? localStorage.token ?? "";
}

export function offerToken(token) {
  if (WELL_FORMED.test(token)) sessionStorage.offeredToken = token;
}

export function tokenAccepted(token) {
  if (token !== sessionStorage.offeredToken) return;
  localStorage.token = token;
  sessionStorage.removeItem("offeredToken");
}

export function tokenRefused(token) {
  if (token === sessionStorage.offeredToken) sessionStorage.removeItem("offeredToken");
}
