// The changes to skills that the bot has drafted and tested, for the owner to accept or reject.
import type { VNode } from "preact";
import type { Proposal, Scores } from "../../domain/proposal.ts";
import { formatDollars } from "../../lib/text/format.ts";
import { summariseProposal } from "../../manage/skills/proposals/wording.ts";
import { call } from "../api.ts";
import { capitalised, fromNow } from "../format.ts";
import { useAction, type Query } from "../hooks.ts";
import { href } from "../router.ts";
import { Badge, Button, Card, Empty, Facts, Failure, Loaded } from "../ui/basics.tsx";
import { Bars } from "../ui/charts.tsx";
import { Diff, diffLines, Disclosure } from "../ui/code.tsx";
import { toast } from "../ui/dialog.tsx";
import { Page } from "../ui/layout.tsx";

export function Proposals({ query }: { query: Query<Proposal[]> }): VNode {
  const action = useAction();
  const decide = (name: "proposals/accept" | "proposals/reject", { id }: Proposal, done: string): void =>
    action.run(() =>
      call(name, { id })
        .then(() => toast(done))
        .finally(query.reload),
    );
  return (
    <Page label="Proposals">
      <Failure error={action.error} />
      <Loaded query={query}>
        {(all) => {
          const [open, closed] = [
            all.filter(({ state }) => state === "open"),
            all.filter(({ state }) => state !== "open"),
          ];
          return (
            <>
              {open.length === 0 && (
                <Card>
                  <Empty icon="check" title="No proposal is waiting">
                    When you correct a skill's result, or one of its commands fails, the bot drafts a fix and tests it.
                    One that does better waits here. Nothing changes until you accept it.
                  </Empty>
                </Card>
              )}
              {open.map((proposal) => (
                <Card key={proposal.id} title={proposal.skill} action={<small>{fromNow(proposal.at)}</small>}>
                  <Details proposal={proposal} />
                  <div class="row">
                    <Button
                      kind="primary"
                      onClick={() =>
                        decide(
                          "proposals/accept",
                          proposal,
                          `Accepted. The history of ${proposal.skill} has the way back.`,
                        )
                      }
                    >
                      Accept
                    </Button>
                    <Button onClick={() => decide("proposals/reject", proposal, "Rejected.")}>Reject</Button>
                  </div>
                </Card>
              ))}
              {closed.length > 0 && <h2>Earlier</h2>}
              {closed.map((proposal) => (
                <Disclosure
                  key={proposal.id}
                  summary={
                    <>
                      <Badge tone={proposal.state === "accepted" ? "good" : "plain"}>
                        {capitalised(proposal.state)}
                      </Badge>
                      <span class="grow one-line">{proposal.skill || "No new skill"}</span>
                      <small>{fromNow(proposal.at)}</small>
                    </>
                  }
                >
                  <Details proposal={proposal} />
                </Disclosure>
              ))}
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}

function Details({ proposal }: { proposal: Proposal }): VNode {
  const { conversation, why, verdict, diff, testCase, scores, dollars } = proposal;
  return (
    <>
      <p>{summariseProposal({ ...proposal, scores: undefined })}</p>
      {scores && (
        <div class="chart-grid">
          <ScoreBars title="Runs of the new case that pass" scores={scores.newCase} />
          <ScoreBars title="Runs of all cases that pass" scores={scores.allCases} />
        </div>
      )}
      {diff && <Diff lines={diffLines(diff)} />}
      <Facts
        rows={{
          "The reason given": why,
          "Dropped because": verdict,
          "New test case": testCase?.prompt,
          "It expects": testCase?.expects.join("; "),
          "Its files": testCase?.files.join(", "),
          From: <a href={href("conversations", conversation)}>{conversation}</a>,
          Cost: formatDollars(dollars),
        }}
      />
    </>
  );
}

function ScoreBars({ title, scores }: { title: string; scores: Scores }): VNode {
  const bars = (["proposed", "current"] as const).map((key) => {
    const { passed, runs } = scores[key];
    return {
      label: capitalised(key),
      value: passed / (runs || 1),
      text: `${passed}/${runs}`,
      isBaseline: key === "current",
    };
  });
  return <Bars title={title} bars={bars} full={1} />;
}
