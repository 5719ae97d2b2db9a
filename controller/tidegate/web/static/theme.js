// Light or dark. With no choice stored, the page follows the system.

export function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.theme ?? "";
}

export function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const present = localStorage.theme || system;
  const next = present === "dark" ? "light" : "dark";
  localStorage.theme = next === system ? "" : next;
  applyTheme();
}
