// The agent loop: ask the model, run the tools that it calls, and repeat until it answers.
import {
  callsOf,
  note,
  text,
  textOf,
  type Content,
  type Message,
  type ToolCall,
  type ToolResult,
} from "../domain/messages.ts";
import { ModelError, type Model, type ModelEvent, type ModelReply, type Prompt, type Usage } from "../domain/model.ts";
import type { DiffEvent, OutputEvent, Tool } from "../domain/tool.ts";
import type { Reply } from "../domain/work.ts";
import { describeError } from "../lib/errors.ts";
import { fingerprint } from "../lib/text/fingerprint.ts";
import { StoreError } from "../store/store-error.ts";
import { failureOf, type TurnFailure } from "./failure.ts";
import { toStorableMessage, holdsCallAsText } from "./reply.ts";
import { adviceForUnknownTool } from "./unknown-tool.ts";

/** What the loop needs to run one turn. */
export interface Turn {
  model: Model;
  tools: Tool[];
  /** Builds the prompt. It is called before each model request, and must include every message emitted so far. */
  prompt(): Promise<Prompt>;
  /** The most model requests that the turn may make. */
  maxSteps: number;
  signal: AbortSignal;
}

export type TurnEvent =
  | ModelEvent
  /** A message to add to the history. The loop waits for the listener, so a tool call is stored before it runs. */
  | { type: "message"; message: Message; usage?: Usage }
  | { type: "call"; call: ToolCall }
  /** These two come from a running tool, not from the loop. They follow its "call", and precede its result. */
  | OutputEvent
  | DiffEvent;

export type TurnOutcome =
  /** `followedBy` is added after the loop: the files that the answer names. */
  { kind: "answered"; text: string; followedBy?: Reply[] } | TurnFailure | { kind: "stopped" };

/** Receives the turn's events in order. The loop waits for the returned promise only after a "message" event. */
export type TurnListener = (event: TurnEvent) => void | Promise<void>;

const MAX_UNUSABLE_REPLIES = 2;
/** The model is stuck when the same calls give the same results this many times, within twice as many steps. */
const MAX_REPEATS = 4;

/** Stored after a refusal. It hides the refused content, which would otherwise get every later request refused too. */
const REFUSAL_NOTE: Message = {
  role: "user",
  content: [note("The provider declined the last request, and the user was told. What it declined is left out.")],
  withdraws: true,
};

/**
 * Runs one turn: asks the model, runs the tools that it calls, and repeats until it answers. A failure is returned, not
 * thrown. The one exception is a `StoreError`: the turn has then not failed, and can resume from what was stored.
 */
export async function runTurn(turn: Turn, listener: TurnListener): Promise<TurnOutcome> {
  const emit = (event: TurnEvent): void => void listener(event);
  const record = async (message: Message, usage?: Usage): Promise<void> =>
    listener({ type: "message", message, ...(usage && { usage }) });
  const { model, tools, signal } = turn;
  const stepFingerprints: string[] = [];
  let unusableReplies = 0;
  let textSoFar = "";
  try {
    for (let step = 0; step < turn.maxSteps; step++) {
      signal.throwIfAborted();
      const prompt = await turn.prompt();
      const reply = await model.complete({ tools, ...prompt, signal }, emit).catch(async (error: unknown) => {
        if (error instanceof ModelError && error.fault === "filtered") await record(REFUSAL_NOTE);
        throw error;
      });
      if (reply.stop === "refused") {
        await record(REFUSAL_NOTE);
        return { kind: "failed", reason: "The model declined to answer this request.", declined: true };
      }

      const problem = findReplyProblem(reply, turn, textSoFar);
      if (problem) {
        if (++unusableReplies > MAX_UNUSABLE_REPLIES) return failed(problem.reason);
        emit({ type: "retry", reason: problem.reason, waitMs: 0 });
        await record({ role: "user", content: [note(problem.advice)] });
        continue;
      }

      const message = toStorableMessage(reply, prompt.messages);
      if (message.content.length > 0) await record(message, reply.usage);
      const calls = callsOf(message);
      if (calls.length === 0) {
        textSoFar += textOf(message);
        if (reply.stop === "paused") continue;
        return {
          kind: "answered",
          text:
            reply.stop === "cut"
              ? `${textSoFar}\n\n(${describeCutOff(model, reply)} Say "continue" for the rest.)`
              : textSoFar,
        };
      }

      const results = await executeToolCalls(calls, turn, listener);
      [unusableReplies, textSoFar] = [0, ""];
      const summary = fingerprint(JSON.stringify(calls.map((call, i) => [call.name, call.input, results[i]?.content])));
      stepFingerprints.push(summary);
      if (stepFingerprints.slice(-2 * MAX_REPEATS).filter((earlier) => earlier === summary).length >= MAX_REPEATS) {
        return failed(`I stopped because the same ${calls[0]?.name} call gave the same result ${MAX_REPEATS} times.`);
      }
    }
    signal.throwIfAborted();
    return failed(
      `I stopped at the limit of ${turn.maxSteps} steps. Say "continue" to go on, or raise the limit with \`/config set agents.defaults.maxToolIterations ${turn.maxSteps * 2}\`.`,
    );
  } catch (error) {
    if (signal.aborted) return { kind: "stopped" };
    if (error instanceof StoreError) throw error;
    return failureOf(error);
  }
}

