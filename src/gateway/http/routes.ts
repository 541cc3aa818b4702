// Every route of the server, apart from /health, which listener.ts answers. test/gateway/http/gate.test.ts walks this
// table, and shows that each route refuses whoever lacks what it needs.
import { API_ROUTES } from "./api/routes.ts";
import { FILE_ROUTES } from "./console/chat.ts";
import { LOGIN_ROUTES } from "./console/login.ts";
import { routesOf } from "./console/operation.ts";
import { OPERATIONS } from "./console/operations.ts";
import { PAGE_ROUTES } from "./console/page.ts";
import { HOOK_ROUTES } from "./hooks.ts";
import type { Route } from "./route.ts";

export const ROUTES: Route[] = [
  ...PAGE_ROUTES,
  ...LOGIN_ROUTES,
  ...routesOf(OPERATIONS),
  ...FILE_ROUTES,
  ...API_ROUTES,
  ...HOOK_ROUTES,
];
