// What the console can ask of the gateway. Each operation is a route: `POST /api/NAME`, with JSON in and out. It only
// checks its input and calls manage/. The browser's code imports the operations' types, and so cannot drift from them.
import { randomUUID } from "node:crypto";
import * as z from "zod";
import { MINUTE_MS } from "../../../lib/durations.ts";
import { ConflictError } from "../../../lib/errors.ts";
import { THIS_BUILD } from "../../../manage/control/protocol.ts";
import type { Login } from "../../../manage/logins.ts";
import { defineRoute, jsonBody, type RouteCall, type Route, type Services } from "../route.ts";
import { LOGIN } from "./login.ts";

/** Room for a message or an edited file of 1 MB with the text that it began as, escaped as JSON. */
const MAX_BODY_BYTES = 4 * 2 ** 20;

export interface OperationContext extends Services {
  call: RouteCall;
  login: Login;
  /** Aborts when the browser hangs up. */
  signal: AbortSignal;
}

export interface Operation<Input = never, Output = unknown> {
  input: z.ZodType;
  run(input: Input, context: OperationContext): Output | Promise<Output>;
}

export function operation<Shape extends z.ZodRawShape, Output>(
  shape: Shape,
  run: (input: z.output<z.ZodObject<Shape>>, context: OperationContext) => Output | Promise<Output>,
): Operation<z.output<z.ZodObject<Shape>>, Output> {
  return { input: z.object(shape), run };
}

export function routesOf(operations: Record<string, Operation>): Route[] {
  return Object.entries(operations).map(([name, { input, run }]) =>
    defineRoute({
      method: "POST",
      path: `/api/${name}`,
      needs: LOGIN,
      maxBodyBytes: MAX_BODY_BYTES,
      async handle(call, login) {
        const checked = await jsonBody(call, input);
        const services = call.services();
        services.assistant.reload();
        const output = await run(checked as never, { ...services, call, login, signal: call.context.req.raw.signal });
        // No answer holds a known secret, whichever operation gives it.
        const { mask } = services.assistant.secrets;
        const json = JSON.stringify(output ?? null, (_, value: unknown) =>
          typeof value === "string" ? mask(value) : value,
        );
        return call.context.body(json, 200, { "content-type": "application/json", "x-nanobot-build": THIS_BUILD });
      },
    }),
  );
}

const MAX_PLANS = 8;
const PLAN_MS = 30 * MINUTE_MS;

/** Holds plans while the owner decides. A plan may carry files, so the browser gets only its id and a preview. */
export interface Plans<Plan> {
  hold(plan: Plan): string;
  /** A plan can be taken once. */
  take(id: string): Plan;
}

export function createPlans<Plan>(): Plans<Plan> {
  const held = new Map<string, Plan>();
  return {
    hold(plan) {
      const id = randomUUID();
      held.set(id, plan);
      for (const old of [...held.keys()].slice(0, -MAX_PLANS)) held.delete(old);
      setTimeout(() => held.delete(id), PLAN_MS).unref();
      return id;
    },
    take(id) {
      const plan = held.get(id);
      if (plan === undefined) throw new ConflictError("This preview is out of date, so nothing was done. Start again.");
      held.delete(id);
      return plan;
    },
  };
}
