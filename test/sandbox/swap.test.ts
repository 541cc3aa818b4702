// Where in a request a stand-in becomes the real key, and how the key is masked in an answer.
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { Masker } from "../../src/sandbox/network/masker.ts";
import { withKey } from "../../src/sandbox/network/swap.ts";

const key = { name: "KEY", value: 'real "k$&y"', form: "standIn", hosts: [], standIn: "standin0123" };
const swap = (request: object) => withKey({ path: "/", headers: [], ...request }, key, new Masker());
const posted = (type: string, body: string) => ({ headers: [["Content-Type", type]], body: Buffer.from(body) });
const part = (name: string, value: string) => `--b\r\nContent-Disposition: form-data; ${name}\r\n\r\n${value}\r\n--b--`;

test("each place has its own encoding", () => {
  expect(swap({ path: "/a?q=1&appid=standin0123&b" }).request.path).toBe("/a?q=1&appid=real%20%22k%24%26y%22&b");
  expect(swap({ headers: [["X-Key", "Token standin0123"]] }).request.headers).toEqual([
    ["X-Key", `Token ${key.value}`],
  ]);
  const body = (type: string, sent: string) => swap(posted(type, sent)).request.body.toString();
  expect(JSON.parse(body("application/json", '{"q":"日本","auth":{"apiKey" : "standin0123"}}'))).toEqual({
    q: "日本",
    auth: { apiKey: key.value },
  });
  expect(new URLSearchParams(body("x-www-form-urlencoded", "client_secret=standin0123")).get("client_secret")).toBe(
    key.value,
  );
  expect(body("multipart/form-data; boundary=b", part('name="token"', "standin0123"))).toBe(
    part('name="token"', key.value),
  );
});

test.each([
  { path: "/standin0123" },
  { path: "/?q=standin0123" },
  { path: "/?q=token=standin0123" },
  { path: "/?keyword=standin0123" },
  { path: "/?token=standin0123+and+more" },
  { path: "/a&token=standin0123" },
  { headers: [["User-Agent", "standin0123"]] },
  { headers: [["Title", "standin0123"]] },
  posted("application/json", '{"text":"standin0123"}'),
  posted("application/json", '{"query":"mutation($token:String!){…}","variables":{"token":"standin0123"}}'),
  posted("application/json", '{"code":"standin0123"}'),
  posted("application/json", '{"token":"see standin0123"}'),
  posted("application/json", JSON.stringify({ text: '{"token":"standin0123"}' })),
  posted("application/json", '{"text":"a&token=standin0123&b"}'),
  posted("x-www-form-urlencoded", '{"text":"a&token=standin0123&b"}'),
  posted("x-www-form-urlencoded", 'text={"token":"standin0123"}'),
  posted("multipart/form-data; boundary=b", part('name="text"', "standin0123")),
  posted("multipart/form-data; boundary=b", part('name="key"; filename="a"', "standin0123")),
  posted(
    "multipart/form-data; boundary=a",
    `--a\r\nContent-Disposition: form-data; name="text"\r\n\r\n${part('name="token"', "standin0123")}\r\n--a--`,
  ),
])("free text keeps the stand-in: %#", (request) => {
  expect(swap(request).count).toBe(0);
});

test("a key is masked wherever the chunks of an answer are cut", async () => {
  const masker = new Masker();
  masker.addKey(key);
  const answer = `real ${key.value} ${JSON.stringify(key.value)} rea`;
  for (let cut = 1; cut < answer.length; cut++) {
    const chunks = Readable.from([answer.slice(0, cut), answer.slice(cut)].map((each) => Buffer.from(each)));
    expect(await text(chunks.pipe(masker.stream()))).toBe('real standin0123 "standin0123" rea');
  }
});
