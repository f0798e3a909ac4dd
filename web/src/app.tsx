import "uplot/dist/uPlot.min.css";
import "./styles/base.css";
import "./styles/parts.css";
import "./styles/pages.css";

import { type JSX, render } from "preact";

import { SignInPage } from "./pages/sign_in";
import { signIn, startSession } from "./session";
import { Shell } from "./shell";
import { useStore } from "./store";
import { startTheme } from "./theme";

function App(): JSX.Element {
  const now = useStore(signIn);
  if (now.stage === "in") return <Shell key={now.session.user} session={now.session} />;
  if (now.stage === "out") return <SignInPage why={now.why} />;
  return <p class="loading">Waiting for the controller…</p>;
}

startTheme();
startSession();
render(<App />, document.body);
