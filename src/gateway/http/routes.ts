// Every route of the server, apart from /health, which listener.ts answers. test/gateway/http/gate.test.ts walks this
// table, and shows that each route refuses whoever lacks what it needs.
import { LOGIN_ROUTES } from "./console/login.ts";
import type { Route } from "./route.ts";

export const ROUTES: Route[] = [...LOGIN_ROUTES];
