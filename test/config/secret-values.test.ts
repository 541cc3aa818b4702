import fc from "fast-check";
import { expect, test } from "vitest";
import type { Config } from "../../src/config/config.ts";
import { configSchema } from "../../src/config/schema.ts";
import { findSecrets } from "../../src/config/secrets.ts";

const secretsOf = (settings: object) => findSecrets({ ...configSchema.parse(settings), env: {} } as Config);
const granting = (name: string, value: string) => secretsOf({ skills: { entries: { a: { env: { [name]: value } } } } });

test.each([
  ["PGDATABASE", "production"],
  ["STAGE", "Development"],
  ["TOWN", "San Francisco"],
  ["TOWN", "München"],
  ["TOWN", "北京市朝阳区建国路"],
  ["ZONE", "eu-central-1"],
  ["REPO", "acme/website"],
  ["GREETING", "Good morning to you"],
  ["SINCE", "2027-01-02"],
  ["GIT_AUTHOR", "Johnson"],
  ["API_URL", "https://api.openweathermap.org/data/2.5/weather?units=metric"],
  ["HASS_SERVER", "http://192.168.1.20:8123"],
  ["MAIL_FROM", "anna.schmidt@example.com"],
  ["AUTH_URL", "https://login.example.com/oauth2"],
  ["TOKEN_FILE", "/run/secrets/tide"],
  ["LLM_API_KEY", "not-needed"],
])("%s=%s is no secret", (name, value) => {
  expect(granting(name, value).mask(`re${value}`)).toBe(`re${value}`);
});

test.each([
  ["PGPASSWORD", "production"],
  ["PGPASSWORD", "placeholder"],
  ["DB_PW", "sunshine"],
  ["WLAN_KENNWORT", "Sonnenblume"],
  ["AUTHORIZATION", "opensesame"],
  ["API_KEY", "local-7f3a9c"],
  ["TOKEN_FILE", "g7Xk2pQ9vLm4"],
  ["WEBHOOK_URL", "https://ntfy.example/my-alerts"],
  ["SMTP", "Summer2024"],
  ["SMTP", "hello!world"],
  ["MAIL", "kave rilo pumo dena"],
  ["WIFI", "correct-horse-battery-staple"],
  ["CARD", "4111 1111 1111 1111"],
  ["DEVICE", "xkqz-bvwp"],
  ["DOOR", "48291736"],
  ["FEED", "https://a.example/feed/g7Xk2pQ9vLm4"],
  ["FEED", "https://a.example/feed?token=sunshine"],
  ["DSN", "host=db password=sunshine"],
  ["SETTINGS", '{"password":"sunshine"}'],
  ["LOGIN", "anna:sunshine"],
  ["DB", "postgres://anna:sunshine@db/shop"],
  ["DB_HOST", "postgres://anna:sunshine@db/shop"],
])("%s=%s is masked", (name, value) => {
  expect(granting(name, value).mask(value)).toBe(`[secret:${name}]`);
});

test("a password in an address is masked alone too, unless it is a common word", () => {
  expect(granting("DB", "postgres://a:g7Xk2pQ9@db/x").mask("g7Xk2pQ9")).toMatch(/^\[secret:DB/);
  expect(granting("DB", "postgres://a:postgres@db/x").mask("postgres")).toBe("postgres");
});

test.each(["lm-studio", "sk-no-key-required", "anything", "YOUR_API_KEY_HERE"])(
  "the key %s is a placeholder",
  (apiKey) => {
    expect(secretsOf({ providers: { openai: { apiKey } } }).mask(apiKey)).toBe(apiKey);
  },
);

test("a generated key is masked under any name", () => {
  const key = fc.uint8Array({ minLength: 12, maxLength: 32 }).chain((bytes) => {
    const forms = (["hex", "base64", "base64url"] as const).map((form) => Buffer.from(bytes).toString(form));
    return fc.constantFrom(...forms);
  });
  const property = fc.property(key, (value) => {
    expect(granting("SERVICE", value).mask(value)).toBe("[secret:SERVICE]");
  });
  fc.assert(property, { seed: 1, numRuns: 300, unbiased: true });
});
