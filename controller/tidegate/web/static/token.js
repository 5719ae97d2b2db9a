// Keeps the token.
// The key of one user's page is for all their tabs, so a new one is only this tab's until the server has accepted it.
// A Kubernetes token, which the shared page takes, opens far more than this page, so it never leaves its tab.

import { IS_SHARED } from "./mode.js";

const WELL_FORMED = /^[\x21-\x7e]+$/; // anything else cannot be sent in a header

export function currentToken() {
  if (IS_SHARED) return sessionStorage.offeredToken ?? "";
  return sessionStorage.offeredToken ?? localStorage.token ?? "";
}

export function offerToken(token) {
  if (WELL_FORMED.test(token)) sessionStorage.offeredToken = token;
}

export function tokenAccepted(token) {
  if (IS_SHARED || token !== sessionStorage.offeredToken) return;
  localStorage.token = token;
  forgetToken(token);
}

export function forgetToken(token) {
  if (token === sessionStorage.offeredToken) sessionStorage.removeItem("offeredToken");
}
