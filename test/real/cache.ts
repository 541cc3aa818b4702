// How soon a real local model begins to answer, and how much of the prompt its server reuses.
// Usage: npm run real-cache -- [--server ollama|llamaCpp]
import { parseArgs } from "node:util";
import { connect } from "../../src/store/database.ts";
import { createHome } from "../fakes/home.ts";
import { startTelegram } from "../fakes/telegram.ts";
import { startLlamaCpp, startOllama } from "./servers.ts";

const { values } = parseArgs({ options: { server: { type: "string" } } });

const PATIENCE_MS = 30 * 60_000;
const QUESTION = "Here is one more line for my diary, about a long walk by the river and what I saw. Any thoughts?";

async function measure(provider: "llamaCpp" | "ollama"): Promise<void> {
  const server = await (provider === "ollama" ? startOllama("135m") : startLlamaCpp("135m"));
  const telegram = await startTelegram();
  const home = createHome({
    config: {
      providers: { [provider]: { apiBase: server.url, extraBody: { temperature: 0 } } },
      agents: { defaults: { model: `${provider}/smollm2:135m`, maxTokens: 32, maxToolIterations: 1 } },
      channels: { telegram: telegram.config },
      gateway: { port: 0 },
    },
  });
  const gateway = home.start(["gateway"]);
  const chat = telegram.direct();
  const ended = (work: string) => gateway.stderr.split(`"work":"${work}"`).length - 1;

  /** Does `act`, and waits until the gateway has finished one more piece of that kind of work. */
  async function finish(work: string, act: () => unknown): Promise<void> {
    const before = ended(work);
    await act();
    await gateway.until(() => ended(work) > before, PATIENCE_MS);
  }

  /** Of the latest request. Ollama tells it only to its log. */
  function reuse(): { reused: number; prompt: number } {
    if (provider === "ollama") {
      const [, prompt, reused] = [...server.log().matchAll(/loading cache slot.* prompt=(\d+) used=(\d+)/g)].at(-1)!;
      return { reused: Number(reused), prompt: Number(prompt) };
    }
    const db = connect(home.path(".nanobot/config.db"));
    const sql = "SELECT cache_read AS reused, input + cache_read AS prompt FROM requests ORDER BY at DESC LIMIT 1";
    const row = db.get<{ reused: number; prompt: number }>(sql)!;
    db.close();
    return row;
  }

  /** A command's answer follows all that was sent before it. */
  async function untilAllIsSent(): Promise<void> {
    const helps = () => chat.texts.filter((text) => text.includes("Ask me anything")).length;
    const before = helps();
    chat.send("/help");
    await gateway.until(() => helps() > before, PATIENCE_MS);
  }

  let asked = 0;
  async function ask(label?: string): Promise<void> {
    const [began, earlier] = [performance.now(), telegram.calls.length];
    await finish("message", () => chat.send(`Day ${++asked}. ${QUESTION}`));
    await untilAllIsSent();
    if (!label) return;
    const { reused, prompt } = reuse();
    const sent = telegram.calls.slice(earlier).filter(({ method }) => method.startsWith("sendMessage"));
    const firstWords = sent.find(({ params }) => !String(params.text).includes("slow to answer"))!;
    const seconds = ((firstWords.at - began) / 1000).toFixed(1);
    console.log(`| ${provider} | ${label} | ${seconds} s | ${Math.round((100 * reused) / prompt)}% of ${prompt} |`);
  }

  try {
    await gateway.prints("gateway started");
    await ask("The first message");
    while (asked < 9) await ask();
    await ask("The tenth");
    await finish("job", async () => {
      await home.run(["cron", "add", "--name", "check", "-m", "Say how the plants are doing.", "--every", "1d"]);
      await home.run(["cron", "run", "check"]);
    });
    await untilAllIsSent();
    await ask("After a job");
    await finish("memory", () => chat.send("/new"));
    await untilAllIsSent();
    await ask("After /new and its memory save");
  } finally {
    await home.remove();
    await Promise.all([server.close(), telegram.close()]);
  }
}

console.log("| Server | Message | To the first word | Prompt reused, in tokens |\n| --- | --- | --- | --- |");
for (const provider of ["ollama", "llamaCpp"] as const) {
  if ((values.server ?? provider) === provider) await measure(provider);
}
