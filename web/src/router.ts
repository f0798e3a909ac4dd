// The whole of a view, with its filters, is in the address after the #, so it can be kept and sent on.
import { Store } from "./store";

export type Query = Record<string, string | number | undefined>;

export interface Route {
  page: string;
  item: string;
  query: Record<string, string>;
}

function current(): Route {
  const [, page = "", item = "", search = ""] = /^#\/([^/?]*)\/?([^?]*)\??(.*)/.exec(location.hash) ?? [];
  return {
    page,
    item: new URLSearchParams(`item=${item}`).get("item") ?? "",
    query: Object.fromEntries(new URLSearchParams(search)),
  };
}

export const route = new Store(current());
addEventListener("hashchange", () => route.set(current()));

export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `${path}?${new URLSearchParams(given).toString()}` : path;
}

export const link = (page: string, query: Query = {}): string => withQuery(`#/${page}`, query);
export const jobLink = (id: string): string => `#/jobs/${encodeURIComponent(id)}`;
export const nodeLink = (name: string): string => link("nodes", { node: name });

// Changes the page's filters, without adding to the browser's history.
export function setQuery(changes: Query): void {
  const { page, query } = route.value;
  history.replaceState(null, "", link(page, { ...query, ...changes }));
  route.set(current());
}
