// The frames of Feishu's long connection, which are two small protobuf messages.
export interface Frame {
  /** 0 for a ping or a pong, 1 for data. */
  method: number;
  headers: Record<string, string>;
  payload: Buffer;
}

const varint = (value: number): number[] => (value < 128 ? [value] : [(value & 127) | 128, ...varint(value >>> 7)]);
const field = (id: number, bytes: Buffer) => Buffer.concat([Buffer.from([id * 8 + 2, ...varint(bytes.length)]), bytes]);

export function encodeFrame({ method, headers, payload }: Frame): Buffer {
  const pairs = Object.entries(headers).map(([key, value]) =>
    field(5, Buffer.concat([field(1, Buffer.from(key)), field(2, Buffer.from(value))])),
  );
  // SeqID, LogID, service and method.
  return Buffer.concat([Buffer.from([8, 0, 16, 0, 24, 1, 32, method]), ...pairs, field(8, payload)]);
}

function fieldsOf(bytes: Buffer): [id: number, value: unknown][] {
  const fields: [number, number | Buffer][] = [];
  let at = 0;
  const number = (): number => (bytes[at] < 128 ? bytes[at++] : (bytes[at++] & 127) + 128 * number());
  while (at < bytes.length) {
    const [tag, value] = [number(), number()];
    fields.push([tag >> 3, tag % 8 === 2 ? bytes.subarray(at, (at += value)) : value]);
  }
  return fields;
}

export function decodeFrame(bytes: Buffer): Frame {
  const fields = fieldsOf(bytes);
  const pairs = fields.filter(([id]) => id === 5).map(([, pair]) => fieldsOf(pair).map(([, text]) => String(text)));
  const { 4: method, 8: payload = Buffer.alloc(0) } = Object.fromEntries(fields);
  return { method, headers: Object.fromEntries(pairs), payload };
}
