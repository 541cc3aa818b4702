import { expect, test } from "vitest";
import { call, together } from "../fakes/script.ts";
import { atTerminal } from "./pty.ts";
import { terminalWorld } from "./world.ts";

test.each(["by itself", "through the gateway"])("the terminal shows output, diffs and reasons %s", async (way) => {
  const { model, home, gateway } = await terminalWorld({ config: { tools: { exec: { sandbox: "off" } } } });
  if (way !== "by itself") await gateway();
  home.write(`${home.workspace}/list.txt`, "tea\nmilk\n");
  model.reply(
    call("exec", { command: "echo step $((1+1)); until [ -e go ]; do sleep 0.02; done; echo last $((2+1))" }),
    call("edit_file", { path: "list.txt", old_text: "milk", new_text: "oats" }),
    together(call("read_file", { path: "absent.txt" }), call("list_dir", { path: "." }), call("frobnicate", {})),
    call("exec", { command: "echo broken $((2+2)) >&2; exit 7" }),
    "Over.",
  );
  const terminal = atTerminal(home, ["agent", "-m", "Go"]);

  await terminal.sees("\n  step 2");
  home.write(`${home.workspace}/go`, "");

  expect(await terminal.exited).toBe(0);
  const screen = terminal.screen();
  expect(screen).toContain("  step 2\n  last 3\n· edit_file: list.txt\n  @@ -1,2 +1,2 @@\n   tea\n  -milk\n  +oats\n");
  expect(screen).toContain("✗ read_file: absent.txt\n  There is no file absent.txt.\n· list_dir: .\n");
  expect(screen).toContain("✗ frobnicate\n  There is no tool frobnicate.");
  expect(screen).toContain("  broken 4\n  Exit code 7\n\nOver.");
});
