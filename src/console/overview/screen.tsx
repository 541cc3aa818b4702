// The Overview screen: whether all is well, who wants in, what has been spent, and the settings.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { capitalised } from "../format.ts";
import { useQuery } from "../hooks.ts";
import { href } from "../router.ts";
import { ThemeButton } from "../theme.tsx";
import { Button, Card, ICON_OF, Loaded } from "../ui/basics.tsx";
import { Icon } from "../ui/icons.tsx";
import { Header, Page, Tabs } from "../ui/layout.tsx";
import { RichText } from "../ui/rich-text.tsx";
import { Logins, People } from "./access.tsx";
import { Settings } from "./settings.tsx";
import { Spend } from "./spend.tsx";

export function OverviewScreen({ path: [tab] }: { path: string[] }): VNode {
  const showsSettings = tab === "settings";
  const tabs = [
    { title: "Status and spend", href: href("overview"), isCurrent: !showsSettings },
    { title: "Settings", href: href("overview", "settings"), isCurrent: showsSettings },
  ];
  return (
    <>
      <div class="screen-top">
        <Header title="Overview">
          <ThemeButton />
        </Header>
        <Tabs label="Parts of the overview" tabs={tabs} />
      </div>
      {showsSettings ? (
        <Page key="settings" label="Settings">
          <Settings />
          <Logins />
        </Page>
      ) : (
        <Page key="status" label="Status and spend" isWide>
          <div class="two-columns">
            <div class="stack">
              <People />
              <Spend />
            </div>
            <Status />
          </div>
        </Page>
      )}
    </>
  );
}

const WORDS = { ok: "Works", warning: "Warning", error: "Error" };

function Status(): VNode {
  const [live, setLive] = useState(false);
  const status = useQuery("status", { live });
  const check = (
    <Button isBusy={live && status.isLoading} onClick={() => (live ? status.reload() : setLive(true))}>
      Try the keys
    </Button>
  );
  return (
    <Card title="Status" action={check}>
      <Loaded query={status}>
        {(parts) => (
          <ul class="divided">
            {parts.map(({ name, status: level, summary, problems }) => (
              <li key={name} class="part">
                <span class={`mark ${level}`} role="img" aria-label={WORDS[level]}>
                  <Icon name={ICON_OF[level === "ok" ? "good" : level]} />
                </span>
                <strong>{capitalised(name)}</strong>
                <div class="stack tight">
                  <span class="muted">{summary}</span>
                  {problems.map(({ message }) => (
                    <RichText key={message} text={message} format="notice" />
                  ))}
                </div>
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}
