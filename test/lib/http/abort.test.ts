import { once } from "node:events";
import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { sendRequest } from "../../../src/lib/http/request.ts";
import { serve } from "../../fakes/server.ts";

test("an abort just as a response ends raises no uncaught error", async () => {
  const server = await serve(async (_request, response) => void response.end("All of it"));
  const uncaught: unknown[] = [];
  process.setUncaughtExceptionCaptureCallback((error) => uncaught.push(error));
  try {
    const control = new AbortController();
    const response = await sendRequest(server.url, { signal: control.signal });
    response.on("data", () => control.abort());
    await once(response, "close");
    await setImmediate();
  } finally {
    process.setUncaughtExceptionCaptureCallback(null);
    await server.close();
  }
  expect(uncaught).toEqual([]);
});
