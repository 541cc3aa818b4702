// Lists the proxies that the config names.
import type { Settings } from "./schema.ts";

/** Every `proxy` setting that is set, with its key. */
export function proxySettings({ providers, channels, tools }: Settings): [key: string, address: string][] {
  const sections: Record<string, Record<string, { proxy?: string }>> = {
    providers,
    channels,
    tools: { web: tools.web },
    "tools.mcpServers": tools.mcpServers,
  };
  return Object.entries(sections).flatMap(([section, entries]) =>
    Object.entries(entries).flatMap(([name, { proxy }]): [string, string][] =>
      proxy ? [[`${section}.${name}.proxy`, proxy]] : [],
    ),
  );
}
