import { afterEach, expect, it } from "vitest";
import { profile } from "../../src/sandbox/confine/seatbelt.ts";
import { fileSystemViewOf, machineViewOf } from "../../src/sandbox/confine/view.ts";
import { createHome } from "../fakes/home.ts";

const home = createHome();
afterEach(() => home.remove());

it("writes a profile in which deeper paths decide, and paths stay text", () => {
  const odd = home.path('a") (allow default) ("\\');
  const [work, state] = [home.path("work"), home.path("work/bots/state")];
  for (const folder of [odd, `${state}/home`, "skill", "skill/scripts"]) home.write(`${folder}/.env`, "");
  const reach = { writable: [work, `${state}/home`], readable: [odd], shared: [home.path("skill")], hidden: [state] };
  const policy = {
    audience: "private" as const,
    folder: work,
    cwd: work,
    home: `${state}/home`,
    tmp: work,
    network: true,
  };
  const view = fileSystemViewOf(
    { ...policy, ...reach },
    machineViewOf({ ...policy, ...reach }, { home: home.dir, path: "", agentFolders: [] }),
  );

  const lines = profile(view, { kind: "none" }).replaceAll(home.dir, "~").split("\n");
  expect(lines.slice(0, 2)).toEqual(["(version 1)", "(deny default)"]);
  expect(lines.filter((line) => line.includes("~"))).toEqual([
    String.raw`(allow file-read* (subpath "~/a\") (allow default) (\"\\"))`,
    '(allow file-read* (subpath "~/skill/scripts"))',
    '(deny file-read* file-write* (subpath "~/skill/scripts/.env"))',
    '(allow file-read* file-write* (subpath "~/work"))',
    '(deny file-read* file-write* (subpath "~/work/bots/state"))',
    '(allow file-read* file-write* (subpath "~/work/bots/state/home"))',
    '(deny file-write-unlink (literal "~/work/bots"))',
  ]);
  const guarded = profile({ ...view, readOnly: ["/app/.git/hooks"] }, { kind: "none" }).split("\n");
  expect(guarded).toContain('(deny file-write* (subpath "/app/.git/hooks"))');
  expect(guarded).toContain('(deny file-write-create file-write-unlink (literal "/app/.git"))');
  expect(profile(view, { kind: "none" })).not.toContain("network-");
  expect(profile(view, { kind: "open" })).toContain("(allow network-outbound (remote ip)");
  const outbound = profile(view, { kind: "port", port: 4711 }).match(/.*network-outbound.*|mDNSResponder/g);
  expect(outbound).toEqual(['(allow network-outbound (remote ip "localhost:4711"))']);
});
