import { expect, test } from "vitest";
import { checkSettings } from "../../src/config/config.ts";

function load(name: string, section: object) {
  const [{ channels }, { warnings, unsupported }] = checkSettings({ channels: { [name]: section } }, {});
  return { ...channels[name], remarks: [...warnings, ...unsupported] };
}

test.each([
  [{ dm: { policy: "open", allow_from: [] }, allowFrom: [] }, ["*"]],
  [{ dm: { policy: "open" }, allow_from: ["U111"] }, ["U111"]],
  [{ dm: { policy: "allowlist", allowFrom: ["U222"] } }, ["U222"]],
  [{ dm: { policy: "allowlist", allowFrom: [] } }, []],
  [{}, []],
])("Slack's %j admits %j", (section, allowFrom) => {
  expect(load("slack", section)).toMatchObject({ allowFrom, remarks: [] });
});

test("the first of Feishu's instances that is on runs, and a second is reported", () => {
  const instances = [
    { id: "a", appId: "a" },
    { id: "b", enabled: true, app_id: "b", domain: "lark" },
  ];
  expect(load("feishu", { instances })).toMatchObject({ enabled: true, appId: "b", domain: "lark", remarks: [] });
  expect(load("feishu", { instances, enabled: false, appId: "" })).toMatchObject({ enabled: true, appId: "b" });
  expect(load("feishu", { instances, enabled: false, appId: "c" })).toMatchObject({
    enabled: false,
    appId: "c",
    remarks: [],
  });
  expect(load("feishu", { instances: [...instances, { enabled: true }] }).remarks).toEqual([
    "channels.feishu.instances",
  ]);
});

test("a setting of email that has no effect here is reported only when it is in use", () => {
  const idle = {
    verifyDkim: true,
    postAction: null,
    allowedAttachmentTypes: [],
    maxAttachmentSize: 2_000_000,
    imapHost: "",
  };
  expect(load("email", idle).remarks).toEqual([]);
  expect(load("email", { ...idle, postAction: "delete" }).remarks).toEqual(["channels.email.postAction"]);
});
