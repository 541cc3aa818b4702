import { ChannelError, type Channel, type Input } from "../../../src/domain/channel.ts";

interface Settings {
  appKey: string;
  passPhrase: string;
  apiRoot?: string;
  edits: boolean;
}

async function call<T>({ apiRoot, appKey, passPhrase }: Settings, method: string, body = {}, signal?: AbortSignal) {
  const request = { method: "POST", body: JSON.stringify({ appKey, passPhrase, ...body }), signal };
  const response = await fetch(`${apiRoot}/${method}`, request).catch(() => {
    throw new ChannelError("transient", "Pager did not answer.", { mayHaveArrived: true });
  });
  if (!response.ok) throw new ChannelError("setup", await response.text());
  return (await response.json()) as T;
}

export function openPager(settings: Settings): Channel {
  let after = 0;
  return {
    name: "pager",
    limits: { perSecond: 100, textLength: 5000, nonceMs: 0, reconnectMs: 1000, updateMs: { direct: 0, group: 0 } },
    async listen(listener, signal) {
      await call(settings, "me");
      for (listener.alive(); !signal.aborted; after++) {
        listener.receive(await call<Input>(settings, "next", { after }, signal));
      }
    },
    render: (plain) => [{ plain }],
    send: ({ chat }, { plain }) => call(settings, "send", { chat, text: plain }),
    edit: settings.edits ? (_, id, { plain }) => call(settings, "edit", { id, text: plain }) : undefined,
  };
}

export async function checkPager(settings: Settings) {
  return { account: await call<string>(settings, "me"), advice: [] };
}
