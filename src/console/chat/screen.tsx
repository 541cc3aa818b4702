// The Chat screen: the list of chats, and one of them.
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { carriesSecret } from "../../domain/chat-commands.ts";
import { isWebChatId, webConversation } from "../../domain/web-chat.ts";
import type { ChatSummary } from "../../manage/web-chats.ts";
import { call } from "../api.ts";
import { deleteConversation } from "../conversations/delete.tsx";
import { shortTime } from "../format.ts";
import { useAction, useDraft } from "../hooks.ts";
import { randomId } from "../random-id.ts";
import { go, href, redirect } from "../router.ts";
import { Button, Failure, IconLink, Note, Waiting } from "../ui/basics.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Form, Select, TextField } from "../ui/forms.tsx";
import { Logo } from "../ui/icons.tsx";
import { Header, ListRow, Split } from "../ui/layout.tsx";
import { LongList } from "../ui/long-list.tsx";
import { Composer, focusComposer, type Draft } from "./composer.tsx";
import { useFollowedChat, type Chat, type FollowedChat } from "./follow.ts";
import { Messages } from "./messages.tsx";
import { forget, offerUnsent, send, unsent } from "./unsent.ts";

const LAST_CHAT = "nanobot.chat";
const NO_DRAFT: Draft = { text: "", files: [] };
const STARTERS = ["What can you do?", "Remind me to stretch in 20 minutes", "Help me write a skill"];

/** A chat exists once something is sent in it. Until then it is only an id in the address. */
const newChatId = (): string => randomId(5);

export function ChatScreen({ path: [given = "", pane] }: { path: string[] }): VNode {
  const [fallback] = useState(() => localStorage.getItem(LAST_CHAT) ?? newChatId());
  const id = isWebChatId(given) ? given : (localStorage.getItem(LAST_CHAT) ?? fallback);
  useLayoutEffect(() => {
    localStorage.setItem(LAST_CHAT, id);
    if (id !== given) redirect("chat", id);
  }, [id, given]);
  useEffect(() => void offerUnsent(), []);
  const followed = useFollowedChat(id);
  return (
    <Split
      showing={pane === "list" ? "list" : "detail"}
      list={<ChatList chats={followed.chat?.state.chats} current={id} />}
    >
      <OneChat key={id} id={id} {...followed} chat={followed.chat?.id === id ? followed.chat : undefined} />
    </Split>
  );
}

function ChatList({ chats, current }: { chats: ChatSummary[] | undefined; current: string }): VNode {
  function draw(index: number): VNode | undefined {
    const chat = chats?.[index];
    const isUnread = chat?.unread && chat.id !== current;
    return (
      chat && (
        <ListRow
          href={href("chat", chat.id)}
          isCurrent={chat.id === current}
          title={chat.title ?? "Untitled"}
          aside={isUnread ? <span class="unread" role="img" aria-label="Unread" /> : shortTime(chat.updatedAt)}
        />
      )
    );
  }
  return (
    <>
      <Header title="Chats" level={2}>
        <Button icon="plus" onClick={() => go("chat", newChatId())}>
          New chat
        </Button>
      </Header>
      {chats?.length === 0 && (
        <p class="hint">Your chats will be listed here. They all share the same memory and skills.</p>
      )}
      <LongList label="Chats" count={chats?.length ?? 0} rowHeight={2.75} draw={draw} />
    </>
  );
}

