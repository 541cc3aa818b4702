// Writes the file that config/mcp-logins.ts reads. It is in store/ because the locks are SQLite's.
import writeFileAtomic from "write-file-atomic";
import { mcpLoginsPath, readMcpLogins, type McpLogin } from "../config/mcp-logins.ts";
import { lock, withLock } from "./lock.ts";

/** Replaces a login by what `change` makes of it. Undefined removes it. */
export function changeMcpLogin(
  state: string,
  name: string,
  change: (login: McpLogin | undefined) => McpLogin | undefined,
): void {
  withLock(state, "mcp-logins", () => {
    const logins = readMcpLogins(state);
    const login = change(logins.get(name));
    if (login) logins.set(name, login);
    else logins.delete(name);
    writeFileAtomic.sync(mcpLoginsPath(state), JSON.stringify(Object.fromEntries(logins)), { mode: 0o600 });
  });
}

/**
 * Runs one refresh, login or logout of a server at a time, across processes. A refresh token often works only once, and
 * a server may take a second use for theft.
 */
export async function withMcpLoginLock<T>(state: string, name: string, work: () => T | Promise<T>): Promise<T> {
  const release = await lock(state, `mcp-login:${name}`);
  try {
    return await work();
  } finally {
    release();
  }
}
