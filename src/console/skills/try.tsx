// A box in which to type a request, and see which skills rank for it and why.
import type { VNode } from "preact";
import type { Exposure, TriedRequest } from "../../manage/skills/try-request.ts";
import { capitalised } from "../format.ts";
import { useDraft, useQuery } from "../hooks.ts";
import { href } from "../router.ts";
import { Badge, Card, Failure, Loaded, Note, type Tone } from "../ui/basics.tsx";
import { Meter } from "../ui/charts.tsx";
import { TextField } from "../ui/forms.tsx";
import { Page } from "../ui/layout.tsx";
import { Findings, StatusBadge } from "./status.tsx";

const TYPING_MS = 250;

const EXPOSURES: Record<Exposure, [Tone, string]> = {
  called: ["good", "Called by name"],
  always: ["good", "Always on"],
  listed: ["plain", "In the prompt"],
  suggested: ["plain", "Added to this request"],
  "left out": ["warning", "Not in the prompt"],
  hidden: ["error", "Hidden from the model"],
};

export function TryRequest(): VNode {
  const [request = "", setRequest] = useDraft<string>("try.request");
  const [expected = "", setExpected] = useDraft<string>("try.expected");
  const hasRequest = request.trim() !== "";
  const tried = useQuery("skills/try", hasRequest ? { request } : undefined, { delayMs: TYPING_MS });
  return (
    <Page label="Try a request">
      <Card>
        <div class="pair wide-first">
          <TextField
            label="Request"
            value={request}
            onChange={setRequest}
            placeholder="As you would ask it in a chat"
          />
          <TextField label="Skill that you expect" value={expected} onChange={setExpected} placeholder="Optional" />
        </div>
        {!hasRequest && (
          <p class="muted">
            The model chooses a skill by its description. Type a request to see which descriptions match it, by which
            words, and whether the model gets to see them. The model is not asked.
          </p>
        )}
        {hasRequest && expected.trim() && <Expected name={expected.trim()} message={request} />}
      </Card>
      {hasRequest && <Loaded query={tried}>{(result) => <Ranking {...result} />}</Loaded>}
    </Page>
  );
}

/** The doctor's answer to "why does it not fire?". */
function Expected({ name, message }: { name: string; message: string }): VNode {
  const { data, error } = useQuery("skills/check", { name, message }, { delayMs: 2 * TYPING_MS });
  return (
    <div class="stack tight" role="status">
      <Failure error={error} />
      {data?.rankNote && <Note tone="good">{data.rankNote}</Note>}
      <Findings findings={data?.report.findings ?? []} />
      {data?.report.path && (
        <p>
          <a href={href("skills", "library", data.report.name, "edit")}>Edit {data.report.name}</a>, or{" "}
          <a href={href("skills", "library", data.report.name, "tests")}>test it with the model</a>.
        </p>
      )}
    </div>
  );
}

function Ranking({ matches, called, clash }: TriedRequest): VNode {
  const best = Math.max(1, matches[0]?.score ?? 0);
  return (
    <Card title="Best matches">
      {clash && <Note tone="warning">{clash} No skill sees that message.</Note>}
      {called.length > 0 && (
        <Note tone="good">It calls {called.join(", ")} by name, so the ranking plays no part.</Note>
      )}
      {matches.length === 0 && (
        <p class="muted">
          No skill shares a word with this request. The model may still choose one whose description fits in meaning.
        </p>
      )}
      <ol class="divided">
        {matches.map(({ name, description, status, reasons, score, isLikely, why, exposure }) => (
          <li key={name} class="stack tight">
            <div class="row wrap">
              <a href={href("skills", "library", name)}>
                <strong>{name}</strong>
              </a>
              {status !== "ready" && <StatusBadge status={status} />}
              <Badge tone={EXPOSURES[exposure][0]}>{EXPOSURES[exposure][1]}</Badge>
              <span class="score">
                <small class="number">
                  {!isLikely && "weak, "}
                  {score.toFixed(2)}
                </small>
                <Meter share={score / best} isBaseline={!isLikely} />
              </span>
            </div>
            <small>{[description, ...reasons.map(capitalised)].join(" ")}</small>
            <ul class="row wrap reasons" aria-label="Parts of its score">
              {partsOf(why).map(([reason, part]) => (
                <li key={reason}>
                  {reason} <small class="number">+{part.toFixed(2)}</small>
                </li>
              ))}
            </ul>
          </li>
        ))}
      </ol>
    </Card>
  );
}

function partsOf({
  words,
  similar,
  meaning,
}: TriedRequest["matches"][number]["why"]): [reason: string, score: number][] {
  const parts: [string, number][] = [
    ...words.map(({ word, score, topic }): [string, number] => [topic ? `the topic of “${word}”` : `“${word}”`, score]),
    ["like a better match", similar],
    ["near in meaning", meaning],
  ];
  return parts.filter(([, score]) => score >= 0.005);
}
