// Reads the format in which Hugging Face keeps a model's weights: the length of an index, the index, then the data.
import { closeSync, openSync, readSync } from "node:fs";

export interface Tensor {
  name: string;
  shape: number[];
  /** A model's files can be larger than memory, so each tensor is read when it is needed. */
  read: () => Buffer;
}

export function tensorsIn(path: string): Tensor[] {
  function read(position: number, length: number): Buffer {
    const [file, bytes] = [openSync(path, "r"), Buffer.alloc(length)];
    readSync(file, bytes, { position });
    closeSync(file);
    return bytes;
  }
  const indexLength = Number(read(0, 8).readBigUInt64LE());
  const { __metadata__: _, ...index } = JSON.parse(read(8, indexLength).toString());
  return Object.entries<{ shape: number[]; data_offsets: number[] }>(index).map(
    ([name, { shape, data_offsets: offsets }]) => ({
      name,
      shape,
      read: () => read(8 + indexLength + offsets[0], offsets[1] - offsets[0]),
    }),
  );
}
