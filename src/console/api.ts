// Calls to the gateway, and the login that they carry. Every address here is a path, so the key goes to no other origin.
import type { Api } from "../gateway/http/console/operations.ts";
import type { WebFile } from "../manage/web-chats.ts";
import { sharedValue } from "./shared-value.ts";

export type Input<Name extends keyof Api> = Parameters<Api[Name]["run"]>[0];
export type Output<Name extends keyof Api> = Awaited<ReturnType<Api[Name]["run"]>>;

/** localStorage belongs to one origin, port included. A cookie would not. */
const STORED_KEY = "nanobot.login";

export const loginKey = sharedValue(localStorage.getItem(STORED_KEY));
addEventListener("storage", () => loginKey.set(localStorage.getItem(STORED_KEY)));

/** The gateway has been upgraded since this page was loaded. */
export const isOutdated = sharedValue(false);
let firstBuild: string | null = null;

const UNREACHABLE = "The gateway cannot be reached. If it has stopped, start it with: nanobot gateway";

export class ApiError extends Error {
  /** 0 when the gateway was not reached. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }

  /** Whether the same request may work in a moment. */
  get mayPass(): boolean {
    return this.status === 0 || this.status > 500;
  }
}

async function request(path: string, init: RequestInit, key = loginKey.get()): Promise<Response> {
  const response = await fetch(path, { ...init, headers: { "x-nanobot-login": key ?? "" }, redirect: "error" }).catch(
    () => {
      throw new ApiError(0, UNREACHABLE);
    },
  );
  const build = response.headers.get("x-nanobot-build");
  firstBuild ??= build;
  if (build && build !== firstBuild) isOutdated.set(true);
  if (response.ok) return response;

  // A proxy's error page is not JSON.
  const body = (await response.json().catch(() => undefined)) as { error?: { message: string } } | undefined;
  if (response.status === 401 && body?.error && key === loginKey.get()) {
    localStorage.removeItem(STORED_KEY);
    loginKey.set(null);
  }
  const fromProxy =
    response.status > 500 ? UNREACHABLE : `A proxy has refused the request, with HTTP ${response.status}.`;
  throw new ApiError(response.status, body?.error?.message ?? fromProxy);
}

export async function call<Name extends keyof Api>(
  name: Name,
  input: Input<Name>,
  signal?: AbortSignal,
): Promise<Output<Name>> {
  const response = await request(`/api/${name}`, { method: "POST", body: JSON.stringify(input), signal });
  return (await response.json()) as Output<Name>;
}

/** Trades a link's code for this browser's key. */
export async function logIn(code: string): Promise<void> {
  const { key } = (await (await request("/login", { method: "POST" }, code)).json()) as { key: string };
  // The browser's earlier login would stay in the list with nobody to use it.
  if (loginKey.get()) await request("/api/logout", { method: "POST" }).catch(() => {});
  localStorage.setItem(STORED_KEY, key);
  loginKey.set(key);
}

/** Also forgets drafts and unsent messages. */
export async function logOut(): Promise<void> {
  await request("/api/logout", { method: "POST" });
  localStorage.clear();
  sessionStorage.clear();
  location.replace("/");
}

export async function upload(file: File): Promise<WebFile> {
  const response = await request(`/api/files?name=${encodeURIComponent(file.name.toWellFormed())}`, {
    method: "POST",
    body: file,
  });
  return (await response.json()) as WebFile;
}

export async function download(id: string): Promise<Blob> {
  return (await request(`/api/files/${encodeURIComponent(id)}`, {})).blob();
}
