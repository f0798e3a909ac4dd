// Requests, and the token that they carry. It is no cookie, since every port of a host would get one.
import { Store } from "./store";
import type { Session } from "./types";

export class Problem extends Error {
  // Zero if nothing answered.
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export type SignIn = { stage: "checking" } | { stage: "out"; why?: string } | { stage: "in"; session: Session };

const TOKEN_KEY = "gangway.token";
const PATIENCE = 120_000;
export const signIn = new Store<SignIn>({ stage: "checking" });

export const asProblem = (error: unknown): Problem =>
  error instanceof Problem ? error : new Problem(0, "The controller does not answer.");

async function send<T>(method: string, path: string, token: string, body?: unknown): Promise<T> {
  const response = await fetch(path, {
    method,
    headers: { Authorization: `Bearer ${token}`, ...(body ? { "Content-Type": "application/json" } : {}) },
    body: body ? JSON.stringify(body) : null,
    cache: "no-store",
    signal: AbortSignal.timeout(PATIENCE),
  });
  const text = await response.text();
  if (response.ok) return JSON.parse(text || "{}") as T;
  const isProblem = response.headers.get("Content-Type")?.includes("json");
  const detail = isProblem ? (JSON.parse(text) as { detail?: string }).detail : undefined;
  throw new Problem(response.status, detail ?? `The server answered ${response.status}.`);
}

export async function request<T>(method: string, path: string, body?: unknown): Promise<T> {
  const token = localStorage.getItem(TOKEN_KEY) ?? "";
  try {
    return await send<T>(method, path, token, body);
  } catch (error) {
    const problem = asProblem(error);
    if (problem.status === 401 && token && token === localStorage.getItem(TOKEN_KEY)) {
      forget("Your sign-in has expired or was revoked.");
    }
    throw problem;
  }
}

function forget(why?: string): void {
  localStorage.removeItem(TOKEN_KEY);
  signIn.set({ stage: "out", why });
}

async function resume(why?: string): Promise<void> {
  if (!localStorage.getItem(TOKEN_KEY)) {
    signIn.set({ stage: "out", why });
    return;
  }
  try {
    signIn.set({ stage: "in", session: await request<Session>("GET", "api/v1/session") });
  } catch (error) {
    if (asProblem(error).status !== 401) setTimeout(() => void resume(), 2000);
  }
}

// Takes a link from `gangway web`, or a token.
export async function signInWith(typed: string): Promise<void> {
  const given = typed.replace(/^[^]*#token=/, "").trim();
  let why = "That link or token has expired, has been used, or is not for this cluster.";
  try {
    if (/^[!-~]+$/.test(given)) {
      localStorage.setItem(TOKEN_KEY, (await send<{ token: string }>("POST", "api/v1/session", given)).token);
    }
  } catch (error) {
    if (asProblem(error).status !== 401) why = asProblem(error).message;
  }
  await resume(why);
}

export async function signOut(): Promise<void> {
  await request("DELETE", "api/v1/session").catch(() => undefined);
  forget();
}

function takeLink(): boolean {
  const { hash } = location;
  if (!hash.startsWith("#token=")) return false;
  history.replaceState(null, "", "#/");
  void signInWith(hash);
  return true;
}

export function startSession(): void {
  addEventListener("hashchange", takeLink);
  // Signing in or out in one tab does so in all.
  addEventListener("storage", (event) => {
    if (event.key === TOKEN_KEY) void resume();
  });
  if (!takeLink()) void resume();
}

// Whether to offer an action. The controller has the last word.
export const mayActFor = (session: Session, owner: string): boolean =>
  !session.read_only && (session.is_operator || session.user === owner);
