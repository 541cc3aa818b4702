import { strToU8, zipSync } from "fflate";
import { describe, expect, test } from "vitest";
import { convert } from "../../../src/tools/documents/convert.ts";
import { isDocument, readDocument } from "../../../src/tools/documents/documents.ts";
import { officeText } from "../../../src/tools/documents/office/office.ts";
import { edited, file, workbookWith } from "./fixtures.ts";

test("a text file or an archive is no document, whatever it is called or mentions", () => {
  expect(isDocument("notes.pdf", Buffer.from("Just text"))).toBe(false);
  expect(isDocument("notes.md", Buffer.from("A PDF starts with %PDF-1.7"))).toBe(false);
  expect(isDocument("photos.zip", zipSync({ "a.txt": strToU8("a") }))).toBe(false);
  expect(isDocument("LEASE.DOCX", file("lease.docx").subarray(0, 8))).toBe(true);
  for (const name of ["contract.docx", "formats.xlsx", "talk.pptx"]) {
    expect(isDocument("download", file(name))).toBe(true);
  }
});

test("a file that is damaged, old, locked or of another kind is refused with the cause and the fix", async () => {
  const old = Buffer.from("d0cf11e0a1b11ae1", "hex");
  const openDocument = zipSync({ mimetype: strToU8("application/vnd.oasis.opendocument.spreadsheet") }, { level: 0 });
  await expect(officeText(file("lease.docx").subarray(0, 5000))).rejects.toThrow("it is damaged");
  await expect(officeText(edited("lease.docx", { "word/document.xml": (xml) => xml.slice(0, -200) }))).rejects.toThrow(
    "it is damaged",
  );
  await expect(readDocument("download", openDocument)).rejects.toThrow("OpenDocument file. Save it as xlsx");
  await expect(readDocument("a.ppt", old)).rejects.toThrow("Save it as docx, xlsx, pptx or PDF");
  const locked = Buffer.concat([old, Buffer.from("EncryptedPackage\0", "utf16le")]);
  await expect(readDocument("a.xlsx", locked)).rejects.toThrow("it has a password");
});

test("a file that has changed is read again", async () => {
  for (const value of ["17", "18"]) {
    const workbook = workbookWith(`<row><c><v>${value}</v></c></row>`);
    expect((await readDocument("a.xlsx", workbook)).text).toContain(value);
  }
});

describe("limits", () => {
  test("a huge file is refused", async () => {
    const huge = Buffer.concat([file("invoice.pdf")], 51 * 2 ** 20);
    await expect(readDocument("a.pdf", huge)).rejects.toThrow("limit of 50 MB");
  });

  test("a small archive with huge contents is refused", async () => {
    const archive = Buffer.from(zipSync({ "word/document.xml": new Uint8Array(2 ** 20) }, { level: 0 }));
    // The unpacked size, as the archive's directory states it.
    archive.writeUInt32LE(201 * 2 ** 20, archive.indexOf("PK\x01\x02") + 24);
    await expect(officeText(archive)).rejects.toThrow("unpacks to more than the limit of 200 MB");
  });

  test("a small file that fills the memory ends only its reader", async () => {
    const rows = '<row><c t="s"><v>0</v></c></row>'.repeat(450);
    const workbook = workbookWith(rows, `<si><t>"${"字".repeat(2 ** 20)}</t></si>`);
    await expect(readDocument("a.xlsx", workbook)).rejects.toThrow("more memory to read than the limit");
  });

  test("a reader stops at its time limit, or when the turn is stopped", async () => {
    const job = { format: "article", html: "<div>x".repeat(200_000), url: "http://127.0.0.1/" } as const;
    expect(await convert(job, 0.2)).toEqual({ problem: "it takes longer to read than the limit of 0.2 s" });
    const stop = new AbortController();
    const reading = convert(job, 100, stop.signal);
    setImmediate(() => stop.abort());
    await expect(reading).rejects.toThrow(/aborted/);
  });
});
