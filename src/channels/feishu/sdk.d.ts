// The parts of the SDK that are in use. Its own types are 17 MB, which every type check would have to read.
declare module "@larksuiteoapi/node-sdk/lib/index.js" {
  type Logger = Record<"error" | "warn" | "info" | "debug" | "trace", () => void>;

  export class EventDispatcher {
    constructor(options: { logger: Logger });
    /** An event is acknowledged when its handler has returned, and sent again if that throws. */
    register(handlers: Record<string, (event: never) => Promise<unknown>>): this;
  }

  export class WSClient {
    constructor(options: {
      appId: string;
      appSecret: string;
      logger: Logger;
      httpInstance: { request(): Promise<unknown> };
      agent: import("node:http").Agent;
      autoReconnect: boolean;
      handshakeTimeoutMs: number;
      wsConfig: { pingTimeout: number };
      onReady(): void;
      onError(error: Error): void;
    });
    start(options: { eventDispatcher: EventDispatcher }): Promise<void>;
    close(options: { force: boolean }): void;
  }
}
