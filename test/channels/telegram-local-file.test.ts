import { expect, onTestFinished, test } from "vitest";
import { readLocalFile } from "../../src/channels/telegram/local-file.ts";
import { createHome } from "../fakes/home.ts";

test("a local Bot API server's file that is missing, or is not the bot's, is refused with the cause and no token", async () => {
  const home = createHome();
  onTestFinished(() => home.remove());
  const token = "1:secret";
  home.write(`${token}/documents/file_0`, "ours");
  home.write("private.txt", "not ours");
  const read = (path: string) =>
    readLocalFile(`${home.dir}/${token}/${path}`, token, 100, new AbortController().signal).then(String, String);

  expect(await read("documents/file_0")).toBe("ours");
  expect(await read("../private.txt")).toMatch(/--local.*outside the bot's folder/);
  expect(await read("documents/gone")).toMatch(/--local.*ENOENT/);
  expect(await read("documents/gone")).not.toContain(token);
});
