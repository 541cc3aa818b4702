// Failures in the shape that OpenAI's clients expect.
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { HttpError } from "../route.ts";

export class ApiError extends HttpError {
  readonly code: string;
  /** The field of the request that is at fault. */
  readonly param: string | undefined;

  constructor(status: ContentfulStatusCode, code: string, message: string, param?: string) {
    super(status, message);
    this.code = code;
    this.param = param;
  }
}

/** For the refusals of the gate, which knows no codes. */
const CODES: Record<number, string> = { 401: "invalid_api_key", 413: "request_too_large" };

export function errorBody(status: number, message: string, error?: unknown): object {
  const { code = CODES[status] ?? null, param = null } = error instanceof ApiError ? error : {};
  const ofLimit = code === "insufficient_quota" ? code : "rate_limit_error";
  const type = status >= 500 ? "server_error" : status === 429 ? ofLimit : "invalid_request_error";
  return { error: { message, type, param, code } };
}
