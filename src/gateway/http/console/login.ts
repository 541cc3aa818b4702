// The console's login. The page keeps its key in localStorage and sends it in a header. A cookie would also go to every
// other port of the host, where a skill's server may be listening. `Authorization` is left to a reverse proxy.
import { isLoginLink, logIn, revokeLogin, useLogin, type Login } from "../../../manage/logins.ts";
import { ensureOwnerChat } from "../../../manage/web-chats.ts";
import { defineRoute, type RouteCall, type Guard, type Route } from "../route.ts";

function offeredKey({ context }: RouteCall): string {
  return context.req.header("x-nanobot-login") ?? "";
}

export const LOGIN: Guard<Login> = {
  name: "login",
  identify: (call) => useLogin(call.services().assistant.db, offeredKey(call)),
  refusal: "This browser is not logged in. For a link, run: nanobot console",
};

const LINK: Guard<string> = {
  name: "link",
  identify: (call) => (isLoginLink(call.services().assistant.db, offeredKey(call)) ? offeredKey(call) : undefined),
  refusal: "This link has been used, or is too old. For a new one, run: nanobot console",
};

export const LOGIN_ROUTES: Route[] = [
  defineRoute({
    method: "POST",
    path: "/login",
    needs: LINK,
    handle({ context, services }, code) {
      const { db } = services().assistant;
      const key = logIn(db, code, context.req.header("user-agent") ?? "");
      db.eventually(() => ensureOwnerChat(db));
      return context.json({ key });
    },
  }),
  defineRoute({
    method: "POST",
    path: "/api/logout",
    needs: LOGIN,
    handle: ({ context, services }, { id }) => context.json(revokeLogin(services().assistant.db, id)),
  }),
];
