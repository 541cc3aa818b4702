// The Skills screen, with its four parts.
import type { VNode } from "preact";
import { useQuery } from "../hooks.ts";
import { href } from "../router.ts";
import { Header, Tabs } from "../ui/layout.tsx";
import { FindSkills } from "./find.tsx";
import { Library } from "./library.tsx";
import { Proposals } from "./proposals.tsx";
import { TryRequest } from "./try.tsx";

const REFRESH_MS = 15_000;

export function SkillsScreen({ path: [given, ...rest] }: { path: string[] }): VNode {
  const proposals = useQuery("proposals/list", {}, { everyMs: REFRESH_MS });
  const waiting = proposals.data?.filter(({ state }) => state === "open").length;
  const parts = [
    { id: "library", title: "Library", view: <Library path={rest} /> },
    { id: "try", title: "Try a request", view: <TryRequest /> },
    { id: "proposals", title: "Proposals", count: waiting, view: <Proposals query={proposals} /> },
    { id: "find", title: "Find more", view: <FindSkills /> },
  ];
  const current = parts.find(({ id }) => id === given) ?? parts[0];
  return (
    <>
      <div class="screen-top">
        <Header title="Skills" />
        <Tabs
          label="Parts of the workbench"
          tabs={parts.map((part) => ({ ...part, href: href("skills", part.id), isCurrent: part === current }))}
        />
      </div>
      {current?.view}
    </>
  );
}
