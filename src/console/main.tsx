// The console's start: takes the login out of a link, and draws the page.
import { render } from "preact";
import { describeError } from "../lib/errors.ts";
import { logIn } from "./api.ts";
import { App, linkProblem } from "./app.tsx";
import { redirect } from "./router.ts";

async function takeLink(): Promise<void> {
  const code = /^#login=([\w-]*)/.exec(location.hash)?.[1];
  if (code === undefined) return;
  redirect();
  await logIn(code).catch((error: unknown) => linkProblem.set(describeError(error)));
}

// A link that is pasted into an open tab does not load the page again.
addEventListener("hashchange", () => void takeLink());
await takeLink();
render(<App />, document.body);
