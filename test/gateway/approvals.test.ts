import { expect, onTestFinished, test } from "vitest";
import { directAddress, originOf } from "../../src/assistant/access/roles.ts";
import type { Address } from "../../src/domain/channel.ts";
import { unconfinedCommandQuestion } from "../../src/domain/question.ts";
import { createApprovals } from "../../src/gateway/approvals.ts";

const address: Address = { channel: "discord", chat: "50", group: false };

function setUp() {
  const approvals = createApprovals();
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  return {
    ask(at = address) {
      let code = "";
      const approval = approvals.ask(unconfinedCommandQuestion("true"), {
        address: at,
        post: ({ text }) => ([code] = /Q\d+/.exec(text)!),
        signal: stop.signal,
      });
      return { code, approval };
    },
    type(text: string, at = address, id = "7") {
      const input = { id: "1", address: at, sender: { id, name: id }, text, addressed: true, attachments: [] };
      return {
        isAnswer: approvals.isAnswer(input),
        told: approvals.respond(originOf(at, input.sender, "owner"), input),
      };
    },
  };
}

test("each of several open questions takes only the answer that names it", async () => {
  const { ask, type } = setUp();
  const questions = [ask(), ask(), ask()];
  const [first, second, third] = questions.map(({ code }) => code);
  expect(type("no")).toEqual({ isAnswer: false, told: expect.stringContaining(`\`no ${second}\` or \`no ${third}\``) });
  for (const text of [`no ${second}`, `always ${third}`, `yes ${first}`]) type(text);
  expect(await Promise.all(questions.map(({ approval }) => approval))).toEqual(["once", "no", "always"]);
});

test.each(["YES CODE", " yes  CODE\n", "`yes CODE`", "yes, CODE!", "yesCODE", "ｙｅｓ\u3000CODE。"])(
  "%j is an answer",
  async (text) => {
    const { ask, type } = setUp();
    const { code, approval } = ask();
    expect(type(text.replace("CODE", code))).toEqual({ isAnswer: true, told: "Running it." });
    expect(await approval).toBe("once");
  },
);

test.each(["CODE", "yes CODE?", "not yes CODE", "yes CODE later", "what CODE", "yes 2027", "yes please", "> yes CODE"])(
  "%j is an ordinary message",
  (text) => {
    const { ask, type } = setUp();
    expect(type(text.replace("CODE", ask().code))).toEqual({ isAnswer: false, told: undefined });
  },
);

test("a bare yes gets no hint when nothing is open", () => {
  expect(setUp().type("yes")).toEqual({ isAnswer: false, told: undefined });
});

test("an owner who had not written before can answer in their direct chat, and nowhere else", async () => {
  const { ask, type } = setUp();
  const { code, approval } = ask(directAddress("discord", "7", undefined));
  expect(type(`yes ${code}`, { ...address, chat: "60" }, "8").told).toContain("No question");
  expect(type(`yes ${code}`, { ...address, chat: "70", group: true }).told).toContain("No question");
  type(`yes ${code}`);
  expect(await approval).toBe("once");
});
