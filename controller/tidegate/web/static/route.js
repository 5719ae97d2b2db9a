// All that the user has chosen is in the address, as in #/usage?by=user, so every view is a link that can be shared.

export function route() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { ...Object.fromEntries(new URLSearchParams(query)), view };
}

/** The link to the present view with some choices changed. An empty value takes a choice back. */
export function link(changes) {
  const { view, ...choices } = { ...route(), ...changes };
  const made = Object.entries(choices).filter(([, value]) => value);
  const query = String(new URLSearchParams(made)).replaceAll("%2F", "/");
  return query ? `#/${view}?${query}` : `#/${view}`;
}
