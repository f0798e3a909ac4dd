import type { ComponentChildren, JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import { sentence } from "../format";
import { refreshAll } from "../live";
import { asProblem, request } from "../session";
import { Store, useStore } from "../store";

const notice = new Store<{ text: string; isBad: boolean } | undefined>(undefined);

export function Toast(): JSX.Element {
  const shown = useStore(notice);
  useEffect(() => {
    // A refusal stays until it has been read.
    if (!shown || shown.isBad) return;
    const timer = setTimeout(() => notice.set(undefined), 5000);
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <div role="status">
      {shown && (
        <p class={`toast ${shown.isBad ? "bad" : "good"}`}>
          {shown.text}
          <button class="plain" aria-label="Dismiss" onClick={() => notice.set(undefined)}>
            ×
          </button>
        </p>
      )}
    </div>
  );
}

export function Dialog({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing gives the focus back to where it was.
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <h2>{title}</h2>
      {children}
    </dialog>
  );
}

export interface Reply {
  id?: string;
  failures?: { detail?: string; message?: string }[];
}

interface ActionProps {
  label: string;
  path: string;
  // Said once it has worked.
  done: string;
  // For what cannot be taken back, or needs a reason.
  confirm?: { title: string; text: string; button: string; asksReason?: boolean };
  onDone?: (reply: Reply) => void;
}

export function Action({ label, path, done, confirm, onDone }: ActionProps): JSX.Element {
  const [stage, setStage] = useState<"ready" | "asking" | "sent">("ready");
  const act = async (body?: unknown): Promise<void> => {
    setStage("sent");
    try {
      const reply = await request<Reply>("POST", path, body);
      const failure = reply.failures?.[0];
      notice.set({
        text: failure ? sentence(failure.detail ?? failure.message ?? "it was refused") : done,
        isBad: !!failure,
      });
      if (!failure) onDone?.(reply);
    } catch (error) {
      notice.set({ text: sentence(asProblem(error).message), isBad: true });
    }
    setStage("ready");
    refreshAll();
  };
  const submit = (event: JSX.TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    void act(confirm?.asksReason ? Object.fromEntries(new FormData(event.currentTarget)) : undefined);
  };
  const click = (): void => {
    if (stage === "sent") return;
    if (confirm) setStage("asking");
    else void act();
  };
  return (
    <>
      <button aria-disabled={stage === "sent"} onClick={click}>
        {label}
      </button>
      {confirm && stage === "asking" && (
        <Dialog title={confirm.title} onClose={() => setStage((now) => (now === "asking" ? "ready" : now))}>
          <form onSubmit={submit}>
            <p>{confirm.text}</p>
            {confirm.asksReason && (
              <label>
                Reason, which everyone can see
                <input name="reason" required pattern=".*\S.*" autocomplete="off" />
              </label>
            )}
            <div class="buttons">
              <button type="button" onClick={() => setStage("ready")}>
                Go back
              </button>
              <button class="danger">{confirm.button}</button>
            </div>
          </form>
        </Dialog>
      )}
    </>
  );
}
