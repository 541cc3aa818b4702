// The Conversations screen: a search over every channel, and the trace of one conversation.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { layOut, PLAIN_LISTS } from "../../channels/markdown/layout.ts";
import { textOf } from "../../channels/markdown/line.ts";
import { WEB_CHANNEL } from "../../domain/web-chat.ts";
import { counted } from "../../lib/text/format.ts";
import { call, type Output } from "../api.ts";
import { saveFile } from "../chat/files.tsx";
import { shortTime } from "../format.ts";
import { useAction, useQuery } from "../hooks.ts";
import { go, href, redirect } from "../router.ts";
import { Badge, Button, Empty, Failure, Loaded, SearchBox, Select } from "../ui/basics.tsx";
import { Icon } from "../ui/icons.tsx";
import { Header, ListRow, Split } from "../ui/layout.tsx";
import { LongList } from "../ui/long-list.tsx";
import { deleteConversation } from "./delete.tsx";
import { Trace } from "./trace.tsx";

type Conversation = Output<"conversations/list">[number];

const REFRESH_MS = 15_000;
const channelOf = (id: string): string => id.split(":")[0] ?? "";

/** `lane` is a conversation's id, or that of its background work. */
export function ConversationsScreen({ path: [lane, turn] }: { path: string[] }): VNode {
  const all = useQuery("conversations/list", {}, { everyMs: REFRESH_MS });
  const [words, setWords] = useState("");
  const id = lane?.split("#")[0];
  const list = (
    <>
      <Header title="Conversations" />
      <div class="toolbar">
        <SearchBox label="Search all conversations" value={words} onChange={setWords} />
      </div>
      <Loaded query={all}>
        {(conversations) =>
          words.trim() ? (
            <Found
              words={words}
              conversations={conversations}
              current={href("conversations", lane ?? "", turn ?? "")}
            />
          ) : (
            <All conversations={conversations} current={id} />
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
            conversation={all.data?.find((each) => each.id === id)}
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

function All({ conversations, current }: { conversations: Conversation[]; current: string | undefined }): VNode {
  if (conversations.length === 0) {
    return <p class="hint">Nobody has talked to the bot yet. Conversations from every channel will be listed here.</p>;
  }
  function draw(index: number): VNode | undefined {
    const each = conversations[index];
    return (
      each && (
        <ListRow
          href={href("conversations", each.lane)}
          isCurrent={each.id === current}
          title={each.title}
          aside={shortTime(each.updated)}
          lines={[withoutMarkdown(each.preview), factsOf(each)]}
        />
      )
    );
  }
  return <LongList label="Conversations" count={conversations.length} rowHeight={5} draw={draw} />;
}

function withoutMarkdown(line: string): string {
  return layOut(line, PLAIN_LISTS)
    .map(({ spans }) => textOf(spans))
    .join(" ");
}

function factsOf({ id, messages, cost }: Conversation): string {
  return [channelOf(id), messages > 0 && counted(messages, "message"), cost].filter(Boolean).join(" · ");
}

function Found({
  words,
  conversations,
  current,
}: {
  words: string;
  conversations: Conversation[];
  current: string;
}): VNode {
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
          {hits.map(({ id, conversation, turn, at, text }) => (
            <ListRow
              key={id}
              href={href("conversations", conversation, turn)}
              isCurrent={href("conversations", conversation, turn) === current}
              title={conversations.find((each) => each.id === conversation)?.title ?? conversation}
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
          <a
            class="button quiet square"
            href={href("chat", id.slice(WEB_CHANNEL.length + 1))}
            aria-label="Go on in the chat"
            title="Go on in the chat"
          >
            <Icon name="chat" />
          </a>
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
