import { expect, test } from "vitest";
import { isImage, prepareImage } from "../../../src/tools/documents/images.ts";
import { png } from "../../fakes/images.ts";
import { decoded, file } from "./fixtures.ts";

const padded = (size: number) => Buffer.concat([png()], size);

test("an image that a model takes is passed on as it is, up to the exact limits", async () => {
  for (const bytes of [png(2, 8000), padded(3.75 * 2 ** 20)]) {
    const { image } = await prepareImage(bytes);
    expect([image.mediaType, Buffer.from(image.base64, "base64").equals(bytes)]).toEqual(["image/png", true]);
  }
  expect((await prepareImage(padded(3.75 * 2 ** 20 + 1))).image.mediaType).toBe("image/jpeg");
});

test.each(["wide.jpg", "wide.gif", "wide-alpha.webp"])("%s is one pixel too wide, and is scaled down", async (name) => {
  const { image, note } = await prepareImage(file(name));
  expect([(await decoded(image)).width, note]).toEqual([8000, expect.stringContaining("scaled down")]);
});

test("a large image keeps its shape", async () => {
  const { image } = await prepareImage(png(8400, 6300));
  expect(await decoded(image).then(({ width, height }) => [width, height])).toEqual([2000, 1500]);
});

test("a photo is turned as its EXIF orientation says", async () => {
  // The file is 60 by 20, with a red square at its left end.
  const upright = await decoded((await prepareImage(file("sideways.jpg"))).image);
  expect([upright.width, upright.height]).toEqual([20, 60]);
  expect(upright.getpoint(10, 10).map((value) => value > 128)).toEqual([true, false, false]);
});

test("a TIFF is shown, and its other pages are named", async () => {
  expect(await prepareImage(file("fax.tiff"))).toMatchObject({
    image: { mediaType: "image/jpeg" },
    note: expect.stringContaining("first of its 2 pages"),
  });
});

test("what cannot be shown is refused with the cause", async () => {
  expect((await prepareImage(file("photo.heic"))).problem).toMatch(/HEIC.*Save it as JPEG/);
  expect((await prepareImage(file("wide.jpg").subarray(0, 60))).problem).toContain("it is damaged");
  expect((await prepareImage(file("wide.jpg").subarray(0, 900))).problem).toContain("it is damaged");
  const vast = Buffer.from(file("sideways.jpg"));
  // The height and the width, in the header of the frame.
  vast.writeUInt32BE(20_000 * 0x10001, vast.indexOf("ffc0", 0, "hex") + 5);
  expect((await prepareImage(vast)).problem).toContain("20000×20000 pixels, and the limit is 300 million");
});

test.each(["RIFF....WAVEfmt ", "BMW,320d,2019,41000", "P1,P2,P3", "<svg/>", ""])("%j is no image", (text) => {
  expect(isImage(Buffer.from(text))).toBe(false);
});
