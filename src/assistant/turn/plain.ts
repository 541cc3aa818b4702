// An API client's chore, such as naming a chat. It quotes the user's requests, which a real turn would carry out again.
// So it is one request to the background model, with no tools, persona or memory, and only its cost is stored.
import { runTurn, type TurnOutcome } from "../../agent/loop.ts";
import { API_CHANNEL, type ClientContext } from "../../domain/callers.ts";
import type { Message } from "../../domain/messages.ts";
import type { Prompt } from "../../domain/model.ts";
import type { Work } from "../../domain/work.ts";
import type { Assistant } from "../assistant.ts";
import { toMessages } from "./client-history.ts";
import { withClientLimits } from "./client-limits.ts";
import { maskedEvents } from "./progress.ts";
import type { TurnRequest } from "./turn.ts";

/** The loop asks again after an unusable reply, and after one that the model has paused. */
const MAX_STEPS = 3;

export async function answerPlainly(
  { config, models, secrets }: Assistant,
  { origin, input }: Work & { kind: "message" },
  { instructions, earlier, limits }: ClientContext,
  request: TurnRequest,
): Promise<TurnOutcome> {
  const { signal } = request;
  const name = config.agents.defaults.backgroundModel;
  await models.refresh(name, signal);
  const conversation = `${API_CHANNEL}:${origin.sender.name}`;
  const model = models.open({ name, account: () => ({ conversation, job: "API chores", byGuest: !origin.byOwner }) });
  const system = secrets.mask(instructions).toWellFormed() || "Do what the message asks.";
  const messages: Message[] = toMessages(
    [...earlier, { role: "user", text: input.text, attachments: [] }],
    secrets.mask,
  );
  const show = maskedEvents(secrets, request.show);
  const prompt = async (): Promise<Prompt> => ({ system, messages });
  return runTurn(
    { model: withClientLimits(model, limits), tools: [], prompt, maxSteps: MAX_STEPS, signal },
    (event) => {
      if (event.type === "message") messages.push(event.message);
      show(event);
    },
  );
}