function failed(reason: string): TurnOutcome {
  return { kind: "failed", reason };
}

function describeCutOff(model: Model, reply: ModelReply): string {
  return `The reply was cut off at the limit of ${reply.maxTokens ?? model.maxTokens} output tokens. For longer ones, raise it with \`/config set agents.defaults.maxTokens NUMBER\`.`;
}

/**
 * Checks whether a reply is unusable, in which case nothing of it is stored or run. `advice` goes to the model with the
 * next attempt, and `reason` to the user once the attempts run out.
 */
function findReplyProblem(
  reply: ModelReply,
  { model, tools }: Turn,
  textSoFar: string,
): { reason: string; advice: string } | undefined {
  const calls = reply.content.some((block) => block.type === "call");
  const speaks = (textSoFar + textOf(reply)).trim() !== "";
  if (reply.stop === "invalid") {
    return {
      reason: "The provider discarded the model's reply as malformed.",
      advice: "Your reply was malformed. Try again.",
    };
  }
  if (reply.stop === "cut" && (calls || !speaks)) {
    return {
      reason: describeCutOff(model, reply),
      advice: "Your reply passed the output limit and nothing of it ran. Take smaller steps.",
    };
  }
  const toolNames = tools.map(({ name }) => name);
  if (!calls && holdsCallAsText(textOf(reply), toolNames, model)) {
    return {
      reason: `${model.id} writes its tool calls as text, and its server does not parse tool calls. Turn on the server's tool parser (--jinja for llama.cpp, --enable-auto-tool-choice for vLLM), or choose another model.`,
      advice: "You wrote a tool call as text, so nothing ran. Make a real tool call, or answer in plain words.",
    };
  }
  if (reply.stop === "done" && !calls && !speaks) {
    return {
      reason: "The model returned an empty reply.",
      advice: "Your reply was empty. Answer in words now, or call one of the listed tools.",
    };
  }
  return undefined;
}

/** Returns a result for every call, even a failed one. Consecutive read-only calls run in parallel, others in order. */
async function executeToolCalls(calls: ToolCall[], turn: Turn, emit: TurnListener): Promise<ToolResult[]> {
  const reads = (call: ToolCall): boolean => turn.tools.some((tool) => tool.name === call.name && tool.readOnly);
  const results: ToolResult[] = [];
  while (results.length < calls.length) {
    const rest = calls.slice(results.length);
    const firstWrite = rest.findIndex((call) => !reads(call));
    const together = rest.slice(0, firstWrite === -1 ? rest.length : Math.max(firstWrite, 1));
    for (const message of await Promise.all(together.map((call) => executeToolCall(call, turn, emit)))) {
      results.push(message);
      await emit({ type: "message", message });
    }
  }
  return results;
}

async function executeToolCall(call: ToolCall, { tools, signal }: Turn, emit: TurnListener): Promise<ToolResult> {
  if (signal.aborted) return failure(call, "Not run: the turn was stopped first.");
  const tool = tools.find(({ name }) => name === call.name);
  if (!tool) return failure(call, `There is no tool ${call.name}.${adviceForUnknownTool(call.name, tools)}`);
  if (typeof call.input === "string") return failure(call, "Not run: the arguments are not a valid JSON object.");
  void emit({ type: "call", call });
  try {
    return result(call, await tool.run(call.input, signal), false);
  } catch (error) {
    return signal.aborted ? interrupted(call) : failure(call, describeError(error));
  }
}

function result(call: ToolCall, content: Content[], failed: boolean): ToolResult {
  const shown = content.filter((block) => block.type !== "text" || block.text.trim() !== "");
  return {
    role: "tool",
    callId: call.id,
    name: call.name,
    content: shown.length > 0 ? shown : [text("(no output)")],
    failed,
  };
}

function failure(call: ToolCall, reason: string): ToolResult {
  return result(call, [text(reason)], true);
}

/** The result for a call that was cut short by a stop or a crash. Such a call is never repeated automatically. */
export function interrupted(call: ToolCall): ToolResult {
  return failure(
    call,
    "Interrupted: the outcome is unknown. It may have run in part or in full; check before repeating it.",
  );
}