function OneChat({ id, chat, problem, loadEarlier }: FollowedChat & { id: string }): VNode {
  const [draft = NO_DRAFT, setDraft] = useDraft<Draft>(`chat.${id}`, ({ text }) => !carriesSecret(text));
  const [sent, setSent] = useState(0);
  const summary = chat?.state.chats.find((each) => each.id === id);
  const mine = unsent.use().filter((message) => message.chat === id);
  const arrived = mine.filter(({ key }) => chat?.items.some((item) => item.key === key));
  const waiting = mine.filter((message) => !arrived.includes(message));

  useEffect(() => forget(arrived.map(({ key }) => key)), [arrived.length]);
  // What the gateway has taken is in the chat when it is next opened, though perhaps not on its latest page.
  useEffect(() => () => forget(unsent.get().flatMap(({ key, isTaken }) => (isTaken ? [key] : []))), []);
  const item = chat?.items.at(-1)?.id;
  useEffect(() => {
    if (summary?.unread && item !== undefined) call("chat/read", { chat: id, item }).catch(() => {});
  }, [summary?.unread, item]);

  function say(text: string, files: Draft["files"] = []): void {
    send(id, text, files);
    setSent(sent + 1);
  }
  function sayByButton(text: string): void {
    say(text);
    focusComposer();
  }
  const isEmpty = chat?.items.length === 0 && waiting.length === 0;
  return (
    <>
      <Header title={summary ? (summary.title ?? "Untitled") : "New chat"} back={href("chat", id, "list")}>
        {chat && <ModelChoice state={chat.state} onChoose={(name) => say(`/model ${name}`)} />}
        {summary && <ChatOptions chat={summary} />}
      </Header>
      {problem && (
        <div class="banner" role="alert">
          <Note tone="warning">
            {problem}
            <br />
            What you send is kept until the gateway answers.
          </Note>
        </div>
      )}
      {!chat && <div class="scroll">{!problem && <Waiting />}</div>}
      {isEmpty && <Welcome onPick={sayByButton} />}
      {chat && !isEmpty && (
        <Messages
          chat={chat}
          waiting={waiting}
          sent={sent}
          onEarlier={loadEarlier}
          onEdit={({ key, text }) => {
            setDraft({ ...draft, text: [text, draft.text].filter(Boolean).join("\n\n") });
            forget([key]);
            focusComposer();
          }}
        />
      )}
      <Composer
        draft={draft}
        onChange={setDraft}
        isBusy={chat?.state.busy ?? false}
        onStop={() => sayByButton("/stop")}
        onSend={() => {
          say(draft.text.trim(), draft.files);
          setDraft(undefined);
        }}
      />
    </>
  );
}

function ModelChoice({
  state: { presets, preset },
  onChoose,
}: {
  state: Chat["state"];
  onChoose(name: string): void;
}): VNode {
  if (presets.length === 1) return <small class="model one-line">{presets[0]?.model}</small>;
  const options = presets.map(({ name, model }): [string, string] => [
    name,
    name === "default" ? model : `${name} (${model})`,
  ]);
  return <Select label="Model" value={preset} options={options} onChange={onChoose} />;
}

function ChatOptions({ chat: { id, title } }: { chat: ChatSummary }): VNode {
  const [name, setName] = useState<string>();
  const action = useAction();
  async function rename(): Promise<void> {
    await call("chat/rename", { chat: id, title: name ?? "" });
    setName(undefined);
  }
  async function remove(): Promise<void> {
    if (await deleteConversation(webConversation(id))) redirect("chat", newChatId());
  }
  return (
    <>
      <IconLink icon="conversations" label="Show the trace" href={href("conversations", webConversation(id))} />
      <Button kind="quiet" icon="edit" label="Rename or delete" onClick={() => setName(title ?? "")} />
      {name !== undefined && (
        <Dialog title="This chat" onClose={() => setName(undefined)}>
          <Form onSubmit={() => action.run(rename)}>
            <TextField label="Name" value={name} onChange={setName} required />
            <Failure error={action.error} />
            <div class="row apart">
              <Button icon="trash" onClick={() => action.run(remove)}>
                Delete
              </Button>
              <Button kind="primary" isBusy={action.isBusy}>
                Save
              </Button>
            </div>
          </Form>
        </Dialog>
      )}
    </>
  );
}

function Welcome({ onPick }: { onPick(text: string): void }): VNode {
  return (
    <div class="scroll welcome">
      <Logo />
      <h2>What can I do for you?</h2>
      <p class="muted">I have the same skills and memory here as in your chat apps.</p>
      <div class="row wrap">
        {STARTERS.map((text) => (
          <Button key={text} onClick={() => onPick(text)}>
            {text}
          </Button>
        ))}
      </div>
    </div>
  );
}
