// The OpenAI-compatible API.
import type { Token } from "../../../domain/callers.ts";
import { useToken } from "../../../manage/callers.ts";
import { bearerOf, defineRoute, type Guard, type Route } from "../route.ts";
import { complete } from "./completion.ts";
import { ApiError, errorBody } from "./errors.ts";
import { MODEL, requireModel } from "./request.ts";

/** A client sends all the images of a chat with each request. */
const MAX_BODY_BYTES = 32 * 2 ** 20;

const TOKEN: Guard<Token> = {
  name: "token",
  identify(call) {
    const { config, db } = call.services().assistant;
    return useToken(config, db, bearerOf(call));
  },
  refusal:
    'The token is missing or wrong. Send "Authorization: Bearer TOKEN". To make one, run: nanobot tokens create NAME',
};

function describeModel(id: string, { createdAt }: Token): object {
  return { id, object: "model", created: Math.floor(createdAt / 1000), owned_by: "nanobot" };
}

const SHARED = { needs: TOKEN, errorBody };

export const API_ROUTES: Route[] = [
  defineRoute({
    ...SHARED,
    method: "GET",
    path: "/v1/models",
    handle: ({ context }, token) => context.json({ object: "list", data: [describeModel(MODEL, token)] }),
  }),
  defineRoute({
    ...SHARED,
    method: "GET",
    path: "/v1/models/:model",
    handle({ context }, token) {
      const model = context.req.param("model") ?? "";
      requireModel(model);
      return context.json(describeModel(model, token));
    },
  }),
  defineRoute({
    ...SHARED,
    method: "POST",
    path: "/v1/chat/completions",
    maxBodyBytes: MAX_BODY_BYTES,
    handle: complete,
  }),
  ...(["GET", "POST"] as const).map((method) =>
    defineRoute({
      ...SHARED,
      method,
      path: "/v1/*",
      handle() {
        throw new ApiError(404, "unknown_url", "nanobot has only POST /v1/chat/completions and GET /v1/models.");
      },
    }),
  ),
];
