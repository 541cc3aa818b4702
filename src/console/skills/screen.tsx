// The Skills screen, with its four parts.
import type { VNode } from "preact";
import { href } from "../router.ts";
import { Header, Tabs } from "../ui/layout.tsx";
import { FindSkills } from "./find.tsx";
import { Library } from "./library.tsx";

export function SkillsScreen({ path: [given, ...rest] }: { path: string[] }): VNode {
  const parts = [
    { id: "library", title: "Library", view: <Library path={rest} /> },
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
