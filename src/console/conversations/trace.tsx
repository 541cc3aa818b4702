// One conversation's turns, each with what was said, what was run, and what that took.
import type { VNode } from "preact";
import { useCallback, useEffect, useState } from "preact/hooks";
import { counted, formatDuration } from "../../lib/text/format.ts";
import { describeHostUse } from "../../manage/sessions/wording.ts";
import { call, type Output } from "../api.ts";
import { compact, fullTime } from "../format.ts";
import { useAction } from "../hooks.ts";
import { href } from "../router.ts";
import { Empty, Failure, Waiting } from "../ui/basics.tsx";
import { Code, Disclosure, ToolCall } from "../ui/code.tsx";
import { Feed } from "../ui/feed.tsx";
import { RichText } from "../ui/rich-text.tsx";

type TurnPage = Output<"conversations/turns">;
type Turn = TurnPage["turns"][number];

/** Opens at the turn `around`, or else at the end. Give it a new `key` when either changes. */
export function Trace({ id, around }: { id: string; around: number | undefined }): VNode {
  const [page, setPage] = useState<TurnPage>();
  const loading = useAction();
  const open = (): void => loading.run(async () => setPage(await call("conversations/turns", { id, around })));
  useEffect(open, []);
  const draw = useCallback((turn: Turn) => <TurnView turn={turn} isFound={turn.id === around} />, []);

  const failure = loading.error && (
    <div class="banner">
      <Failure error={loading.error} onRetry={open} />
    </div>
  );
  if (!page) return failure || <Waiting />;
  const { turns, hasEarlier, hasLater } = page;
  if (turns.length === 0) {
    return (
      <Empty icon="conversations" title="No turns yet">
        Commands and reminders need no model, and so leave no trace.
      </Empty>
    );
  }
  const earlier = (): void =>
    loading.run(async () => {
      const more = await call("conversations/turns", { id, before: turns[0]?.id });
      setPage({ ...page, turns: [...more.turns, ...turns], hasEarlier: more.hasEarlier });
    });
  const later = (): void =>
    loading.run(async () => {
      const more = await call("conversations/turns", { id, after: turns.at(-1)?.id });
      setPage({ ...page, turns: [...turns, ...more.turns], hasLater: more.hasLater });
    });
  return (
    <>
      {failure}
      <Feed
        label="Turns"
        rows={turns}
        draw={draw}
        openAt={around}
        onEarlier={hasEarlier ? earlier : undefined}
        onLater={hasLater ? later : undefined}
      />
    </>
  );
}

function TurnView({ turn, isFound }: { turn: Turn; isFound: boolean }): VNode {
  const { time, ms, steps, skills, spend } = turn;
  return (
    <article class={`card turn ${isFound ? "found" : ""}`}>
      <div class="row">
        <h3 class="grow">{fullTime(time)}</h3>
        <small>{[formatDuration(ms), ...spend.map(({ cost }) => cost)].join(" · ")}</small>
      </div>
      {steps.map((step, index) => (
        <Step key={index} step={step} />
      ))}
      {skills.length + spend.length > 0 && (
        <ul class="footnotes">
          {skills.length > 0 && (
            <li>
              Skills:{" "}
              {skills.map(({ name }, index) => [
                index > 0 && ", ",
                <a href={href("skills", "library", name)}>{name}</a>,
              ])}
            </li>
          )}
          {spend.map(({ name, requests, input, cacheRead, output, ms: waited }) => (
            <li key={name}>
              {name}: {counted(requests, "request")} in {formatDuration(waited)}, {compact(input)} tokens in (
              {compact(cacheRead)} cached), {compact(output)} out
            </li>
          ))}
        </ul>
      )}
    </article>
  );
}

function Step({ step }: { step: Turn["steps"][number] }): VNode {
  if (step.kind === "call") {
    const outcome = step.result === undefined ? "unknown" : step.failed ? "failed" : "done";
    return (
      <>
        <ToolCall
          summary={step.summary}
          input={step.input}
          result={step.result}
          outcome={outcome}
          aside={step.ms === undefined ? undefined : formatDuration(step.ms)}
        />
        {step.hosts && <small>Reached {step.hosts.map(describeHostUse).join(", ")}</small>}
      </>
    );
  }
  if (step.kind === "note") {
    return (
      <Disclosure summary={<span class="muted grow">A note for the model</span>}>
        <Code text={step.text} />
      </Disclosure>
    );
  }
  return (
    <div class="said">
      <small>{step.kind === "user" ? "User" : "nanobot"}</small>
      <RichText text={step.text} format={step.kind === "user" ? "plain" : "markdown"} />
    </div>
  );
}
