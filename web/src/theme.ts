import { Store } from "./store";

const KEY = "gangway.theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = (): string => (system.matches ? "dark" : "light");
export const theme = new Store("");

function apply(): void {
  const chosen = localStorage.getItem(KEY) ?? systemTheme();
  document.documentElement.dataset.theme = chosen;
  theme.set(chosen);
}

export function startTheme(): void {
  system.addEventListener("change", apply);
  apply();
}

// Choosing the system's own goes back to following it.
export function switchTheme(): void {
  const next = theme.value === "dark" ? "light" : "dark";
  if (next === systemTheme()) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, next);
  apply();
}

// For canvases, which style sheets do not reach.
export const colour = (name: string): string =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
