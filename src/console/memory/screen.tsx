// The Memory screen: the files that make up the bot's persona and memory.
import type { VNode } from "preact";
import { href } from "../router.ts";
import { Editor } from "../ui/editor.tsx";
import { History } from "../ui/history.tsx";
import { Header, ListRow, Page, Split, Tabs } from "../ui/layout.tsx";

const MEMORY = { name: "MEMORY.md", title: "Memory", about: "What the bot has noted for later", hasHistory: true };
const FILES = [
  MEMORY,
  { name: "USER.md", title: "About you", about: "Who you are, and what you like", hasHistory: true },
  { name: "SOUL.md", title: "Persona", about: "Who the bot is, and how it speaks", hasHistory: true },
  { name: "AGENTS.md", title: "Instructions", about: "Standing rules for its work", hasHistory: true },
  { name: "HEARTBEAT.md", title: "Heartbeat", about: "What it checks at intervals", hasHistory: false },
];

export function MemoryScreen({ path: [chosen, tab] }: { path: string[] }): VNode {
  const file = FILES.find(({ name }) => name === chosen) ?? MEMORY;
  const target = { kind: "file" as const, name: file.name };
  const showsHistory = tab === "history" && file.hasHistory;
  const list = (
    <>
      <Header title="Memory" />
      <div class="scroll rows-of-list">
        {FILES.map(({ name, title, about }) => (
          <ListRow
            key={name}
            href={href("memory", name)}
            isCurrent={name === file.name}
            title={title}
            aside={name}
            lines={[about]}
          />
        ))}
      </div>
    </>
  );
  const tabs = [
    { title: "Edit", href: href("memory", file.name), isCurrent: !showsHistory },
    { title: "History", href: href("memory", file.name, "history"), isCurrent: showsHistory },
  ];
  return (
    <Split list={list} showing={chosen ? "detail" : "list"}>
      <Header title={file.name} level={2} back={href("memory")} />
      {file.hasHistory && <Tabs label="Views of the file" tabs={tabs} />}
      <Page key={file.name} label={file.title}>
        {showsHistory ? <History target={target} /> : <Editor target={target} label={file.name} />}
      </Page>
    </Split>
  );
}
