// How components load data, run actions and keep drafts.
import { useEffect, useRef, useState } from "preact/hooks";
import type { Api } from "../gateway/http/console/operations.ts";
import { describeError } from "../lib/errors.ts";
import { call, type Input, type Output } from "./api.ts";

export interface Query<Data> {
  /** The latest answer. It stays while a newer one is on its way, so nothing blinks. */
  data: Data | undefined;
  error: string | undefined;
  /** `data` does not answer the present input yet. */
  isLoading: boolean;
  reload(): void;
  /** Shows this at once, and asks again. For data that an action has just changed. */
  replace(data: Data): void;
}

interface QueryOptions {
  /** Waits this long for the input to stop changing. */
  delayMs?: number;
  /** Asks again this often, while the tab is visible. */
  everyMs?: number;
  /** Asks again when this changes. */
  revision?: unknown;
}

/** Calls an operation whenever its input changes. With no input it calls nothing. */
export function useQuery<Name extends keyof Api>(
  name: Name,
  input: Input<Name> | undefined,
  { delayMs = 0, everyMs, revision }: QueryOptions = {},
): Query<Output<Name>> {
  const asked = JSON.stringify(input);
  const [state, setState] = useState<{ asked?: string; data?: Output<Name>; error?: string }>({});
  const [reloads, setReloads] = useState(0);
  useEffect(() => {
    if (input === undefined) return setState({});
    const control = new AbortController();
    let timer = setTimeout(() => void ask(input), delayMs);
    async function ask(given: Input<Name>, isRepeat = false): Promise<void> {
      if (!isRepeat || !document.hidden) {
        const answer = await call(name, given, control.signal).then(
          (data) => ({ data, error: undefined }),
          (error: unknown) => ({ error: describeError(error) }),
        );
        if (control.signal.aborted) return;
        setState((last) => ({ data: last.asked === asked ? last.data : undefined, asked, ...answer }));
      }
      if (everyMs) timer = setTimeout(() => void ask(given, true), everyMs);
    }
    return () => {
      control.abort();
      clearTimeout(timer);
    };
  }, [name, asked, reloads, everyMs, revision]);
  const reload = (): void => setReloads((count) => count + 1);
  function replace(data: Output<Name>): void {
    setState({ asked, data });
    reload();
  }
  return { data: state.data, error: state.error, isLoading: state.asked !== asked, reload, replace };
}

export interface Action {
  /** Does nothing while an earlier run goes on. */
  run(work: () => Promise<unknown>): void;
  isBusy: boolean;
  error: string | undefined;
}

export function useAction(): Action {
  const [state, setState] = useState<{ isBusy: boolean; error?: string }>({ isBusy: false });
  const isRunning = useRef(false);
  async function run(work: () => Promise<unknown>): Promise<void> {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true });
    const error = await work().then(() => undefined, describeError);
    isRunning.current = false;
    setState({ isBusy: false, error });
  }
  return { run: (work) => void run(work), isBusy: state.isBusy, error: state.error };
}

/** State that outlasts a reload and a visit to another screen. `mayKeep` says whether a value may be stored. */
export function useDraft<T>(
  name: string,
  mayKeep: (value: T) => boolean = () => true,
): [T | undefined, (value: T | undefined) => void] {
  const key = `nanobot.draft.${name}`;
  const [draft, setDraft] = useState<T | undefined>(
    () => (JSON.parse(sessionStorage.getItem(key) ?? "null") as T | null) ?? undefined,
  );
  function set(value: T | undefined): void {
    setDraft(value);
    sessionStorage.removeItem(key);
    if (value !== undefined && mayKeep(value)) tryToStore(sessionStorage, key, value);
  }
  return [draft, set];
}

export function tryToStore(storage: Storage, key: string, value: unknown): void {
  try {
    storage.setItem(key, JSON.stringify(value));
  } catch {
    // The storage is full. The value is still in memory.
  }
}
