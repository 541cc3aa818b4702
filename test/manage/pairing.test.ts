import { expect, test } from "vitest";
import { greetStranger } from "../../src/assistant/access/pairing.ts";
import { NotFoundError } from "../../src/lib/errors.ts";
import { approve, deny, listPairings, revoke } from "../../src/manage/pairing.ts";
import { scratchAssistant } from "../assistant/scratch.ts";

test("requests are approved, denied and revoked, and each answer says who it was", async () => {
  const { config, db } = (await scratchAssistant({ channels: { telegram: { allowFrom: ["*"] } } })).assistant;
  const [ann, bob] = [
    { id: "1001", name: "Ann" },
    { id: "1002", name: "Bob" },
  ];
  const [annsCode, bobsCode] = [ann, bob].map((sender) => {
    const address = { channel: "telegram", chat: sender.id, group: false };
    return greetStranger(config, db, "telegram", {
      id: "1",
      sender,
      address,
      text: "hi",
      addressed: true,
      attachments: [],
    })!;
  });

  expect(approve(config, db, annsCode, false)).toMatchObject({ sender: ann, role: "guest", botHasOwner: false });
  expect(deny(db, bobsCode).sender).toMatchObject(bob);
  expect(listPairings(db)).toMatchObject([{ sender: ann, state: "guest" }]);
  expect(revoke(config, db, "telegram:1001")).toMatchObject({ sender: ann, stillAdmitted: true });
  expect(() => revoke(config, db, "1001")).toThrow(NotFoundError);
  expect(() => approve(config, db, annsCode, true)).toThrow(NotFoundError);
});
