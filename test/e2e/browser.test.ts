// The built-in browser skill, on real Chromium in the sandbox.
import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "../fakes/anthropic.ts";
import { repo } from "../fakes/home.ts";
import { serve } from "../fakes/server.ts";
import { available, works } from "../sandbox/available.ts";
import { closing, telegramWorld } from "./world.ts";

const PAGE = `<body><script>
  document.body.innerHTML = "<input aria-label=Name><button>Greet</button><p></p>";
  const [input, button, answer] = document.body.children;
  button.onclick = () => (answer.textContent = "Hello " + input.value);
</script>`;
const INNER_SERVER = `require("http").createServer((_, response) => response.end("inner page")).listen(8000, () => console.log("up"))`;

test.skipIf(!available.bubblewrap || !works("chromium", "--version"))(
  "it types and clicks on a listed page and opens the sandbox's own, connects to nothing else, and sends a picture",
  async () => {
    const site = closing(
      await serve(async (_, response) => void response.setHeader("content-type", "text/html").end(PAGE)),
    );
    const { host } = new URL(site.url);
    const tools = { ssrfWhitelist: [host], exec: { pathAppend: join(repo, "node_modules/.bin") } };
    const { home, model, chat, gateway } = await telegramWorld({ config: { tools } });
    const browser = `node ${join(repo, "builtin-skills/browser/scripts/browser.mjs")}`;
    const steps = (...each: string[]) =>
      call("exec", { command: each.map((step) => `${browser} ${step}`).join(" && ") });
    model.reply(
      call("skill", { action: "get", name: "browser" }),
      call("exec", { command: `node -e '${INNER_SERVER}'`, background: true }),
      steps(`open ${site.url}`, "snapshot -i"),
      steps("fill @e1 Anna", "click @e2", "get text p", "screenshot /tmp/page.png"),
      steps("open http://localhost:8000", "get text body"),
      call("process", { action: "list" }),
      "Here it is. ![](/tmp/page.png)",
    );
    await gateway();
    chat.send("Greet Anna on that page.");
    await model.until(() => chat.messages.some(({ file }) => file?.kind === "photo"));

    const [skill, , opened, used, inner, running] = model.requests
      .slice(1)
      .map(({ lastToolResults }) => lastToolResults[0].text);
    expect(skill).toContain(browser.slice("node ".length));
    expect(opened).toContain('button "Greet" [ref=e2]');
    expect(used).toContain("Hello Anna");
    expect(inner).toContain("inner page");
    expect(running.match(/A server listens on port \d+/g)).toEqual(["A server listens on port 8000"]);
    const { stdout } = await home.run(["sessions", "show", `telegram:${chat.id}`]);
    expect(stdout).toContain(host);
    expect(stdout).not.toMatch(/google|duckduckgo/);
  },
);
