import type { JSX } from "preact";

import { sentence } from "../format";
import { signInWith } from "../session";

export function SignInPage({ why }: { why?: string }): JSX.Element {
  const submit = (event: JSX.TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    void signInWith(new FormData(event.currentTarget).get("link") as string);
    event.currentTarget.reset();
  };
  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <img src="icon.svg" alt="" width={40} height={40} />
        <h1>Sign in to Gangway</h1>
        {why && (
          <p class="banner" role="alert">
            {sentence(why)}
          </p>
        )}
        <p>Run this where you submit jobs, and open the link that it prints:</p>
        <code class="command">gangway web</code>
        <label>
          Or paste the link, or a token, here
          <input name="link" type="password" autocomplete="off" required />
        </label>
        <button class="primary">Sign in</button>
      </form>
    </main>
  );
}
