import { ModelError } from "../agent/model.ts";
import type { ModelSpec } from "./resolve.ts";

/** How long to wait for the usage, and for the clean end that lets the connection be used again. */
const LINGER_MS = 1500;
const END = { done: true, value: undefined } as const;

/** A response's events. Once one `completes` the reply, a server that hangs or hangs up can no longer spoil it. */
export async function* eventsOf<Event>(
  spec: ModelSpec,
  response: Response,
  events: AsyncIterable<Event>,
  completes: (event: Event) => boolean,
): AsyncIterable<Event> {
  const iterator = events[Symbol.asyncIterator]();
  let next = await iterator.next();
  if (next.done) requireStream(spec, response);
  let late: Promise<typeof END> | undefined;
  let timer: NodeJS.Timeout | undefined;
  try {
    while (!next.done) {
      yield next.value;
      if (completes(next.value)) late ??= new Promise((resolve) => (timer = setTimeout(resolve, LINGER_MS, END)));
      next = await (late ? Promise.race([iterator.next().catch(() => END), late]) : iterator.next());
    }
  } finally {
    clearTimeout(timer);
  }
}

function requireStream({ endpoint: { title, key } }: ModelSpec, { headers }: Response): void {
  const kind = /json|html/i.exec(headers.get("content-type") ?? "")?.[0].toUpperCase();
  if (!kind) return;
  throw new ModelError(
    "access",
    `${title} answered with ${kind} and not with a stream. Check providers.${key}.apiBase and apiKey.`,
  );
}
