// The messages of a chat: what is stored, then the turn that is running, then what is still being sent.
import type { VNode } from "preact";
import { useCallback, useMemo } from "preact/hooks";
import { withoutSecret } from "../../domain/chat-commands.ts";
import type { ChatItem, ShownCall, WebFile } from "../../manage/web-chats.ts";
import { call } from "../api.ts";
import { fullTime } from "../format.ts";
import { useAction } from "../hooks.ts";
import { Button, Failure, Note } from "../ui/basics.tsx";
import { Code, Diff, ToolCall } from "../ui/code.tsx";
import { Feed } from "../ui/feed.tsx";
import { RichText } from "../ui/rich-text.tsx";
import { focusComposer } from "./composer.tsx";
import { ChatFile } from "./files.tsx";
import type { Chat } from "./follow.ts";
import type { Unsent } from "./unsent.ts";

type Item<Kind> = ChatItem & { kind: Kind };

interface CallRow extends ShownCall {
  result?: Item<"result">;
  diffs: Item<"diff">[];
}

type Row = Item<"user" | "reply" | "file"> | (Omit<Item<"calls">, "calls"> & { calls: CallRow[] });

/** Puts each result and each diff with its call. */
function rowsOf(items: ChatItem[]): Row[] {
  const calls = new Map<string, CallRow>();
  return items.flatMap((item): Row[] => {
    if (item.kind === "result" || item.kind === "diff") {
      const owner = calls.get(item.callId);
      if (item.kind === "diff") owner?.diffs.push(item);
      else if (owner) owner.result = item;
      return [];
    }
    if (item.kind !== "calls") return [item];
    const own = item.calls.map((each): CallRow => ({ ...each, diffs: [] }));
    for (const each of own) calls.set(each.id, each);
    return [{ ...item, calls: own }];
  });
}

interface MessagesProps {
  chat: Chat;
  waiting: Unsent[];
  /** Changes when the owner sends something. */
  sent: number;
  onEarlier(): void;
  onEdit(message: Unsent): void;
}

export function Messages({ chat, waiting, sent, onEarlier, onEdit }: MessagesProps): VNode {
  const { id, items, turn, state } = chat;
  const rows = useMemo(() => rowsOf(items), [items]);
  const open = state.open.join();
  const draw = useCallback(
    (row: Row) => <RowView row={row} chat={id} isBusy={state.busy} open={state.open} />,
    [id, state.busy, open],
  );
  const last = rows.at(-1);
  const isAsking = last?.kind === "reply" && last.buttons?.some(({ data }) => state.open.includes(data));
  const isInCall = last?.kind === "calls" && last.calls.some(({ result }) => !result);
  return (
    <>
      <Feed label="Messages" rows={rows} draw={draw} onEarlier={chat.hasEarlier ? onEarlier : undefined} jump={sent}>
        {turn?.output && <Code caption="Output so far" text={turn.output.text.split("\n").slice(-12).join("\n")} />}
        {turn?.retry && <Note tone="warning">Trying again. {turn.retry}</Note>}
        {turn?.text && (
          <div class="reply">
            <RichText text={turn.text} />
          </div>
        )}
        {waiting.map((message) => (
          <div key={message.key} class="stack tight">
            <UserMessage text={withoutSecret(message.text)} files={message.files} at={message.at} />
            {message.refusal ? (
              <Note tone="error" action={<Button onClick={() => onEdit(message)}>Edit</Button>}>
                Not sent. {message.refusal}
              </Note>
            ) : (
              !message.isTaken && <small class="sending">Sending…</small>
            )}
          </div>
        ))}
        {state.busy && !turn?.text && !isAsking && !isInCall && (
          <div class="thinking" role="img" aria-label="nanobot is working">
            <i /> <i /> <i />
          </div>
        )}
      </Feed>
      {/* A screen reader hears of a reply once, when it is complete. */}
      <div class="hidden" role="status">
        {last?.kind === "reply" && (isAsking ? "nanobot has a question." : "nanobot has replied.")}
      </div>
    </>
  );
}

function UserMessage({ text, files, at }: { text: string; files: WebFile[]; at: number }): VNode {
  return (
    <div class="from-user" title={fullTime(at)}>
      <span class="hidden">You: </span>
      {files.map((file) => (
        <ChatFile key={file.id} file={file} />
      ))}
      {text && (
        <p class="bubble" dir="auto">
          {text}
        </p>
      )}
    </div>
  );
}

function RowView({ row, chat, isBusy, open }: { row: Row; chat: string; isBusy: boolean; open: string[] }): VNode {
  if (row.kind === "user") return <UserMessage {...row} />;
  if (row.kind === "file") return <ChatFile file={row.file} path={row.path} />;
  if (row.kind === "reply") return row.buttons ? <Question item={row} chat={chat} open={open} /> : <Reply item={row} />;
  return (
    <div class={`stack tight ${row.text ? "" : "only-calls"}`}>
      {row.text && <RichText text={row.text} />}
      {row.calls.map(({ id, summary, input, result, diffs }) => (
        <div key={id} class="stack tight">
          <ToolCall
            summary={summary}
            input={input}
            result={result?.text}
            outcome={result ? (result.failed ? "failed" : "done") : isBusy ? "running" : "unknown"}
          />
          {diffs.map((diff) => (
            <Diff key={diff.id} caption={diff.path} lines={diff.lines} omitted={diff.omitted} />
          ))}
        </div>
      ))}
    </div>
  );
}

function Reply({ item: { text, format, failed } }: { item: Item<"reply"> }): VNode {
  const words = <RichText text={text} format={format} />;
  if (failed) return <Note tone="error">{words}</Note>;
  return (
    <div class={format === "notice" ? "notice" : "reply"}>
      <span class="hidden">nanobot: </span>
      {words}
    </div>
  );
}

function Question({
  item: { text, format, buttons = [] },
  chat,
  open,
}: {
  item: Item<"reply">;
  chat: string;
  open: string[];
}): VNode {
  const pressing = useAction();
  const isOpen = buttons.some(({ data }) => open.includes(data));
  return (
    <div class={`question stack tight ${isOpen ? "open" : ""}`}>
      {/* Its last line says how to answer where there are no buttons. */}
      <RichText text={text.replace(/\nReply `.*$/, "")} format={format} />
      {isOpen ? (
        <div class="row wrap">
          {buttons.map(({ label, data }, index) => (
            <Button
              key={data}
              kind={index === 0 ? "primary" : undefined}
              onClick={() => pressing.run(() => call("chat/press", { chat, data }).then(focusComposer))}
            >
              {label}
            </Button>
          ))}
        </div>
      ) : (
        <small>This question is closed.</small>
      )}
      <Failure error={pressing.error} />
    </div>
  );
}
