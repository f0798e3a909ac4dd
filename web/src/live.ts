import { useEffect, useRef, useState } from "preact/hooks";

import { type Query, withQuery } from "./router";
import { asProblem, type Problem, request } from "./session";
import { Store } from "./store";

export interface Live<T> {
  // The latest answer. It stays while the next is fetched, and while the controller is away.
  data?: T;
  problem?: Problem;
}

const actions = new Store(0);
// After an action: everything on the page is fetched at once, past the server's cache.
export const refreshAll = (): void => actions.set(actions.value + 1);

export const view = (name: string, query: Query = {}): string => withQuery(`dashboard/${name}`, query);
export const jobPath = (id: string, part: string): string => `api/v1/jobs/${encodeURIComponent(id)}/${part}`;

// Keeps asking, with one request at a time, less often when answers are slow, and never in a hidden tab.
export function useLive<T>(path: string, every = 2000): Live<T> {
  const [live, setLive] = useState<Live<T>>({});
  const wanted = useRef({ path, every, wake: (): void => undefined });

  useEffect(() => {
    Object.assign(wanted.current, { path, every });
    wanted.current.wake();
  }, [path, every]);

  useEffect(() => {
    const state = { isOver: false, isBusy: false, seen: actions.value, timer: 0 };
    const ask = async (): Promise<void> => {
      clearTimeout(state.timer);
      if (state.isBusy || state.isOver) return;
      const asked = wanted.current.path;
      const isFresh = state.seen !== actions.value && asked.startsWith("dashboard/");
      const begun = performance.now();
      Object.assign(state, { isBusy: true, seen: actions.value });
      try {
        setLive({
          data: await request<T>("GET", isFresh ? `${asked}${asked.includes("?") ? "&" : "?"}fresh=1` : asked),
        });
      } catch (error) {
        setLive(({ data }) => ({ data, problem: asProblem(error) }));
      }
      state.isBusy = false;
      const isBehind = asked !== wanted.current.path || state.seen !== actions.value;
      const pause = Math.max(wanted.current.every, Math.min(3 * (performance.now() - begun), 15_000));
      state.timer = setTimeout(isBehind ? wake : wakeIfSeen, isBehind ? 0 : pause);
    };
    const wake = (): void => void ask();
    const wakeIfSeen = (): void => {
      if (!document.hidden) wake();
    };
    wanted.current.wake = wake;
    const stopListening = actions.listen(wake);
    document.addEventListener("visibilitychange", wakeIfSeen);
    wake();
    return () => {
      state.isOver = true;
      stopListening();
      document.removeEventListener("visibilitychange", wakeIfSeen);
    };
  }, []);

  return live;
}
