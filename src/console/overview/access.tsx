// Who is let in: the people in chat apps, and the browsers that are logged in here.
import type { VNode } from "preact";
import type { Pairing } from "../../manage/pairing.ts";
import { call, logOut } from "../api.ts";
import { capitalised, fromNow, fullTime } from "../format.ts";
import { useAction, useQuery } from "../hooks.ts";
import { Badge, Button, Card, Failure, Loaded } from "../ui/basics.tsx";
import { confirm, toast } from "../ui/dialog.tsx";

const REFRESH_MS = 5000;

export function People(): VNode {
  const people = useQuery("people/list", {}, { everyMs: REFRESH_MS });
  const action = useAction();
  const act = (work: () => Promise<unknown>): void => action.run(() => work().finally(people.reload));

  async function makeOwner({ sender, code = "" }: Pairing): Promise<void> {
    const body = (
      <p>
        An owner has your workspace, your memory and your keys. Anyone can choose any name, so check that you were shown
        the code {code}.
      </p>
    );
    if (await confirm({ title: `Make ${sender.name} an owner?`, body, verb: "Make an owner", isDangerous: true })) {
      await call("people/approve", { code, asOwner: true });
    }
  }
  async function revoke({ channel, sender }: Pairing): Promise<void> {
    const body = <p>Their running work ends, and the bot no longer answers them.</p>;
    if (!(await confirm({ title: `Revoke ${sender.name}?`, body, verb: "Revoke", isDangerous: true }))) return;
    const { stillAdmitted } = await call("people/revoke", { who: `${channel}:${sender.id}` });
    toast(stillAdmitted ? `Revoked, but channels.${channel}.allowFrom still admits them.` : "Revoked.");
  }

  function row(person: Pairing): VNode {
    const { channel, sender, state, code } = person;
    return (
      <li key={`${channel}:${sender.id}`} class="row wrap">
        <div class="grow who">
          <bdi>{sender.name}</bdi> <Badge tone={code ? "warning" : "plain"}>{capitalised(state)}</Badge>
          <small>
            {[channel, sender.username && `@${sender.username}`, sender.id, code && `code ${code}`]
              .filter(Boolean)
              .join(" · ")}
          </small>
        </div>
        {code ? (
          <div class="row">
            <Button kind="primary" onClick={() => act(() => call("people/approve", { code, asOwner: false }))}>
              Let in as a guest
            </Button>
            <Button onClick={() => act(() => makeOwner(person))}>As an owner</Button>
            <Button kind="quiet" onClick={() => act(() => call("people/deny", { code }))}>
              Deny
            </Button>
          </div>
        ) : (
          <Button kind="quiet" onClick={() => act(() => revoke(person))}>
            Revoke
          </Button>
        )}
      </li>
    );
  }
  return (
    <Card title="People">
      <Failure error={action.error} />
      <Loaded query={people}>
        {(all) =>
          all.length === 0 ? (
            <p class="muted">
              Nobody is waiting. A stranger who writes to the bot in a chat app is listed here, for you to let in or
              not.
            </p>
          ) : (
            <ul class="divided">{all.toSorted((a, b) => Number(!a.code) - Number(!b.code)).map(row)}</ul>
          )
        }
      </Loaded>
    </Card>
  );
}

export function Logins(): VNode {
  const logins = useQuery("logins/list", {});
  const action = useAction();
  return (
    <Card title="Logins">
      <Failure error={action.error} />
      <Loaded query={logins}>
        {(all) => (
          <ul class="divided">
            {all.map(({ id, browser, createdAt, usedAt, isThis }) => (
              <li key={id} class="row">
                <div class="grow who">
                  {browser} {isThis && <Badge tone="good">This one</Badge>}
                  <small>
                    Since {fullTime(createdAt)} · used {fromNow(Math.min(usedAt, Date.now()))}
                  </small>
                </div>
                <Button
                  onClick={() =>
                    action.run(isThis ? logOut : () => call("logins/revoke", { id }).finally(logins.reload))
                  }
                >
                  {isThis ? "Log out" : "Revoke"}
                </Button>
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}
