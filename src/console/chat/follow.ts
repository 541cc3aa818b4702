// Keeps a copy of one chat up to date, by asking the gateway again and again for what has changed.
import { useEffect, useRef, useState } from "preact/hooks";
import type { ChatUpdate } from "../../gateway/http/console/chat.ts";
import { describeError } from "../../lib/errors.ts";
import type { ChatItem } from "../../manage/web-chats.ts";
import { call } from "../api.ts";

/** Streamed text is drawn at most this often. */
const UPDATE_MS = 40;
/** A long text takes longer to draw, so the wait grows by a millisecond for every so many characters. */
const CHARS_PER_MS = 250;
const RETRY_MS = 1000;

export interface Chat extends Omit<ChatUpdate, "state"> {
  id: string;
  state: NonNullable<ChatUpdate["state"]>;
}

export interface FollowedChat {
  /** Until the first answer for a chat, this is the chat that was shown before it. */
  chat: Chat | undefined;
  /** Why the gateway is not answering. */
  problem: string | undefined;
  loadEarlier(): void;
}

function merge(id: string, held: Chat | undefined, update: ChatUpdate): Chat | undefined {
  const state = update.state ?? held?.state;
  if (!state) return held;
  const { turn } = update;
  const continues = turn && turn.id === held?.turn?.id;
  // More may have happened than one answer holds, or the chat may have been deleted. Then what was held is dropped.
  const kept = held && !update.hasEarlier && state.chats.some((chat) => chat.id === id) ? held : undefined;
  return {
    id,
    state,
    stored: update.stored,
    items: kept && update.items.length === 0 ? kept.items : [...(kept?.items ?? []), ...update.items],
    hasEarlier: kept?.hasEarlier ?? update.hasEarlier,
    turn: continues ? { ...turn, text: (held.turn?.text ?? "") + turn.text } : turn,
  };
}

const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** A browser allows six connections to a server, so a tab that nobody sees must not hold one. */
function useVisibility(): boolean {
  const [isVisible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const update = (): void => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", update);
    return () => document.removeEventListener("visibilitychange", update);
  }, []);
  return isVisible;
}

export function useFollowedChat(id: string): FollowedChat {
  const [chat, setChat] = useState<Chat>();
  const [problem, setProblem] = useState<string>();
  const latest = useRef<Chat | undefined>(undefined);
  const held = (): Chat | undefined => (latest.current?.id === id ? latest.current : undefined);
  const hold = (next: Chat | undefined): void => setChat((latest.current = next));
  const isVisible = useVisibility();

  useEffect(() => {
    const control = new AbortController();
    const { signal } = control;
    async function follow(): Promise<void> {
      while (!signal.aborted && (isVisible || !held())) {
        const before = held();
        const turn = before?.turn && { id: before.turn.id, revision: before.turn.revision, length: before.turn.length };
        const had = before && { stored: before.stored, item: before.items.at(-1)?.id ?? 0, turn };
        try {
          const update = await call("chat/updates", { chat: id, had }, signal);
          if (signal.aborted) return;
          hold(merge(id, held(), update));
          setProblem(undefined);
          await pause(UPDATE_MS + (update.turn?.length ?? 0) / CHARS_PER_MS);
        } catch (error) {
          if (signal.aborted) return;
          setProblem(describeError(error));
          // The next answer is then not held back, and shows at once that the gateway is there again.
          if (latest.current) latest.current = { ...latest.current, stored: "" };
          await pause(RETRY_MS);
        }
      }
    }
    void follow();
    return () => control.abort();
  }, [id, isVisible]);

  const loadingBefore = useRef<ChatItem | undefined>(undefined);
  async function loadEarlier(): Promise<void> {
    const first = held()?.items[0];
    if (!first || loadingBefore.current === first) return;
    loadingBefore.current = first;
    const page = await call("chat/earlier", { chat: id, before: first.id }).catch(() => undefined);
    loadingBefore.current = undefined;
    const now = held();
    if (page && now?.items[0] === first) {
      hold({ ...now, items: [...page.items, ...now.items], hasEarlier: page.hasEarlier });
    }
  }
  return { chat, problem, loadEarlier: () => void loadEarlier() };
}
