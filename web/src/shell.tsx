// What surrounds every page: the bar, the keys, and the word that the controller is away.
import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import { sentence } from "./format";
import { type Live, useLive, view } from "./live";
import { AccountsPage } from "./pages/accounts";
import { JobPage } from "./pages/job";
import { JobsPage } from "./pages/jobs";
import { NodesPage } from "./pages/nodes";
import { OverviewPage } from "./pages/overview";
import { TimelinePage } from "./pages/timeline";
import { UsagePage } from "./pages/usage";
import { Dialog, Toast } from "./parts/actions";
import { Empty, Loaded } from "./parts/basics";
import { link, type Route, route } from "./router";
import { signOut } from "./session";
import { useStore } from "./store";
import { switchTheme, theme } from "./theme";
import type { Overview, Session } from "./types";

const PAGES = [
  ["", "Overview"],
  ["jobs", "Jobs"],
  ["nodes", "Nodes"],
  ["timeline", "Timeline"],
  ["accounts", "Accounts"],
  ["usage", "Usage"],
] as const;

const KEYS = [
  ["1 to 6", "Go to a page"],
  ["/", "Search"],
  ["↑ ↓ or k j", "Move through a list"],
  ["← ↑ ↓ →", "Move over the node map"],
  ["Enter", "Open the job or node"],
  ["Esc", "Leave a field, or close"],
  ["?", "Show these keys"],
] as const;

const searchField = (): HTMLElement | null => document.querySelector("input[type=search]");

function useKeys(showHelp: (shown: boolean) => void): void {
  useLayoutEffect(() => {
    const press = (event: KeyboardEvent): void => {
      const target = event.target as HTMLElement;
      if (event.ctrlKey || event.metaKey || event.altKey || target.closest("input, select, dialog")) return;
      const page = /^\d$/.test(event.key) ? PAGES[Number(event.key) - 1] : undefined;
      if (page) {
        location.hash = link(page[0]);
      } else if (event.key === "?") {
        showHelp(true);
      } else if (event.key === "/") {
        event.preventDefault();
        if (!searchField()) {
          addEventListener("hashchange", () => setTimeout(() => searchField()?.focus()), { once: true });
          location.hash = link("jobs");
        }
        searchField()?.focus();
      }
    };
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, [showHelp]);
}

function Page({ at, session, cluster }: { at: Route; session: Session; cluster: Live<Overview> }): JSX.Element {
  const partitions = cluster.data?.partitions.map(({ name }) => name) ?? [];
  switch (at.page) {
    case "":
      return <Loaded live={cluster}>{(data) => <OverviewPage cluster={data} />}</Loaded>;
    case "jobs":
      if (at.item) return <JobPage key={at.item} id={at.item} session={session} />;
      return <JobsPage query={at.query} session={session} partitions={partitions} />;
    case "nodes":
      return <NodesPage query={at.query} session={session} partitions={partitions} />;
    case "timeline":
      return <TimelinePage query={at.query} partitions={partitions} />;
    case "accounts":
      return <AccountsPage query={at.query} />;
    case "usage":
      return <UsagePage query={at.query} />;
    default:
      return (
        <Empty title="There is no such page">
          <a href={link("")}>Go to the overview</a>
        </Empty>
      );
  }
}

export function Shell({ session }: { session: Session }): JSX.Element {
  const at = useStore(route);
  const isDark = useStore(theme) === "dark";
  const cluster = useLive<Overview>(view("overview"));
  const [helpIsShown, showHelp] = useState(false);
  const main = useRef<HTMLElement>(null);
  useKeys(showHelp);

  const name = cluster.data?.name ?? "Gangway";
  const title = at.item ? `Job ${at.item}` : PAGES.find(([page]) => page === at.page)?.[1];
  useEffect(() => {
    document.title = `${title ?? "Not found"} · ${name}`;
  }, [title, name]);
  useLayoutEffect(() => {
    main.current?.scrollTo(0, 0);
    if (!document.activeElement?.matches("main *")) {
      (main.current?.querySelector<HTMLElement>(".rows") ?? main.current)?.focus({ preventScroll: true });
    }
  }, [at.page, at.item]);

  return (
    <>
      <header class="bar">
        <a class="brand" href={link("")}>
          <img src="icon.svg" alt="" width={24} height={24} />
          <span class="clip">{name}</span>
        </a>
        <nav aria-label="Pages">
          {PAGES.map(([page, text]) => (
            <a key={page} href={link(page)} aria-current={page === at.page ? "page" : undefined}>
              {text}
            </a>
          ))}
        </nav>
        <div class="tools">
          <span class={`pulse wide-only ${cluster.problem ? "bad" : "good"}`}>
            {cluster.problem ? "Offline" : "Live"}
          </span>
          <button class="plain wide-only" onClick={() => showHelp(true)}>
            Keys
          </button>
          <button class="plain" onClick={switchTheme} aria-label={`Switch to ${isDark ? "light" : "dark"}`}>
            {isDark ? "Light" : "Dark"}
          </button>
          <strong class="clip" title={session.is_operator ? "An operator" : undefined}>
            {session.user}
          </strong>
          <button class="plain" onClick={() => void signOut()}>
            Sign out
          </button>
        </div>
      </header>
      {cluster.problem && cluster.data && (
        <p class="banner" role="alert">
          {sentence(cluster.problem.message)} This page is out of date, and keeps trying.
        </p>
      )}
      <main ref={main} tabIndex={-1}>
        <Page at={at} session={session} cluster={cluster} />
      </main>
      <Toast />
      {helpIsShown && (
        <Dialog title="Keys" onClose={() => showHelp(false)}>
          <dl class="facts">
            {KEYS.map(([keys, does]) => (
              <div key={keys}>
                <dt>
                  <kbd>{keys}</kbd>
                </dt>
                <dd>{does}</dd>
              </div>
            ))}
          </dl>
          <div class="buttons">
            <button onClick={() => showHelp(false)}>Close</button>
          </div>
        </Dialog>
      )}
    </>
  );
}
