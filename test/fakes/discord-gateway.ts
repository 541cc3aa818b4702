// Discord's gateway: sessions that number their events, so that a resume can replay what was missed.
import type { Server } from "node:http";
import { type WebSocket, WebSocketServer } from "ws";
import { changed } from "./until.ts";

export const INTENTS = { guilds: 1, guildMessages: 1 << 9, directMessages: 1 << 12, messageContent: 1 << 15 };

export interface GatewaySettings {
  token: string;
  /** False closes with 4014 when the bot asks for the Message Content intent. */
  messageContent: boolean;
  /** False answers every resume with Invalid Session. */
  resumes: boolean;
  /** False leaves heartbeats unanswered, as on a dead connection. */
  heartbeatAcks: boolean;
  heartbeatMs: number;
}

interface Session {
  id: string;
  intents: number;
  sequence: number;
  /** The latest frames, for a resume. */
  frames: { op: 0; s: number; t: string; d: unknown }[];
  socket?: WebSocket;
}

interface Payload {
  op: number;
  d: { token: string; intents: number; session_id: string; seq: number };
}

export function startGateway(server: Server, settings: GatewaySettings, greeting: (id: string) => [string, object][]) {
  const sockets = new WebSocketServer({ server });
  const sessions = new Map<string, Session>();
  const counts = { identifies: 0, resumes: 0, rejectedResumes: 0, heartbeats: 0 };

  function emit(session: Session, t: string, d: unknown) {
    const frame = { op: 0 as const, s: ++session.sequence, t, d };
    if (session.frames.push(frame) > 1000) session.frames.shift();
    session.socket?.send(JSON.stringify(frame));
  }

  function receive(socket: WebSocket, { op, d }: Payload) {
    if (op === 1) {
      counts.heartbeats++;
      if (settings.heartbeatAcks) socket.send('{"op":11}');
    }
    if (op !== 2 && op !== 6) return;
    if (op === 2) counts.identifies++;
    if (d.token.replace(/^Bot /, "") !== settings.token) return socket.close(4004, "Authentication failed.");
    if (op === 2) {
      if (d.intents & INTENTS.messageContent && !settings.messageContent) {
        return socket.close(4014, "Disallowed intent(s).");
      }
      for (const [id, old] of sessions) if (!old.socket) sessions.delete(id);
      const session: Session = {
        id: `session${counts.identifies}`,
        intents: d.intents,
        sequence: 0,
        frames: [],
        socket,
      };
      sessions.set(session.id, session);
      for (const [event, data] of greeting(session.id)) {
        if (event === "READY" || d.intents & INTENTS.guilds) emit(session, event, data);
      }
      return;
    }
    const session = sessions.get(d.session_id);
    if (!session || !settings.resumes) {
      counts.rejectedResumes++;
      return socket.send('{"op":9,"d":false}');
    }
    counts.resumes++;
    session.socket = socket;
    for (const frame of session.frames) if (frame.s > d.seq) socket.send(JSON.stringify(frame));
    emit(session, "RESUMED", {});
  }

  function detach(socket: WebSocket) {
    for (const session of sessions.values()) if (session.socket === socket) session.socket = undefined;
    changed();
  }

  sockets.on("connection", (socket) => {
    socket.on("error", () => socket.terminate());
    socket.on("close", () => detach(socket));
    socket.on("message", (data: Buffer) => {
      receive(socket, JSON.parse(data.toString()) as Payload);
      changed();
    });
    socket.send(JSON.stringify({ op: 10, d: { heartbeat_interval: settings.heartbeatMs } }));
  });

  return {
    counts,
    online: () => [...sessions.values()].some(({ socket }) => socket),
    /** Sends an event to each session for which `shape` gives something. */
    dispatch(event: string, shape: (intents: number) => unknown) {
      for (const session of sessions.values()) {
        const data = shape(session.intents);
        if (data) emit(session, event, data);
      }
    },
    /** Closes the connection with this code, or without one just drops it. */
    disconnect: (code?: number) => {
      for (const socket of sockets.clients) {
        detach(socket);
        if (code) socket.close(code);
        else socket.terminate();
      }
    },
  };
}

export type Gateway = ReturnType<typeof startGateway>;
