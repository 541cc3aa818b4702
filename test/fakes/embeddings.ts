// An OpenAI-compatible embeddings service that knows a few subjects, each by several words.
import { demand, hasLoneSurrogate, parseJson, Refusal, sendJson, serve } from "./server.ts";
import { changed } from "./until.ts";

const KEY = "embedding-key-0123456789";

export async function startEmbeddings(subjects: RegExp[]) {
  const service = {
    /** The texts of each request that was answered. */
    batches: [] as string[][],
    rejections: [] as string[],
    outage: undefined as "down" | "silent" | undefined,
    /** llama.cpp refuses a whole batch, with a 500, when one text is too long for it. */
    maxCharacters: Infinity,
    dimensions: 16,
  };
  /** A text on no subject has only the last dimension. */
  const vectorOf = (text: string) =>
    Array.from({ length: service.dimensions }, (_, at) =>
      at === service.dimensions - 1 ? 0.3 : Number(subjects[at]?.test(text) ?? 0),
    );

  const server = await serve(async ({ method, url, headers, body }, response) => {
    if (service.outage === "silent") return;
    try {
      demand(service.outage !== "down", "The service is unavailable", 503);
      demand(method === "POST" && url.pathname === "/v1/embeddings", "Not found", 404);
      demand(headers.authorization === `Bearer ${KEY}`, "Incorrect API key provided", 401);
      const { model, input } = parseJson(body.toString()) as { model: unknown; input: string[] };
      demand(typeof model === "string" && model, "you must provide a model parameter");
      demand(Array.isArray(input) && input.length > 0 && input.length <= 2048, "'$.input' is invalid");
      demand(
        input.every((text) => typeof text === "string" && text && !hasLoneSurrogate(text)),
        "'$.input' is invalid",
      );
      demand(
        input.every(({ length }) => length <= service.maxCharacters),
        "input is too large to process",
        500,
      );
      service.batches.push(input);
      // Only the index says which text a vector belongs to.
      const data = input.map((text, index) => ({ object: "embedding", index, embedding: vectorOf(text) })).toReversed();
      const tokens = Math.ceil(input.join("").length / 4);
      sendJson(response, 200, { object: "list", model, data, usage: { prompt_tokens: tokens, total_tokens: tokens } });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      service.rejections.push(error.message);
      sendJson(response, error.status, { error: { message: error.message } });
    }
    changed();
  });
  return Object.assign(service, {
    close: server.close,
    texts: () => service.batches.flat(),
    config: {
      providers: { vectors: { apiBase: server.url, apiKey: KEY } },
      embeddings: { provider: "vectors", model: "tiny-embed" },
    },
  });
}
