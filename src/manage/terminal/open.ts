// Opens a terminal's session: in the gateway if one is running, or else in this process.
import type { Config } from "../../config/config.ts";
import { useZoneOf } from "../../config/timezone.ts";
import { ConflictError, OperationError } from "../../lib/errors.ts";
import { silentLogger } from "../../lib/log.ts";
import { connectToGateway } from "../control/client.ts";
import type { TerminalCalls } from "../control/protocol.ts";
import { manage } from "../operations.ts";
import type { TerminalRequest, TerminalSession, TerminalView } from "./types.ts";

const GATEWAY_GONE = "The gateway stopped before this was finished. It may be partly done.";

interface Opened {
  session: TerminalSession;
  isOpen(): boolean;
}

/** The session outlasts a gateway: once that has stopped, the next message opens it again. */
export async function openTerminal(
  config: Config,
  request: TerminalRequest,
  view: TerminalView,
): Promise<TerminalSession> {
  const open = async (): Promise<Opened> =>
    (await inGateway(config, request, view)) ?? inThisProcess(config, request, view);
  let opened = await open();
  /** Messages are sent in order, also while the session is being opened again. */
  let sending: Promise<unknown> = Promise.resolve();
  const whileOpen = async <T>(call: (session: TerminalSession) => Promise<T>, otherwise: T): Promise<T> =>
    opened.isOpen() ? call(opened.session) : otherwise;

  async function current(): Promise<TerminalSession> {
    if (!opened.isOpen()) opened = await open();
    return opened.session;
  }
  function inOrder<T>(call: (session: TerminalSession) => Promise<T>): Promise<T> {
    const result = sending.then(current).then(call);
    sending = result.catch(() => {});
    return result;
  }

  return {
    model: opened.session.model,
    send: (text, options) => inOrder((session) => session.send(text, options)),
    idle: () => sending.then(() => opened.session.idle()),
    stop: () => sending.then(() => whileOpen((session) => session.stop(), 0)),
    abort: () => whileOpen((session) => session.abort(), undefined),
    isSavingMemory: () => whileOpen((session) => session.isSavingMemory(), false),
    skillNames: () => inOrder((session) => session.skillNames()),
    usage: () => opened.session.usage(),
    close: () => sending.then(() => whileOpen((session) => session.close(), undefined)),
  };
}

async function inGateway(config: Config, request: TerminalRequest, view: TerminalView): Promise<Opened | undefined> {
  const questions = new Map<number, AbortController>();
  const calls: TerminalCalls = {
    ...view,
    ask(number, question) {
      const control = new AbortController();
      questions.set(number, control);
      return view.ask(question, control.signal).finally(() => questions.delete(number));
    },
    withdraw: (number) => questions.get(number)?.abort(),
  };
  const connection = await connectToGateway(config, calls).catch((error: unknown) => {
    if (!(error instanceof ConflictError)) throw error;
    view.post({ kind: "notice", text: `${error.message} Until then, this command works by itself.` });
  });
  if (!connection) return undefined;
  const { gateway, isOpen } = connection;

  const model = await gateway.openTerminal(request).catch((error: unknown) => {
    if (!isOpen()) return undefined;
    connection.close();
    throw error;
  });
  if (model === undefined) {
    connection.close();
    return undefined;
  }

  /** Whether a message has been sent and is not known to be done. */
  let isBusy = false;
  function lost(error: unknown): never {
    if (isOpen()) throw error;
    for (const control of questions.values()) control.abort();
    view.endTurn();
    isBusy = false;
    throw new OperationError(GATEWAY_GONE);
  }
  const session: TerminalSession = {
    model,
    async send(text, options) {
      await gateway.send(text, options).catch(lost);
      isBusy = true;
    },
    async idle() {
      if (!isBusy && !isOpen()) return;
      await gateway.idle().catch(lost);
      isBusy = false;
    },
    stop: () => gateway.stop().catch(lost),
    abort: () => gateway.abort().catch(lost),
    isSavingMemory: () => gateway.isSavingMemory().catch(lost),
    skillNames: () => gateway.skillNames().catch(lost),
    usage: () => gateway.usage().catch(lost),
    // The gateway also closes the session of a connection that has ended, so it need not answer.
    close: () =>
      gateway
        .close()
        .catch(() => {})
        .finally(connection.close),
  };
  return { session, isOpen };
}

async function inThisProcess(config: Config, request: TerminalRequest, view: TerminalView): Promise<Opened> {
  const [
    { openTerminalSession, terminalConfig },
    { withDefaultModel },
    { openStore },
    { ServerPool },
    { pruneOldData },
  ] = await Promise.all([
    import("./session.ts"),
    import("../../models/resolve.ts"),
    import("../../store/open.ts"),
    import("../../tools/mcp/pool.ts"),
    import("../housekeeping.ts"),
  ]);
  const db = openStore(config);
  function load(): Config {
    const edited = terminalConfig(request);
    useZoneOf(edited);
    return edited;
  }
  const configs = { first: withDefaultModel(config, request.model), load };
  const session = await openTerminalSession(
    request,
    configs,
    { db, log: silentLogger, servers: new ServerPool(), manage },
    view,
  );
  async function close(): Promise<void> {
    try {
      await session.close();
      pruneOldData(config, db);
    } finally {
      db.close();
    }
  }
  return { session: { ...session, close }, isOpen: () => true };
}
