// The Conversations screen: a search over every channel, and the trace of one conversation.
import type { VNode } from "preact";
import { useCallback, useState } from "preact/hooks";
import { layOut, PLAIN_LISTS } from "../../channels/markdown/layout.ts";
import { textOf } from "../../channels/markdown/line.ts";
import { WEB_CHANNEL } from "../../domain/web-chat.ts";
import { counted } from "../../lib/text/format.ts";
import { call, type Output } from "../api.ts";
import { saveFile } from "../chat/files.tsx";
import { shortTime } from "../format.ts";
import { useAction, useQuery } from "../hooks.ts";
import { go, href, redirect } from "../router.ts";
import { Badge, Button, Empty, Failure, IconLink, Loaded } from "../ui/basics.tsx";
import { SearchBox, Select } from "../ui/forms.tsx";
import { Header, ListRow, Split } from "../ui/layout.tsx";
import { LongList } from "../ui/long-list.tsx";
import { deleteConversation } from "./delete.tsx";
import { Trace } from "./trace.tsx";

type Page = Output<"conversations/list">;
type Conversation = Page["rows"][number];

const REFRESH_MS = 15_000;
/** The list holds the rows in view, and up to this many on each side of them. */
const MARGIN = 100;
const channelOf = (id: string): string => id.split(":")[0] ?? "";

/** `lane` is a conversation's id, or that of its background work. */
export function ConversationsScreen({ path: [lane, turn] }: { path: string[] }): VNode {
  const id = lane?.split("#")[0] || undefined;
  const [offset, setOffset] = useState(0);
  const all = useQuery("conversations/list", { offset, limit: 3 * MARGIN, current: id }, { everyMs: REFRESH_MS });
  const onRange = useCallback((first: number) => setOffset(Math.max(0, Math.floor(first / MARGIN) - 1) * MARGIN), []);
  const [words, setWords] = useState("");
  const list = (
    <>
      <Header title="Conversations" />
      <div class="toolbar">
        <SearchBox label="Search all conversations" value={words} onChange={setWords} />
      </div>
      <Loaded query={all}>
        {(page) =>
          words.trim() ? (
            <SearchResults words={words} current={href("conversations", lane ?? "", turn ?? "")} />
          ) : (
            <ConversationList page={page} current={id} onRange={onRange} />
          )
        }
      </Loaded>
    </>
  );
  return (
    <Split list={list} showing={lane ? "detail" : "list"}>
      {lane && id ? (
        <>
          <TraceHeader
            id={id}
            lane={lane}
            conversation={[all.data?.current, ...(all.data?.rows ?? [])].find((each) => each?.id === id)}
            onDeleted={all.reload}
          />
          <Trace key={`${lane} ${turn}`} id={lane} around={Number(turn) || undefined} />
        </>
      ) : (
        <Empty icon="conversations" title="See what the bot did, and why">
          Choose a conversation to see each turn with its tool calls, times, cost and the hosts that it reached.
        </Empty>
      )}
    </Split>
  );
}

interface ConversationListProps {
  page: Page;
  current: string | undefined;
  onRange(first: number): void;
}

function ConversationList({ page: { rows, offset, total }, current, onRange }: ConversationListProps): VNode {
  if (total === 0) {
    return <p class="hint">Nobody has talked to the bot yet. Conversations from every channel will be listed here.</p>;
  }
  function draw(index: number): VNode {
    const each = rows[index - offset];
    if (!each) return <span class="hint">Loading…</span>;
    return (
      <ListRow
        href={href("conversations", each.lane)}
        isCurrent={each.id === current}
        title={each.title}
        aside={shortTime(each.updated)}
        lines={[withoutMarkdown(each.preview), factsOf(each)]}
      />
    );
  }
  return <LongList label="Conversations" count={total} rowHeight={5} draw={draw} onRange={onRange} />;
}

function withoutMarkdown(line: string): string {
  return layOut(line, PLAIN_LISTS)
    .map(({ spans }) => textOf(spans))
    .join(" ");
}

function factsOf({ id, messages, cost }: Conversation): string {
  return [channelOf(id), messages > 0 && counted(messages, "message"), cost].filter(Boolean).join(" · ");
}

function SearchResults({ words, current }: { words: string; current: string }): VNode {
  const found = useQuery("conversations/search", { words }, { delayMs: 200 });
  return (
    <Loaded query={found}>
      {(hits) => (
        <div class="scroll rows-of-list">
          <p class={hits.length > 0 ? "hidden" : "hint"} role="status">
            {hits.length > 0
              ? `${counted(hits.length, "message")} found.`
              : "No message has these words. Try fewer, or other ones."}
          </p>
          {hits.map(({ id, conversation, turn, at, text, title }) => (
            <ListRow
              key={id}
              href={href("conversations", conversation, turn)}
              isCurrent={href("conversations", conversation, turn) === current}
              title={title}
              aside={`${channelOf(conversation)} · ${shortTime(at)}`}
              excerpt={text}
            />
          ))}
        </div>
      )}
    </Loaded>
  );
}

interface TraceHeaderProps {
  id: string;
  lane: string;
  conversation: Conversation | undefined;
  onDeleted(): void;
}

function TraceHeader({ id, lane, conversation, onDeleted }: TraceHeaderProps): VNode {
  const action = useAction();
  const { title = id, audience = "private", background = [] } = conversation ?? {};
  async function save(): Promise<void> {
    saveFile(`${lane.replace(/\W+/g, "-")}.md`, new Blob([await call("conversations/export", { id: lane })]));
  }
  async function remove(): Promise<void> {
    if (!(await deleteConversation(id))) return;
    redirect("conversations");
    onDeleted();
  }
  const lanes = background.map((each): [string, string] => [each, each.slice(id.length + 1)]);
  return (
    <>
      <Header
        title={title}
        level={2}
        back={href("conversations")}
        badge={audience !== "private" && <Badge>{channelOf(audience)}</Badge>}
      >
        {lanes.length > 0 && (
          <Select
            label="Part of the conversation"
            value={lane}
            options={[[id, "The chat"], ...lanes]}
            onChange={(to) => go("conversations", to)}
          />
        )}
        {channelOf(id) === WEB_CHANNEL && (
          <IconLink icon="chat" label="Go on in the chat" href={href("chat", id.slice(WEB_CHANNEL.length + 1))} />
        )}
        <Button kind="quiet" icon="save" label="Export as Markdown" onClick={() => action.run(save)} />
        <Button
          kind="quiet"
          icon="trash"
          label="Delete the conversation"
          isBusy={action.isBusy}
          onClick={() => action.run(remove)}
        />
      </Header>
      {action.error && (
        <div class="banner">
          <Failure error={action.error} />
        </div>
      )}
    </>
  );
}
