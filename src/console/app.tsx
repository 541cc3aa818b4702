// The frame round every screen: the navigation, the choice of theme, and the page for a browser that is not logged in.
import type { VNode } from "preact";
import { useErrorBoundary, useLayoutEffect, useRef } from "preact/hooks";
import { describeError } from "../lib/errors.ts";
import { isOutdated, loginKey } from "./api.ts";
import { ChatScreen } from "./chat/screen.tsx";
import { ConversationsScreen } from "./conversations/screen.tsx";
import { JobsScreen } from "./jobs/screen.tsx";
import { MemoryScreen } from "./memory/screen.tsx";
import { OverviewScreen } from "./overview/screen.tsx";
import { href, route } from "./router.ts";
import { sharedValue } from "./shared-value.ts";
import { SkillsScreen } from "./skills/screen.tsx";
import { ThemeButton } from "./theme.tsx";
import { Button, Empty, Note } from "./ui/basics.tsx";
import { Overlays } from "./ui/dialog.tsx";
import { Icon, Logo, type IconName } from "./ui/icons.tsx";

interface Screen {
  id: IconName;
  title: string;
  /** `path` is the rest of the address. */
  View: (props: { path: string[] }) => VNode | null;
}

const CHAT: Screen = { id: "chat", title: "Chat", View: ChatScreen };
const SCREENS: Screen[] = [
  CHAT,
  { id: "skills", title: "Skills", View: SkillsScreen },
  { id: "conversations", title: "Conversations", View: ConversationsScreen },
  { id: "jobs", title: "Jobs", View: JobsScreen },
  { id: "memory", title: "Memory", View: MemoryScreen },
  { id: "overview", title: "Overview", View: OverviewScreen },
];

/** Why the link with which the page was opened did not log it in. */
export const linkProblem = sharedValue<string | undefined>(undefined);

export function App(): VNode {
  return loginKey.use() ? <Frame /> : <LoggedOut />;
}

function Frame(): VNode {
  const [id, ...path] = route.use();
  const screen = SCREENS.find((each) => each.id === id) ?? CHAT;
  const main = useRef<HTMLElement>(null);
  useLayoutEffect(() => void (document.title = `${screen.title} · nanobot`), [screen]);
  return (
    <div class="frame">
      <nav class="rail" aria-label="Screens">
        <button type="button" class="skip" onClick={() => main.current?.focus()}>
          Skip to the content
        </button>
        <div class="brand">
          <Logo /> <span>nanobot</span>
        </div>
        {SCREENS.map((each) => (
          <a key={each.id} href={href(each.id)} aria-current={each === screen ? "page" : undefined}>
            <Icon name={each.id} /> <span>{each.title}</span>
          </a>
        ))}
        <ThemeButton />
      </nav>
      <main ref={main} tabIndex={-1}>
        {isOutdated.use() && (
          <Note tone="warning" action={<Button onClick={() => location.reload()}>Reload</Button>}>
            nanobot has been upgraded. Reload the page to use the new version.
          </Note>
        )}
        <ScreenWithErrorBoundary key={screen.id} screen={screen} path={path} />
      </main>
      <Overlays />
    </div>
  );
}

/** A fault in one screen leaves the navigation working. */
function ScreenWithErrorBoundary({ screen, path }: { screen: Screen; path: string[] }): VNode {
  const [fault] = useErrorBoundary() as [unknown, unknown];
  if (!fault) return <screen.View path={path} />;
  return (
    <Empty
      icon="alert"
      title="This screen could not be shown"
      action={<Button onClick={() => location.reload()}>Reload</Button>}
    >
      {describeError(fault)}
    </Empty>
  );
}

function LoggedOut(): VNode {
  const problem = linkProblem.use();
  return (
    <main class="logged-out">
      <Logo />
      <h1>Log in to nanobot</h1>
      {problem && <Note tone="error">{problem}</Note>}
      <p>Run this on the machine where nanobot runs, and open the link that it prints.</p>
      <pre>nanobot console</pre>
      <p class="muted">A link works once. There is no password to remember or to guess.</p>
    </main>
  );
}
