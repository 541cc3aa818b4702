// The kept versions of a skill or a file, each with its diff and a way back to it.
import type { VNode } from "preact";
import type { VersionSummary, VersionTarget } from "../../manage/versions.ts";
import { call } from "../api.ts";
import { fromNow, fullTime } from "../format.ts";
import { useAction, useQuery } from "../hooks.ts";
import { Badge, Button, Failure, Loaded, Note } from "./basics.tsx";
import { Diff, diffLines, Disclosure } from "./code.tsx";
import { confirm, toast } from "./dialog.tsx";

const AUTHORS: Record<string, string> = { bot: "by the bot", console: "in the console", edited: "on the disk" };

export function History({ target, onRestored }: { target: VersionTarget; onRestored?(): void }): VNode {
  const history = useQuery("versions/list", { target });
  const restoring = useAction();

  async function restore(number: number): Promise<void> {
    const { plan, label, removes, notKept, diff } = await call("versions/plan-rollback", { target, number });
    const body = (
      <>
        <p>
          {removes ? "It did not exist then, so this removes it." : "This is what will change."} The present state stays
          in the history.
        </p>
        {notKept.length > 0 && <Note tone="warning">{notKept.join(" ")}</Note>}
        {diff && <Diff lines={diffLines(diff)} />}
      </>
    );
    if (!(await confirm({ title: `Go back to ${label}?`, body, verb: "Restore" }))) return;
    const { changed, warnings } = await call("versions/rollback", { plan });
    toast([changed ? `Restored ${label}.` : "It was like that already.", ...warnings].join(" "));
    history.reload();
    onRestored?.();
  }

  return (
    <Loaded query={history}>
      {({ versions }) => (
        <div class="stack tight">
          <Failure error={restoring.error} />
          {versions.length < 2 && <Note>Each change from now on is kept here, whether you or the bot made it.</Note>}
          {versions.map((version, index) => (
            <Disclosure key={version.number} summary={<Summary version={version} isCurrent={index === 0} />}>
              <Changes target={target} number={version.number} />
              {index > 0 && (
                <div class="row end">
                  <Button onClick={() => restoring.run(() => restore(version.number))}>
                    Restore version {version.number}
                  </Button>
                </div>
              )}
            </Disclosure>
          ))}
        </div>
      )}
    </Loaded>
  );
}

function Summary({
  version: { number, version, time, origin, changes },
  isCurrent,
}: {
  version: VersionSummary;
  isCurrent: boolean;
}): VNode {
  return (
    <>
      <strong class="whole">
        Version {number}
        {version && ` (${version})`}
      </strong>
      {isCurrent && <Badge tone="good">Current</Badge>}
      <span class="muted one-line grow">{[AUTHORS[origin] ?? origin, changes].filter(Boolean).join(": ")}</span>
      <small class="whole" title={fullTime(time)}>
        {fromNow(Date.parse(time))}
      </small>
    </>
  );
}

function Changes({ target, number }: { target: VersionTarget; number: number }): VNode {
  const changes = useQuery("versions/diff", { target, number });
  return (
    <Loaded query={changes}>
      {({ diff }) => (diff ? <Diff lines={diffLines(diff)} /> : <p>No text has changed.</p>)}
    </Loaded>
  );
}
