import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import * as z from "zod";
import { channelNames } from "../../src/channels/registry.ts";
import { parseSettings } from "../../src/config/config.ts";
import { configSchema } from "../../src/config/schema.ts";

const page = readFileSync("docs/configuration.md", "utf8");

function keysOf(type: unknown, path: string): string[] {
  if (type instanceof z.ZodDefault || type instanceof z.ZodPrefault || type instanceof z.ZodOptional) {
    return keysOf(type.unwrap(), path);
  }
  if (type instanceof z.ZodRecord && type.valueType instanceof z.ZodObject) {
    return keysOf(type.valueType, `${path}.<name>`);
  }
  if (!(type instanceof z.ZodObject)) return [path.slice(1)];
  return Object.entries(type.shape).flatMap(([key, inner]) => keysOf(inner, `${path}.${key}`));
}

const schemaKeys = keysOf(configSchema, "");

/** A row may go on with `.sibling`, and `channels.<name>` stands for every channel that has the key. */
const rows = [...page.slice(page.indexOf("## Keys")).matchAll(/^\| (`.*?) *\| *(.*?) *\|/gm)].flatMap(
  ([, cell, standard]) => {
    const [first, ...siblings] = cell.replaceAll("`", "").split(", ");
    return [first, ...siblings.map((name) => first.replace(/\.\w+$/, name))]
      .flatMap((key) =>
        key.startsWith("channels.<name>")
          ? channelNames()
              .map((name) => key.replace("<name>", name))
              .filter((each) => schemaKeys.includes(each))
          : [key],
      )
      .map((key) => ({ key, standard: /^`(.*)`$/.exec(standard)?.[1] }));
  },
);

test("the page lists every key of the schema, and no other", () => {
  expect(rows.map(({ key }) => key).toSorted()).toEqual(schemaKeys.toSorted());
});

test("the defaults on the page are the real ones", () => {
  const stated = rows.filter(({ standard }) => standard !== undefined);
  const real = stated.map(({ key }) => {
    const value = key.split(".").reduce((table, name) => table[name], configSchema.parse({}));
    return { key, standard: typeof value === "string" ? value : JSON.stringify(value) };
  });
  expect(stated.length).toBeGreaterThan(30);
  expect(real).toEqual(stated);
});

test("the example loads with nothing to remark on", () => {
  const [settings, findings] = parseSettings(/```jsonc\n(.*?)```/s.exec(page)![1], "example", { TELEGRAM_TOKEN: "t" });
  expect([settings.channels.telegram.token, findings.warnings]).toEqual(["t", []]);
});
